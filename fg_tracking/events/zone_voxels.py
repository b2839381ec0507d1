"""Which voxels and which points belong to a zone."""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_core.grid import Grid
from fg_core.jit import kernel, plain
from fg_core.regions import Box
from fg_core.tracks import Track3D
from fg_core.zone import Zone

_ROUNDING_M = 1e-9


class ZoneVoxels:
    """A zone in a grid: a polygon on the floor between two heights.

    A voxel belongs to the zone if its centre does, or if the zone is thinner than a voxel and
    passes through it. Voxels inside `occluders` are solid, and need not be seen.
    """

    def __init__(self, zone: Zone, grid: Grid, occluders: Sequence[Box]) -> None:
        self._outline = np.array(zone.corners, float)
        self._bottom = zone.min[2] if zone.min else grid.origin[2]
        self._top = zone.max[2] if zone.max else float(grid.end[2])
        low = np.append(self._outline.min(axis=0), self._bottom)
        high = np.append(self._outline.max(axis=0), self._top)

        half = grid.voxel_size / 2
        thin = np.where(high - low < grid.voxel_size, half, 0)
        self._first, end = _voxel_range(grid, low - thin, high + thin)
        self._window = tuple(map(slice, self._first, end))
        xs, ys = (grid.axis(axis)[self._window[axis]] for axis in range(2))
        footprint = _signed_distances(self._outline, xs, ys) >= -thin[:2].max() - _ROUNDING_M
        self._inside = np.repeat(footprint[..., None], end[2] - self._first[2], axis=2)
        if not self._inside.any():
            raise InputError(
                f"zone {zone.name!r} holds no voxel of the volume, which runs from "
                f"{list(grid.origin)} to {grid.end.round(6).tolist()}. Is it in metres?"
            )
        self._to_see = self._inside.copy()
        for box in occluders:
            solid = _voxel_range(grid, np.subtract(box.min, half), np.add(box.max, half))
            self._to_see[tuple(map(slice, *np.maximum(solid - self._first, 0)))] = False
        if not self._to_see.any():
            raise InputError(f"zone {zone.name!r} lies inside an occluder: move one of them")

        self.size = float(np.count_nonzero(self._to_see))
        """The number of voxels to be seen, with those that would lie past the volume's sides."""
        if max(*(grid.origin - low)[:2], *(high - grid.end)[:2]) > grid.voxel_size:
            x, y = self._outline.T
            columns = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 / grid.voxel_size**2
            # At least one more column, so that rounding cannot make such a zone wholly seen.
            self.size *= max(columns, footprint.sum() + 1) / footprint.sum()

    def count(self, indices: Array) -> int:
        """How many of (N, 3) voxel indices are in the zone."""
        return _count(plain(indices, np.int16), self._first, self._inside)

    def count_to_see(self, indices: Array) -> int:
        """How many of (N, 3) voxel indices are in the zone and in no occluder."""
        return _count(plain(indices, np.int16), self._first, self._to_see)

    def count_covered(self, coverage: Array) -> int:
        """How many of the voxels to be seen are true in a bool array of the grid's shape."""
        return int(np.count_nonzero(coverage[self._window] & self._to_see))

    def holds(self, track: Track3D, margin_m: float) -> bool:
        """Whether the track's vertical centre line passes within `margin_m` of the zone."""
        x, y, z = track.position
        reach = track.extent[2] / 2 + margin_m
        if not self._bottom - reach <= z <= self._top + reach:
            return False
        depth = _signed_distances(self._outline, np.array([x], float), np.array([y], float))
        return bool(depth[0, 0] >= -margin_m)


def _voxel_range(grid: Grid, low: Array, high: Array) -> Array:
    """(2, 3) the first and the end index of the voxels whose centres lie in a box."""
    first = np.ceil((low - grid.origin) / grid.voxel_size - 0.5)
    end = np.floor((high - grid.origin) / grid.voxel_size + 0.5)
    return np.clip([first, end], 0, grid.shape).astype(np.int64)


@kernel
def _signed_distances(outline: Array, xs: Array, ys: Array) -> Array:
    """(xs, ys) how far each point of a lattice is inside an (N, 2) polygon; negative outside."""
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
def _count(indices: Array, first: Array, mask: Array) -> int:
    """How many of (N, 3) indices are true in a bool `mask` whose corner is at index `first`."""
    count = 0
    for voxel in range(len(indices)):
        x, y = indices[voxel, 0] - first[0], indices[voxel, 1] - first[1]
        z = indices[voxel, 2] - first[2]
        if 0 <= x < mask.shape[0] and 0 <= y < mask.shape[1] and 0 <= z < mask.shape[2]:
            count += mask[x, y, z]
    return count
