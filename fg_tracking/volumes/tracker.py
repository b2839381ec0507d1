"""Tracks in the room."""

import numpy as np

from fg_core.arrays import Array
from fg_core.clock import FrameClock
from fg_core.grid import Grid
from fg_core.jit import kernel
from fg_core.settings import TrackingSettings
from fg_core.tracks import Track3D
from fg_core.volume import Volume
from fg_tracking.matching import ASSIGNMENTS
from fg_tracking.volumes import lifecycle, motion
from fg_tracking.volumes.association import pairing_costs
from fg_tracking.volumes.detection import describe, segment
from fg_tracking.volumes.identity import identify, undo_swaps
from fg_tracking.volumes.kinds import is_person, may_be_person
from fg_tracking.volumes.records import NONE, TRACK, Bounds
from fg_tracking.volumes.splitting import regroup

_DIAGONAL = np.eye(3)


class VolumeTracker:
    """Follows the objects in fused volumes."""

    def __init__(self, settings: TrackingSettings | None = None) -> None:
        self.settings = settings or TrackingSettings()
        self._clock = FrameClock()
        self._grid: Grid | None = None
        self._bounds: Bounds
        self._tracks = np.zeros(0, TRACK)
        self._last_id = 0

    def update(self, volume: Volume, time_s: float) -> list[Track3D]:
        """The confirmed tracks, coasting ones included, in order of id."""
        dt = self._clock.advance(time_s)
        if self._grid != volume.grid:
            self._grid, self._bounds = volume.grid, Bounds.of(volume.grid)
            self._tracks = self._tracks[:0]
        settings, bounds, tracks = self.settings, self._bounds, self._tracks
        motion.predict(tracks, dt)
        foreground = segment(volume, tracks, bounds)
        detections = describe(foreground, bounds)
        matches = ASSIGNMENTS[settings.assignment](pairing_costs(tracks, detections))
        if (count := regroup(foreground, detections, tracks, matches)) != NONE:
            detections = describe(foreground._replace(group_count=count), bounds)

        least_m3 = (settings.min_voxels - 0.5) * bounds.voxel_m**3
        tracks = lifecycle.update(tracks, detections, matches, dt, least_m3, bounds)
        spans_s = (
            float(settings.max_coast_s),
            float(settings.memory_s),
            float(settings.recognition_s),
        )
        tracks = lifecycle.age_lost(tracks, _read_only(volume.coverage), dt, *spans_s, bounds)
        self._last_id = identify(
            tracks, self._last_id, float(settings.confirm_s), spans_s[1], bounds
        )
        undo_swaps(tracks, dt)
        self._tracks = tracks
        return _published(tracks)


def _read_only(array: Array) -> Array:
    """A view that is always of one type, so that no kernel is compiled twice."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _published(tracks: Array) -> list[Track3D]:
    vectors, scalars = _tabulate(tracks)
    covariances = vectors[:, 3:] * _DIAGONAL
    published = [
        Track3D(
            int(number), tuple(position), tuple(velocity), tuple(extent), top, covariance,
            age_s, still_s, not seen, "person" if person else "thing", bool(may_be),
        )
        for (position, velocity, extent), (number, top, age_s, still_s, seen, person, may_be),
        covariance in zip(vectors[:, :3].tolist(), scalars.tolist(), covariances, strict=True)
    ]  # fmt: skip
    return sorted(published, key=lambda track: track.id)


@kernel
def _tabulate(tracks: Array) -> tuple[Array, Array]:
    """The tracks to report as plain numbers, which Python reads much faster than records."""
    vectors, scalars, count = np.empty((len(tracks), 4, 3)), np.empty((len(tracks), 7)), 0
    for track in tracks:
        for axis in range(3):
            vectors[count, 0, axis] = track.position[axis]
            vectors[count, 1, axis] = track.velocity[axis]
            vectors[count, 2, axis] = track.extent[axis]
            vectors[count, 3, axis] = track.position_var[axis]
        vectors[count, 0, 2] = track.top - track.extent[2] / 2
        row, identity = scalars[count], track.identity
        row[0], row[1], row[2], row[3] = identity.id, track.top, identity.age_s, track.still_s
        row[4], row[5], row[6] = track.seen, is_person(track), may_be_person(track)
        count += identity.id > 0 and not track.dormant
    return vectors[:count], scalars[:count]
