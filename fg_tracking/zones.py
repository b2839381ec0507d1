"""What is in each zone, and who comes and goes."""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_core.grid import Grid
from fg_core.jit import kernel, plain
from fg_core.tracks import Track3D
from fg_core.volume import Volume
from fg_core.zone import Zone, ZoneEvent, ZoneState, ZoneStatus


class Zones:
    """Watches the zones of a rig. It is not a safety-rated device."""

    def __init__(self, zones: Sequence[Zone], grid: Grid) -> None:
        names = [zone.name for zone in zones]
        for name in names:
            if names.count(name) > 1:
                raise InputError(f"two zones are named {name!r}: rename one")
        self._watches = [_Watch(zone, grid) for zone in zones]

    def update(
        self, volume: Volume, tracks: Sequence[Track3D]
    ) -> tuple[list[ZoneState], list[ZoneEvent]]:
        """The state of each zone, in the rig's order, and the events since the last update."""
        events = [event for watch in self._watches for event in watch.follow(tracks, volume.time_s)]
        return [watch.state(volume) for watch in self._watches], events


class _Watch:
    """One zone: a floor outline between two heights."""

    def __init__(self, zone: Zone, grid: Grid) -> None:
        self._name, self._grid = zone.name, grid
        if zone.min is not None and zone.max is not None:
            (left, near, self._bottom), (right, far, self._top) = zone.min, zone.max
            self._outline = np.array([(left, near), (right, near), (right, far), (left, far)])
        else:
            self._outline = np.array(zone.polygon, float)
            self._bottom, self._top = grid.origin[2], float(grid.end[2])
        self._low = np.append(self._outline.min(axis=0), self._bottom)
        self._high = np.append(self._outline.max(axis=0), self._top)

        # A voxel belongs to the zone if its centre does, or if the zone is thinner than a voxel
        # and passes through it.
        half = grid.voxel_size / 2
        thin = np.where(self._high - self._low < grid.voxel_size, half, 0)
        first = np.ceil((self._low - thin - grid.origin) / grid.voxel_size - 0.5)
        end = np.floor((self._high + thin - grid.origin) / grid.voxel_size + 0.5)
        self._first, self._end = (np.clip(at, 0, grid.shape).astype(int) for at in (first, end))
        xs, ys = (grid.axis(axis)[self._first[axis] : self._end[axis]] for axis in range(2))
        self._footprint = _depths(self._outline, xs, ys) >= -thin[:2].max() - 1e-9
        self._voxels = int(self._footprint.sum() * (self._end[2] - self._first[2]))
        if self._voxels == 0:
            raise InputError(
                f"zone {zone.name!r} holds no voxel of the volume, which runs from "
                f"{list(grid.origin)} to {grid.end.round(6).tolist()}. Is it in metres?"
            )
        # No camera watches the part of a zone that lies past the volume's sides.
        overhang = max(*(grid.origin - self._low)[:2], *(self._high - grid.end)[:2])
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
            within = volume.known[tuple(map(slice, self._first, self._end))][self._footprint]
            self._seen_fraction = float(self._watched * np.count_nonzero(within) / self._voxels)
        count = _count(plain(volume.indices, np.int16), self._first, self._end, self._footprint)
        status: ZoneStatus = "clear" if self._seen_fraction == 1 else "unknown"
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
