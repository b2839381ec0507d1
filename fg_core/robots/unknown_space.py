"""Where a person could be without being seen."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.grid import Grid
from fg_core.jit import inline, kernel, plain
from fg_core.regions import Box
from fg_core.robots.tuning import TUNING

SEEN, NARROW, HIDING, SOLID = range(4)
"""`HIDING` is unknown space that could hold a person, or an arm of one who is hidden. `NARROW` is
the rest of the unknown space."""
_PAD = 2
"""Layers around the grid: one for what lies beyond it, and one so that it has neighbours."""


class UnknownSpace:
    """The space in and around a grid that one `coverage` leaves out.

    Beyond the grid's sides all is unknown, unless an occluder stands there, such as a wall.
    """

    def __init__(self, grid: Grid, coverage: Array, occluders: Sequence[Box]) -> None:
        self._grid, self._origin = grid, np.subtract(grid.origin, _PAD * grid.voxel_size)
        self._kinds = kinds = np.full(np.add(grid.shape, 2 * _PAD), HIDING, np.uint8)
        inside = kinds[_PAD:-_PAD, _PAD:-_PAD, _PAD:-_PAD]
        np.logical_not(coverage, out=inside.view(bool))
        # Nobody is under the floor, or wholly above other people's heads.
        if grid.origin[2] < TUNING.person_width_m:
            kinds[:, :, :_PAD] = SOLID
        if grid.end[2] - min(grid.origin[2], 0) >= TUNING.lowest_ceiling_m:
            kinds[:, :, -_PAD:] = SOLID
        for box in occluders:
            first, last = np.floor(([box.min, box.max] - self._origin) / grid.voxel_size).astype(
                int
            )
            kinds[tuple(map(slice, first.clip(0), (last + 1).clip(0)))] = SOLID

        side = math.ceil(TUNING.person_width_m / grid.voxel_size - 1e-6)
        first, end = _cube_bounds(kinds, side)
        if (part := kinds[tuple(map(slice, first, end))]).size:
            part[_opened((part == NARROW).view(np.uint8), side).view(bool)] = HIDING
        arms = _spread(kinds, _bordering(kinds, NARROW), TUNING.reach_m / grid.voxel_size)
        kinds[tuple(arms.T)] = HIDING
        self.frontier = (_bordering(kinds, SEEN) - _PAD).astype(np.int16)
        """(N, 3) the voxels, on or off the grid, at which a hidden person would come into view."""

    def within_reach(self, indices: Array) -> Array:
        """(M, 3) the narrow unknown voxels that an arm could enter from these (N, 3) voxels."""
        seeds = plain(indices + _PAD, np.int16)
        return _spread(self._kinds, seeds, TUNING.reach_m / self._grid.voxel_size) - _PAD

    def hides(self, points: Array) -> Array:
        """(N,) whether a person could be hidden at each of (N, 3 or more) world points."""
        return _hides(self._kinds, self._origin, self._grid.voxel_size, points)


@kernel
def _hides(kinds: Array, origin: Array, voxel_size: float, points: Array) -> Array:
    found, cell = np.empty(len(points), np.bool_), np.empty(3, np.int64)
    for n in range(len(points)):
        for axis in range(3):
            at = (points[n, axis] - origin[axis]) / voxel_size
            cell[axis] = min(max(at, 0), kinds.shape[axis] - 1)
        found[n] = kinds[cell[0], cell[1], cell[2]] == HIDING
    return found


@kernel
def _cube_bounds(kinds: Array, side: int) -> Array:
    """(2, 3) the first and the end index of all cubes whose eight corners are narrow. Most unknown
    space is thin, and so needs no closer look."""
    bounds, last = np.zeros((2, 3), np.int64), side - 1
    bounds[0] = kinds.size
    for x in range(kinds.shape[0] - last):
        for y in range(kinds.shape[1] - last):
            rows = kinds[x, y], kinds[x + last, y], kinds[x, y + last], kinds[x + last, y + last]
            for z in range(kinds.shape[2] - last if _holds(rows[0], NARROW) else 0):
                fits = True
                for row in rows:
                    fits &= (row[z] == NARROW) & (row[z + last] == NARROW)
                for axis, at in enumerate((x, y, z)):
                    if fits:
                        bounds[0, axis] = min(bounds[0, axis], at)
                        bounds[1, axis] = max(bounds[1, axis], at + side)
    return bounds


@inline
def _holds(row: Array, kind: int) -> bool:
    found = np.uint8(0)
    for z in range(len(row)):
        found = np.uint8(found | (row[z] == np.uint8(kind)))
    return bool(found)


def _opened(voxels: Array, side: int) -> Array:
    """The union of all cubes with `side` that lie in the non-zero voxels of a uint8 grid."""
    nx, ny, nz = voxels.shape
    passes = (((nx, -1), (side, 1)), ((-1, nz), (side, 1)), ((-1, nz), (1, side)))
    for operation, anchor in ((cv2.erode, 0), (cv2.dilate, side - 1)):
        for axis, (shape, window) in enumerate(passes):
            at = (anchor, 0) if axis == 2 else (0, anchor)
            element = np.ones(window, np.uint8)
            voxels = operation(voxels.reshape(shape), element, anchor=at, borderValue=0)
            if axis == 1 and not anchor:  # Those windows ran on into the next slice.
                voxels.reshape(nx, ny, nz)[:, ny - side + 1 :] = 0
    return voxels.reshape(nx, ny, nz)


@kernel
def _bordering(kinds: Array, other: int) -> Array:
    """(N, 3) the hiding voxels that share a face with one of the `other` kind."""
    found, count = np.empty((1024, 3), np.int16), 0
    nx, ny, nz = kinds.shape
    touches = np.zeros(nz, np.bool_)
    for x in range(1, nx - 1):
        for y in range(1, ny - 1):
            here, touched = kinds[x, y], False
            if not _holds(here, HIDING):
                continue
            a, b, c, d = kinds[x - 1, y], kinds[x + 1, y], kinds[x, y - 1], kinds[x, y + 1]
            for z in range(1, nz - 1):
                beside = (a[z] == other) | (b[z] == other) | (c[z] == other) | (d[z] == other)
                beside |= (here[z - 1] == other) | (here[z + 1] == other)
                touches[z] = beside & (here[z] == HIDING)
                touched |= touches[z]
            for z in range(nz if touched else 0):
                if touches[z]:
                    if count == len(found):
                        found = np.concatenate((found, found))
                    found[count, 0], found[count, 1], found[count, 2] = x, y, z
                    count += 1
    return found[:count]


@kernel
def _spread(kinds: Array, seeds: Array, reach: float) -> Array:
    """(M, 3) the narrow voxels that lead face to face to a seed, at most `reach` voxels from it."""
    queue = [(0, 0, 0, 0)][:0]
    for turn in range(kinds.size + len(seeds)):
        if turn < len(seeds):
            x, y, z, seed = seeds[turn, 0] + 0, seeds[turn, 1] + 0, seeds[turn, 2] + 0, turn
        elif turn - len(seeds) < len(queue):
            x, y, z, seed = queue[turn - len(seeds)]
        else:
            break
        if not (0 < x < kinds.shape[0] - 1 and 0 < y < kinds.shape[1] - 1):
            continue
        for dx, dy, dz in ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)):
            i, j, k = x + dx, y + dy, min(max(z + dz, 0), kinds.shape[2] - 1)
            if kinds[i, j, k] == NARROW:
                squared = (i - seeds[seed, 0]) ** 2 + (j - seeds[seed, 1]) ** 2
                if squared + (k - seeds[seed, 2]) ** 2 <= reach**2 + 1e-6:
                    kinds[i, j, k] = HIDING
                    queue.append((i, j, k, seed))
    found = np.empty((len(queue), 3), np.int16)
    for n, (x, y, z, _) in enumerate(queue):
        found[n, 0], found[n, 1], found[n, 2] = x, y, z
        kinds[x, y, z] = NARROW
    return found
