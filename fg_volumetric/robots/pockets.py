"""Connected pockets of voxels: how large each is, and what it touches."""

from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.grid import Grid
from fg_core.jit import inline, kernel

AT_SIDE = 32
_OPEN, _VISITED = 64, 128


class Pockets(NamedTuple):
    """Some voxels, and for each the facts of the pocket that it lies in."""

    voxels: Array
    """(N, 3) int16 indices, pocket by pocket."""
    touches: Array
    """(N,) bit k is set if the pocket holds, or shares a face with, a voxel of the k-th set, and
    `AT_SIDE` if it lies at one of the grid's four sides."""
    side: Array
    """(N,) of the largest cube that fits in it, in voxels."""
    size: Array
    """(N,) its number of voxels."""


class PocketFinder:
    """Its work follows the number of voxels that it is given."""

    def __init__(self, grid: Grid) -> None:
        self._marks = np.zeros(np.add(grid.shape, 2), np.uint8)
        self._marks[[0, -1]] = self._marks[:, [0, -1]] = AT_SIDE

    def find(self, voxels: Array, *others: Array) -> Pockets:
        """The pockets of (N, 3) int16 `voxels`, among up to five other sets of voxels."""
        others = others if len(voxels) else ()
        for bit, indices in enumerate(others):
            _mark(indices, 255, 1 << bit, self._marks)
        found, facts = _measure(voxels, self._marks)
        for indices in (voxels, *others):
            _mark(indices, 0, 0, self._marks)
        return Pockets(found, *facts)


@kernel
def _mark(indices: Array, keep: int, add: int, marks: Array) -> None:
    for n in range(len(indices)):
        x, y, z = indices[n, 0] + 1, indices[n, 1] + 1, indices[n, 2] + 1
        marks[x, y, z] = marks[x, y, z] & keep | add


@inline
def _holds_cube(flat: Array, corner: int, x_step: int, y_step: int, side: int) -> bool:
    """The grid's empty border ends each row before it leaves the array."""
    for i in range(side):
        for j in range(side):
            for k in range(side):
                if not flat[corner + i * x_step + j * y_step + k] & _OPEN:
                    return False
    return True


@kernel
def _measure(voxels: Array, marks: Array) -> tuple[Array, Array]:
    """A breadth-first search. Returns the voxels in the order found, and (3, N) their facts."""
    _mark(voxels, 255, _OPEN, marks)
    _, ny, nz = marks.shape
    queue, facts = np.empty(len(voxels), np.int64), np.empty((3, len(voxels)), np.int32)
    flat, done, count = marks.reshape(-1), 0, 0
    for start in range(len(voxels)):
        key = ((voxels[start, 0] + 1) * ny + voxels[start, 1] + 1) * nz + voxels[start, 2] + 1
        if flat[key] & _VISITED:
            continue
        flat[key] |= _VISITED
        queue[count], first, count, touches, side = key, count, count + 1, 0, 0
        while done < count:
            here, done = queue[done], done + 1
            while _holds_cube(flat, here, ny * nz, nz, side + 1):
                side += 1
            for step in (0, 1, -1, nz, -nz, ny * nz, -ny * nz):
                touches |= flat[here + step]
                if flat[here + step] & (_OPEN | _VISITED) == _OPEN:
                    flat[here + step] |= _VISITED
                    queue[count], count = here + step, count + 1
        for n in range(first, count):
            facts[0, n], facts[1, n], facts[2, n] = touches & (_OPEN - 1), side, count - first
    found = np.empty((count, 3), np.int16)
    for n in range(count):
        row, z = divmod(queue[n], nz)
        found[n, 0], found[n, 1], found[n, 2] = row // ny - 1, row % ny - 1, z - 1
    return found, facts[:, :count]
