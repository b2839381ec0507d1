"""The temporal-template tracker (thesis §5.6), on blobs and volumes alike."""

import math
from collections.abc import Callable

import numpy as np

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_core.settings import TrackingSettings
from fg_tracking import identities, templates
from fg_tracking.hills import find_hills
from fg_tracking.matching import ASSIGNMENTS
from fg_tracking.samples import Scene
from fg_tracking.shapes import describe
from fg_tracking.sharing import share

MAX_TRACKS = 1000


class TemplateTracker:
    """Follows the objects of a `Scene`, in its units."""

    def __init__(self, settings: TrackingSettings | None = None) -> None:
        self.settings = settings or TrackingSettings()
        self._tracks = np.zeros(0, templates.TRACK)
        self._time_s: float | None = None
        self._last_id = 0

    def _step(self, scene: Scene, time_s: float, blind: Callable[[Array], Array]) -> Array:
        """The tracks to report. `blind` tells for which tracks the cameras have lost their view."""
        settings, tracks, samples = self.settings, self._tracks, scene.samples
        dt = self._advance(time_s)
        templates.predict(tracks, dt, scene.flat)

        hills, count = find_hills(samples, scene.floor_shape)
        candidates = describe(samples, hills, count, scene.flat)
        matches = ASSIGNMENTS[settings.assignment](
            templates.costs(tracks, candidates, scene.coloured)
        )
        owners, unclaimed = share(samples, hills, candidates, tracks, matches, scene.coloured)
        shapes = describe(samples, owners, len(tracks), scene.flat)
        templates.correct(
            tracks, shapes, dt, scene.flat, scene.coloured, scene.min_scale, scene.low, scene.high
        )

        identities.weigh_newcomers(tracks, shapes, dt)
        keep = identities.keep_time(
            tracks, blind(tracks), dt, scene.flat, settings.max_coast_s, settings.memory_s
        )
        if not keep.all():
            self._tracks = tracks[keep]
        self._begin(candidates[unclaimed & (candidates["mass"] >= scene.min_mass)], scene)
        self._confirm()
        tracks = self._tracks
        return tracks[(tracks["id"] > 0) & ~tracks["dormant"]]

    def _advance(self, time_s: float) -> float:
        """The seconds since the last update."""
        if not math.isfinite(time_s):
            raise InputError(f"the time of a frame must be a finite number of seconds: {time_s}")
        dt = 0.0 if self._time_s is None else time_s - self._time_s
        self._time_s = time_s
        return float(abs(dt))

    def _begin(self, shapes: Array, scene: Scene) -> None:
        shapes = shapes[: MAX_TRACKS - len(self._tracks)]
        if len(shapes):
            tracks = np.zeros(len(self._tracks) + len(shapes), templates.TRACK)
            tracks[: -len(shapes)] = self._tracks
            templates.start(tracks[-len(shapes) :], shapes, scene.min_scale)
            self._tracks = tracks

    def _confirm(self) -> None:
        tracks = self._tracks
        ready = (tracks["id"] == 0) & (tracks["evidence_s"] >= self.settings.confirm_s - 1e-6)
        replaced = []
        for index in np.flatnonzero(ready).tolist():
            earlier = identities.earlier_self(tracks, index)
            if earlier < 0:
                self._last_id += 1
                tracks["id"][index] = self._last_id
            else:
                tracks["id"][index] = tracks["id"][earlier]
                tracks["age_s"][index] = tracks["age_s"][earlier]
                tracks["id"][earlier] = 0
                replaced.append(earlier)
        if replaced:
            self._tracks = np.delete(tracks, replaced)
