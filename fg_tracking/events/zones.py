"""What is in each zone, and who comes and goes."""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_core.grid import Grid
from fg_core.jit import kernel, plain
from fg_core.regions import Box
from fg_core.tracks import Track3D
from fg_core.volume import Volume
from fg_core.zone import Zone, ZoneEvent, ZoneState, ZoneStatus


class Zones:
    """Watches the zones of a rig. It is not a safety-rated device.

    `occluders` are solid, so a zone can be clear although nobody sees into those that stand in it.
    """

    def __init__(self, zones: Sequence[Zone], grid: Grid, occluders: Sequence[Box] = ()) -> None:
        names = [zone.name for zone in zones]
        for name in names:
            if names.count(name) > 1:
                raise InputError(f"two zones are named {name!r}: rename one")
        self._grid = grid
        self._watches = [_Watch(zone, grid, occluders) for zone in zones]

    def update(
        self, volume: Volume, tracks: Sequence[Track3D]
    ) -> tuple[list[ZoneState], list[ZoneEvent]]:
        """The state of each zone, in the rig's order, and the events since the last update."""
        if self._watches and volume.grid != self._grid:
            raise InputError(
                "the volume is not that of the zones' rig: give all nodes one rig file"
            )
        events = [event for watch in self._watches for event in watch.follow(tracks, volume.time_s)]
        return [watch.state(volume) for watch in self._watches], events


class _Watch:
    """One zone: a floor outline between two heights."""

    def __init__(self, zone: Zone, grid: Grid, occluders: Sequence[Box]) -> None:
        self._name, self._min_seen, self._grid = zone.name, zone.min_seen, grid
        if zone.min is not None and zone.max is not None:
            (left, near, self._bottom), (right, far, self._top) = zone.min, zone.max
            self._outline = np.array([(left, near), (right, near), (right, far), (left, far)])
        else:
            self._outline = np.array(zone.polygon, float)
            self._bottom, self._top = grid.origin[2], float(grid.end[2])
        low = np.append(self._outline.min(axis=0), self._bottom)
        high = np.append(self._outline.max(axis=0), self._top)

        # A voxel belongs to the zone if its centre does, or if the zone is thinner than a voxel
        # and passes through it.
        half = grid.voxel_size / 2
        thin = np.where(high - low < grid.voxel_size, half, 0)
        self._first, self._end = _voxel_range(grid, low - thin, high + thin)
        xs, ys = (grid.axis(axis)[self._first[axis] : self._end[axis]] for axis in range(2))
        self._footprint = _depths(self._outline, xs, ys) >= -thin[:2].max() - 1e-9
        self._open = np.repeat(self._footprint[..., None], self._end[2] - self._first[2], axis=2)
        if not self._open.any():
            raise InputError(
                f"zone {zone.name!r} holds no voxel of the volume, which runs from "
                f"{list(grid.origin)} to {grid.end.round(6).tolist()}. Is it in metres?"
            )
        for box in occluders:
            solid = _voxel_range(grid, np.subtract(box.min, half), np.add(box.max, half))
            self._open[tuple(map(slice, *np.maximum(solid - self._first, 0)))] = False
        if not self._open.any():
            raise InputError(f"zone {zone.name!r} lies inside an occluder: move one of them")
        # No camera watches the part of a zone that lies past the volume's sides.
        overhang = max(*(grid.origin - low)[:2], *(high - grid.end)[:2])
        self._watched = 1.0
        if overhang > grid.voxel_size:
            x, y = self._outline.T
            area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
            self._watched = min(self._footprint.sum() * grid.voxel_size**2 / area, 0.999)

        self._known: Array | None = None
        self._seen_fraction = 0.0
        self._inside: set[int] = set()

    def follow(self, tracks: Sequence[Track3D], time_s: float) -> list[ZoneEvent]:
        """Note who is inside. Only a track that is seen can enter or leave."""
        events = []
        for track in tracks:
            if track.coasting:
                continue
            if track.id not in self._inside:
                if self._holds(track, 0.0):
                    self._inside.add(track.id)
                    events.append(ZoneEvent(time_s, self._name, track.id, "enter"))
            # Someone who stands on the line must not enter and leave with every sway.
            elif not self._holds(track, min(track.extent[:2]) / 4):
                self._inside.remove(track.id)
                events.append(ZoneEvent(time_s, self._name, track.id, "leave"))
        for ended in sorted(self._inside - {track.id for track in tracks}):
            self._inside.remove(ended)
            events.append(ZoneEvent(time_s, self._name, ended, "lost"))
        return events

    def state(self, volume: Volume) -> ZoneState:
        """The zone in this volume, with the tracks that were last followed."""
        if volume.known is not self._known:
            self._known = volume.known
            seen = volume.known[tuple(map(slice, self._first, self._end))] & self._open
            share = np.count_nonzero(seen) / np.count_nonzero(self._open)
            self._seen_fraction = float(self._watched * share)
        count = _count(plain(volume.indices, np.int16), self._first, self._end, self._footprint)
        status: ZoneStatus = "clear" if self._seen_fraction >= self._min_seen else "unknown"
        if count or (self._inside and self._seen_fraction > 0):
            status = "occupied"
        return ZoneState(
            self._name,
            status,
            count * self._grid.voxel_size**3,
            self._seen_fraction,
            tuple(sorted(self._inside)),
        )

    def _holds(self, track: Track3D, margin: float) -> bool:
        """Whether the track's upright centre line passes within `margin` of the zone."""
        x, y, z = track.position
        reach = track.extent[2] / 2 + margin
        return bool(
            self._bottom - reach <= z <= self._top + reach
            and _depths(self._outline, np.array([x], float), np.array([y], float))[0, 0] >= -margin
        )


def _voxel_range(grid: Grid, low: Array, high: Array) -> Array:
    """(2, 3) the first and the end index of the voxels whose centres lie in a box."""
    first = np.ceil((low - grid.origin) / grid.voxel_size - 0.5)
    end = np.floor((high - grid.origin) / grid.voxel_size + 0.5)
    return np.clip([first, end], 0, grid.shape).astype(np.int64)


@kernel
def _depths(outline: Array, xs: Array, ys: Array) -> Array:
    """(xs, ys) how far each point is inside a polygon; negative outside."""
    depths = np.empty((len(xs), len(ys)))
    for i in range(len(xs)):
        for j in range(len(ys)):
            nearest, inside = np.inf, False
            for corner in range(len(outline)):
                x, y = xs[i] - outline[corner, 0], ys[j] - outline[corner, 1]
                dx = outline[corner - 1, 0] - outline[corner, 0]
                dy = outline[corner - 1, 1] - outline[corner, 1]
                along = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-30), 0.0), 1.0)
                nearest = min(nearest, (x - along * dx) ** 2 + (y - along * dy) ** 2)
                crosses = (outline[corner, 1] > ys[j]) != (outline[corner - 1, 1] > ys[j])
                if crosses and x < dx * y / dy:
                    inside = not inside
            depths[i, j] = nearest**0.5 if inside else -(nearest**0.5)
    return depths


@kernel
def _count(indices: Array, first: Array, end: Array, footprint: Array) -> int:
    count = 0
    for voxel in range(len(indices)):
        x, y, z = indices[voxel, 0], indices[voxel, 1], indices[voxel, 2]
        if first[0] <= x < end[0] and first[1] <= y < end[1] and first[2] <= z < end[2]:
            count += footprint[x - first[0], y - first[1]]
    return count
