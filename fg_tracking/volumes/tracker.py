"""Tracks in the room."""

from operator import attrgetter

import numpy as np

from fg_core.arrays import Array
from fg_core.clock import FrameClock
from fg_core.grid import Grid
from fg_core.jit import inline, kernel, plain
from fg_core.settings import TrackingSettings
from fg_core.tracks import Track3D
from fg_core.volume import Volume
from fg_tracking.matching import ASSIGNMENTS
from fg_tracking.volumes import lifecycle, motion
from fg_tracking.volumes.association import pairing_costs
from fg_tracking.volumes.columns import pool
from fg_tracking.volumes.detection import Foreground, describe
from fg_tracking.volumes.grouping import group_columns
from fg_tracking.volumes.identity import identify, undo_swaps
from fg_tracking.volumes.kinds import is_person, may_be_person
from fg_tracking.volumes.records import NONE, TRACK, Bounds
from fg_tracking.volumes.splitting import regroup
from fg_tracking.volumes.tuning import TUNING

_NO_COLOURS = np.empty((0, 3), np.uint8)

_Found = tuple[Array, Array, int, Array, Array, float]
"""A `Foreground` as a plain tuple, which passes through Python faster."""


class VolumeTracker:
    """Follows the objects in fused volumes."""

    def __init__(self, settings: TrackingSettings | None = None) -> None:
        self.settings = settings or TrackingSettings()
        self._clock = FrameClock()
        self._grid: Grid | None = None
        self._bounds: Bounds
        self._tracks = np.zeros(0, TRACK)
        self._last_id = 0
        self._since_colours_s = TUNING.hull_colour_s

    def update(self, volume: Volume, time_s: float) -> list[Track3D]:
        """The confirmed tracks, coasting ones included, in order of id."""
        dt = self._clock.advance(time_s)
        if self._grid != volume.grid:
            self._grid, self._bounds = volume.grid, Bounds.of(volume.grid)
            self._tracks = self._tracks[:0]
        settings, bounds = self.settings, self._bounds
        colours, colour_weight = self._colours_if_due(volume, dt)
        indices, bodies = plain(volume.indices, np.int16).view(np.uint16), plain(volume.bodies)
        found, detections, costs = _detect(
            self._tracks, indices, colours, bodies, colour_weight, volume.grid.shape, dt, bounds
        )
        matches = ASSIGNMENTS[settings.assignment](costs)
        least_m3 = (settings.min_voxels - 0.5) * bounds.voxel_m**3
        spans_s = (
            settings.confirm_s,
            settings.max_coast_s,
            settings.memory_s,
            settings.recognition_s,
        )
        self._tracks, self._last_id, table = _follow(
            self._tracks, self._last_id, found, detections, matches, _read_only(volume.coverage),
            dt, least_m3, tuple(map(float, spans_s)), bounds,
        )  # fmt: skip
        return _published(*table)

    def _colours_if_due(self, volume: Volume, dt: float) -> tuple[Array, float]:
        """The voxels' colours, and the number of sets that they stand for; or none, and 0."""
        self._since_colours_s += dt
        if self._since_colours_s < TUNING.hull_colour_s - dt / 2 or volume.colours is None:
            return _NO_COLOURS, 0.0
        weight = max(min(self._since_colours_s, TUNING.hull_colour_s) / dt, 1.0)
        self._since_colours_s = 0.0
        return plain(volume.colours, np.uint8), weight


@kernel
def _detect(
    tracks: Array,
    indices: Array,
    colours: Array,
    bodies: Array,
    colour_weight: float,
    shape: tuple[int, int, int],
    dt: float,
    bounds: Bounds,
) -> tuple[_Found, Array, Array]:
    """Move the tracks on. Returns the foreground, its detections, and the cost of each pair."""
    motion.predict(tracks, dt)
    columns, basins = pool(indices, colours, shape, bounds)
    groups, headed = group_columns(columns, basins, bodies, tracks, bounds.floor_m)
    found = columns, groups, len(bodies) + basins, bodies, headed, colour_weight
    detections = describe(Foreground(*found), bounds)
    return found, detections, pairing_costs(tracks, detections)


@kernel
def _follow(
    tracks: Array,
    last_id: int,
    found: _Found,
    detections: Array,
    matches: Array,
    coverage: Array,
    dt: float,
    least_m3: float,
    spans_s: tuple[float, ...],
    bounds: Bounds,
) -> tuple[Array, int, tuple[Array, Array]]:
    """The tracks after taking in their `matches`, the highest id so far, and what to report."""
    confirm_s, max_coast_s, memory_s, recognition_s = spans_s
    count = regroup(Foreground(*found), detections, tracks, matches)
    if count != NONE:
        detections = describe(Foreground(found[0], found[1], count, *found[3:]), bounds)
    tracks = lifecycle.update(tracks, detections, matches, dt, least_m3, bounds)
    tracks = lifecycle.age_lost(tracks, coverage, dt, max_coast_s, memory_s, recognition_s, bounds)
    last_id = identify(tracks, last_id, confirm_s, memory_s, bounds)
    undo_swaps(tracks)
    return tracks, last_id, _tabulate(tracks)


def _read_only(array: Array) -> Array:
    """A view that is always of one type, so that no kernel is compiled twice."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _published(table: Array, covariances: Array) -> list[Track3D]:
    published = [
        Track3D(
            int(number), (x, y, z), (u, v, w), (width, depth, height), top, covariance,
            age_s, still_s, not seen, "person" if person else "thing", bool(may_be),
        )
        for (x, y, z, u, v, w, width, depth, height, number, top, age_s, still_s, seen, person,
        may_be), covariance in zip(table.tolist(), covariances, strict=True)
    ]  # fmt: skip
    return sorted(published, key=attrgetter("id"))


@inline
def _tabulate(tracks: Array) -> tuple[Array, Array]:
    """The tracks to report as rows of plain numbers, which Python reads much faster than records;
    and their covariances."""
    table, covariances, count = np.empty((len(tracks), 16)), np.zeros((len(tracks), 3, 3)), 0
    for track in tracks:
        row, identity = table[count], track.identity
        for axis in range(3):
            row[axis] = track.last_seen[axis] if track.seen else track.position[axis]
            row[3 + axis], row[6 + axis] = track.velocity[axis], track.extent[axis]
            covariances[count, axis, axis] = track.position_var[axis]
        row[2] = track.top - track.extent[2] / 2
        row[9], row[10], row[11], row[12] = identity.id, track.top, identity.age_s, track.still_s
        row[13], row[14], row[15] = track.seen, is_person(track), may_be_person(track)
        count += identity.id > 0 and not track.dormant
    return table[:count], covariances[:count]
