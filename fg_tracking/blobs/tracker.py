"""Tracks in one image."""

import numpy as np

from fg_core.arrays import Array
from fg_core.blobs import Blobs
from fg_core.clock import FrameClock
from fg_core.settings import TrackingSettings
from fg_core.tracks import MAX_TRACKS, Track2D
from fg_tracking.blobs import appearance, initiation, lifecycle, motion
from fg_tracking.blobs.association import associate
from fg_tracking.blobs.samples import sample_blobs
from fg_tracking.blobs.shapes import describe, reuse
from fg_tracking.blobs.splitting import split
from fg_tracking.blobs.templates import NONE, TRACK
from fg_tracking.blobs.tuning import TUNING
from fg_tracking.matching import ASSIGNMENTS


class BlobTracker:
    """Follows one camera's blobs with temporal templates."""

    def __init__(self, settings: TrackingSettings | None = None) -> None:
        self.settings = settings or TrackingSettings()
        self._clock = FrameClock()
        self._size = (0.0, 0.0)
        self._tracks = np.zeros(0, TRACK)
        self._last_id = 0

    def update(self, blobs: Blobs, time_s: float) -> list[Track2D]:
        """The confirmed tracks, coasting ones included, in order of id."""
        dt, size = self._clock.advance(time_s), (float(blobs.width), float(blobs.height))
        if self._size != size:
            self._size, self._tracks = size, self._tracks[:0]
        settings, tracks, coloured = self.settings, self._tracks, blobs.colours is not None
        least_scale_px = TUNING.least_scale * blobs.height
        samples, groups, count = sample_blobs(blobs)
        detections = describe(samples, groups, count)

        motion.predict(tracks, dt)
        costs = motion.motion_costs(tracks, detections)
        appearance.add_feature_costs(costs, tracks, detections, coloured)
        matches = ASSIGNMENTS[settings.assignment](costs)
        associations = associate(samples, groups, detections, tracks, matches)
        owners, whole = split(samples, groups, detections, tracks, matches, associations, coloured)
        shapes = describe(samples, owners, len(tracks))
        reuse(shapes, detections, whole)

        initiation.gather_evidence(tracks, shapes, dt)
        motion.correct(tracks, shapes, dt, size)
        appearance.adapt(tracks, shapes, dt, coloured, least_scale_px)
        initiation.merge_pieces(tracks, dt)
        spans_s = float(settings.max_coast_s), float(settings.memory_s)
        self._tracks = tracks.compress(lifecycle.age(tracks, bool(blobs.blind), dt, size, *spans_s))

        large = detections["mass"] >= settings.min_area * blobs.width * blobs.height
        self._start(detections.compress(large & (associations.counts == 0)), least_scale_px)
        self._confirm()
        return _published(self._tracks)

    def _start(self, shapes: Array, least_scale_px: float) -> None:
        if len(shapes := shapes[: MAX_TRACKS - len(self._tracks)]):
            tracks = np.zeros(len(self._tracks) + len(shapes), TRACK)
            tracks[: len(self._tracks)] = self._tracks
            initiation.start(tracks, shapes, least_scale_px)
            self._tracks = tracks

    def _confirm(self) -> None:
        """Give each track that has enough evidence the id of a lost one, or else a new id."""
        tracks, replaced = self._tracks, []
        for row in initiation.ready(tracks, float(self.settings.confirm_s)).tolist():
            earlier = initiation.reidentify(tracks, row)
            if earlier == NONE:
                self._last_id += 1
                tracks["neighbour"][row] = initiation.largest_neighbour(tracks, row)
                tracks["id"][row] = self._last_id
            else:
                for field in ("id", "age_s", "clear_s", "neighbour"):
                    tracks[field][row] = tracks[field][earlier]
                tracks["id"][earlier] = 0
                replaced.append(earlier)
        if replaced:
            self._tracks = np.delete(tracks, replaced)


def _published(tracks: Array) -> list[Track2D]:
    tracks = tracks.compress((tracks["id"] > 0) & ~tracks["dormant"])
    sizes = tracks["extent"]
    published = map(
        Track2D,
        tracks["id"].tolist(),
        map(tuple, np.hstack([tracks["position"] - sizes / 2, sizes]).tolist()),
        map(tuple, tracks["velocity"].tolist()),
        tracks["age_s"].tolist(),
        tracks["still_s"].tolist(),
        (~tracks["seen"]).tolist(),
    )
    return sorted(published, key=lambda track: track.id)
