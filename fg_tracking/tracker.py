"""The temporal-template tracker (thesis §5.6), on blobs and volumes alike."""

import math
from collections.abc import Callable

import numpy as np

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_core.settings import TrackingSettings
from fg_tracking import appearance, initiation, motion
from fg_tracking.association import Claims, find_claims
from fg_tracking.lifecycle import keep_time, reported
from fg_tracking.matching import ASSIGNMENTS
from fg_tracking.samples import Scene, Space
from fg_tracking.shapes import describe, reuse
from fg_tracking.splitting import share
from fg_tracking.templates import TRACK
from fg_tracking.watershed import find_hills

MAX_TRACKS = 1000
LATE_S = 0.5
"""A frame that is older than the last by less is late; by more, time has jumped back."""


class TemplateTracker:
    """Follows the objects of a `Scene`, in its units."""

    def __init__(self, settings: TrackingSettings | None = None) -> None:
        self.settings = settings or TrackingSettings()
        self._tracks = np.zeros(0, TRACK)
        self._time_s: float | None = None
        self._last_id = 0

    def _step(self, scene: Scene, time_s: float, blind: Callable[[Array], Array]) -> Array:
        """The tracks to report, by id. `blind` tells which are where the cameras cannot see."""
        dt = self._advance(time_s)
        settings, tracks, (samples, floor_shape, space) = self.settings, self._tracks, scene
        motion.predict(tracks, dt, space.flat)

        hills, count = find_hills(samples, floor_shape)
        candidates = describe(samples, hills, count, space.flat)
        costs = motion.motion_costs(tracks, candidates)
        appearance.add_feature_costs(costs, tracks, candidates, space.coloured)
        matches = ASSIGNMENTS[settings.assignment](costs)
        claims = Claims(*find_claims(samples, hills, candidates, tracks, matches))
        owners, whole = share(samples, hills, candidates, tracks, matches, claims, space)
        shapes = describe(samples, owners, len(tracks), space.flat)
        reuse(shapes, candidates, whole)

        initiation.weigh(tracks, shapes, dt, space)
        motion.correct(tracks, shapes, dt, space)
        appearance.adapt(tracks, shapes, dt, space)
        initiation.rejoin(tracks, dt)
        keep = keep_time(tracks, blind(tracks), dt, space, settings.max_coast_s, settings.memory_s)
        if not keep.all():
            self._tracks = tracks.compress(keep)
        (unclaimed,) = ((claims.counts == 0) & (candidates["mass"] >= space.min_mass)).nonzero()
        if len(unclaimed):
            self._begin(candidates.take(unclaimed[: MAX_TRACKS - len(self._tracks)]), space)
        self._confirm(space)
        tracks = self._tracks
        return tracks.take(reported(tracks))

    def _advance(self, time_s: float) -> float:
        """The seconds since the last update."""
        if not math.isfinite(time_s):
            raise InputError(f"the time of a frame must be a finite number of seconds: {time_s}")
        dt = 0.0 if self._time_s is None else float(time_s - self._time_s)
        if -LATE_S < dt < 0:
            return 0.0
        self._time_s = time_s
        if dt < 0:
            # What is still in its place keeps its track; nothing else is shown any longer.
            self._tracks["velocity"] = self._tracks["trend"] = 0
            self._tracks["lost_s"] += self.settings.max_coast_s + 1e-6
        return max(dt, 0.0)

    def _begin(self, shapes: Array, space: Space) -> None:
        tracks = np.zeros(len(self._tracks) + len(shapes), TRACK)
        tracks[: len(self._tracks)] = self._tracks
        initiation.start(tracks, shapes, space.min_scale)
        self._tracks = tracks

    def _confirm(self, space: Space) -> None:
        tracks = self._tracks
        replaced = []
        for index in initiation.ready(tracks, self.settings.confirm_s).tolist():
            earlier = initiation.earlier_self(tracks, index, space)
            if earlier < 0:
                self._last_id += 1
                tracks["sibling"][index] = initiation.sibling(tracks, index)
                tracks["id"][index] = self._last_id
            else:
                for field in ("id", "age_s", "clear_s", "sibling", "person"):
                    tracks[field][index] = tracks[field][earlier]
                tracks["id"][earlier] = 0
                replaced.append(earlier)
        if replaced:
            self._tracks = np.delete(tracks, replaced)
