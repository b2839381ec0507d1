"""A set of voxels that is cleared and filled in every step, at a cost that follows its blocks."""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_volumetric.geometry.blocks import LANE_STEPS, LANES, LOW_FACES, SIDE, Blocks, Voxels, lanes


class VoxelSet:
    """A word for every block of the grid, and the list of the blocks that are in use."""

    def __init__(self, layout: Blocks) -> None:
        self.layout = layout
        self.words = np.zeros(layout.count, np.uint64)
        self.grid = self.words.view(np.int64).reshape(layout.shape)
        """The same words by the x, y and z of their blocks, for `holds_voxel`."""
        self.places = np.zeros(layout.count, np.int32)
        """For each of `blocks`, its place in that list."""
        self._list = np.zeros(layout.count, np.int32)
        self.blocks = self._list[:0]
        """Those that have held a voxel since the set was cleared."""

    def clear(self) -> None:
        """Empty the set."""
        if len(self.blocks):
            self.words[self.blocks], self.blocks = 0, self._list[:0]

    def fill(self, *parts: Voxels) -> None:
        """Hold just these."""
        self.clear()
        for voxels in parts:
            self.add(voxels)

    def add(self, voxels: Voxels) -> Voxels:
        """Returns those that are new."""
        lists = self.words, self.places, self._list, len(self.blocks)
        count, blocks, words = _add(*voxels, *lists)
        self.blocks = self._list[:count]
        return Voxels(blocks, words)

    def remove(self, voxels: Voxels) -> None:
        """Their blocks stay in the list."""
        _remove(*voxels, self.words)

    def voxels(self) -> Voxels:
        """All of the set."""
        return Voxels(self.blocks, self.words[self.blocks])

    def facing(self, voxels: Voxels, eye: Array) -> Array:
        """The codes of those `voxels` that their neighbours in the set do not hide from an eye,
        which is given in voxels from the grid's origin. No others need drawing."""
        return _facing(*voxels, self.words, self.layout.first_voxel, self.layout.strides, eye)


@inline
def holds_voxel(grid: Array, x: float, y: float, z: float) -> bool:
    """Whether a point, in voxels, lies in a set's `grid`."""
    nx, ny, nz = grid.shape
    if not (0 <= x < SIDE * nx and 0 <= y < SIDE * ny and 0 <= z < SIDE * nz):
        return False
    i, j, k = np.uint32(x), np.uint32(y), np.uint32(z)
    return grid[i >> 2, j >> 2, k >> 2] >> (16 * (i & 3) + 4 * (j & 3) + (k & 3)) & 1 != 0


@inline
def neighboured(words: Array, block: int, stride: int, axis: int, side: int) -> int:
    """A bit for each lane of the block whose neighbour on one side (−1 or 1) is in the set.

    The lattice's last layers are empty, and stand for what lies before its first.
    """
    own, beside = np.int64(words[block]), np.int64(words[block + side * stride])
    step, low = LANE_STEPS[axis], LOW_FACES[axis]
    if side < 0:
        return own << step & ~low | beside >> 3 * step & low
    return own >> step & ~(low << 3 * step) | (beside & low) << 3 * step


@kernel
def _add(
    blocks: Array, words: Array, held: Array, places: Array, listed: Array, count: int
) -> tuple[int, Array, Array]:
    new_blocks, new_words, found = np.empty_like(blocks), np.empty_like(words), 0
    for n, block in enumerate(blocks):
        new = words[n] & ~held[block]
        if new:
            if places[block] >= count or listed[places[block]] != block:
                places[block], listed[count] = count, block
                count += 1
            held[block] |= new
            new_blocks[found], new_words[found] = block, new
            found += 1
    return count, new_blocks[:found], new_words[:found]


@kernel
def _remove(blocks: Array, words: Array, held: Array) -> None:
    for n, block in enumerate(blocks):
        held[block] &= ~words[n]


@kernel
def _facing(
    blocks: Array, words: Array, held: Array, first_voxel: Array, strides: Array, eye: Array
) -> Array:
    codes, count = np.empty(len(blocks) * LANES, np.int32), 0
    for n, block in enumerate(blocks):
        hidden = -1
        for axis in range(3):
            if eye[axis] > first_voxel[block, axis]:
                hidden &= neighboured(held, block, strides[axis], axis, 1)
            if eye[axis] < first_voxel[block, axis] + SIDE:
                hidden &= neighboured(held, block, strides[axis], axis, -1)
        count = lanes(block, np.int64(words[n]) & ~hidden, codes, count)
    return codes[:count]
