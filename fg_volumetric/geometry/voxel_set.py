"""The voxels of one instant, as a list and as a grid that is only touched where they are."""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.geometry.blocks import Blocks

EMPTY, SET_ASIDE = 0, -1


class VoxelSet:
    """A growing set of voxels."""

    def __init__(self, layout: Blocks) -> None:
        self.layout = layout
        self.slots = np.zeros(layout.grid.shape, np.int32)
        """1 + each voxel's number in the list; EMPTY; or SET_ASIDE."""
        self.codes = np.empty(0, np.int32)
        self.indices = np.empty((0, 3), np.int16)
        self.surface = np.empty(0, np.int32)
        self._touched: list[Array] = []

    def clear(self) -> None:
        """Empty the set."""
        for indices in self._touched:
            _erase(indices, self.slots)
        self._touched = []
        self.codes, self.indices, self.surface = self.codes[:0], self.indices[:0], self.surface[:0]

    def propose(self, codes: Array) -> tuple[Array, Array]:
        """Put the voxels that are new in the grid, and return their codes and indices."""
        indices = self.layout.indices(codes)
        count = _enter(codes, indices, EMPTY, len(self.codes), self.slots)
        self._touched.append(indices[:count])
        return codes[:count], indices[:count]

    def set_aside(self, indices: Array) -> None:
        """Mark proposed voxels as SET_ASIDE."""
        self.slots[tuple(indices.T)] = SET_ASIDE

    def accept(self, codes: Array, indices: Array) -> Array:
        """Append the proposed voxels that have not been set aside. Returns the numbers of those
        on the surface, which are all that needs drawing."""
        first, indices = len(self.codes), indices.copy()
        count = _enter(codes, indices, 1, first, self.slots)
        self.codes = np.concatenate([self.codes, codes[:count]])
        self.indices = np.concatenate([self.indices, indices[:count]])
        surface = _on_surface(self.indices, first, self.slots)
        self.surface = np.concatenate([self.surface, surface])
        return surface


@kernel
def _erase(indices: Array, slots: Array) -> None:
    for n in range(len(indices)):
        slots[np.uint32(indices[n, 0]), np.uint32(indices[n, 1]), np.uint32(indices[n, 2])] = EMPTY


@kernel
def _enter(codes: Array, indices: Array, state: int, first: int, slots: Array) -> int:
    """Number the voxels whose slot has the sign `state`, and move them to the front."""
    count = 0
    for n in range(len(codes)):
        x, y, z = np.uint32(indices[n, 0]), np.uint32(indices[n, 1]), np.uint32(indices[n, 2])
        if min(slots[x, y, z], 1) == state:
            codes[count], indices[count, 0], indices[count, 1], indices[count, 2] = (
                codes[n],
                x,
                y,
                z,
            )
            count += 1
            slots[x, y, z] = first + count
    return count


@kernel
def _on_surface(indices: Array, first: int, slots: Array) -> Array:
    nx, ny, nz = slots.shape
    flat, row = slots.reshape(-1), ny * nz
    numbers, count = np.empty(len(indices) - first, np.int32), 0
    for n in range(first, len(indices)):
        x, y, z = indices[n, 0], indices[n, 1], indices[n, 2]
        least = 0
        if 0 < x < nx - 1 and 0 < y < ny - 1 and 0 < z < nz - 1:
            at = x * row + y * nz + z
            least = min(flat[np.uint32(at - 1)], flat[np.uint32(at + 1)])
            least = min(least, flat[np.uint32(at - nz)], flat[np.uint32(at + nz)])
            least = min(least, flat[np.uint32(at - row)], flat[np.uint32(at + row)])
        numbers[count] = n
        count += least <= 0
    return numbers[:count]
