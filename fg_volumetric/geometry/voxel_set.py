"""A set of voxels that is cleared and filled in every step, at a cost that follows its blocks."""

from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_volumetric.geometry.blocks import LANE_STEPS, LOW_FACES, SIDE, Blocks, Voxels

Surface = tuple[Array, Array, Array]
"""The blocks and words of some voxels, and (B, 3, 2) for each axis the words of those with a
neighbour before them, and after them."""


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
        count, blocks, words = _add(voxels.blocks, voxels.words, *lists)
        self.blocks = self._list[:count]
        return Voxels(blocks, words)

    def remove(self, voxels: Voxels) -> None:
        """Their blocks stay in the list."""
        _remove(*voxels, self.words)

    def voxels(self) -> Voxels:
        """All of the set."""
        return Voxels(self.blocks, self.words[self.blocks])

    def surface(self, voxels: Voxels) -> Surface:
        """Some of the set's voxels, without the blocks that lie wholly within the set."""
        return _surface(*voxels, self.words, self.layout.strides)


@kernel
def facing(surface: Surface, first_voxel: Array, eye: Array) -> Array:
    """The words of the voxels that their neighbours do not hide from an eye, which is given in
    voxels from the grid's origin. No others need drawing."""
    blocks, words, neighbours = surface
    found = np.empty_like(words)
    for n, block in enumerate(blocks):
        hidden = -1
        for axis in range(3):
            first = first_voxel[np.uint32(block), axis]
            hidden &= neighbours[n, axis, 0] | -np.int64(eye[axis] >= first + SIDE)
            hidden &= neighbours[n, axis, 1] | -np.int64(eye[axis] <= first)
        found[n] = np.int64(words[n]) & ~hidden
    return found


@inline
def holds_voxel(grid: Array, x: float, y: float, z: float) -> bool:
    """Whether a point, in voxels, lies in a set's `grid`."""
    nx, ny, nz = grid.shape
    within = (x >= 0) & (x < SIDE * nx) & (y >= 0) & (y < SIDE * ny) & (z >= 0) & (z < SIDE * nz)
    i, j, k = np.uint32(x) * within, np.uint32(y) * within, np.uint32(z) * within
    word = grid[np.uint32(i >> 2), np.uint32(j >> 2), np.uint32(k >> 2)]
    return word >> (16 * (i & 3) + 4 * (j & 3) + (k & 3)) & within != 0


@inline
def neighboured(words: Array, block: int, stride: int, axis: int, side: int) -> Any:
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
def _surface(blocks: Array, words: Array, held: Array, strides: Array) -> Surface:
    kept, kept_words = np.empty_like(blocks), np.empty_like(words)
    neighbours, count = np.empty((len(blocks), 3, 2), np.int64), 0
    for n, block in enumerate(blocks):
        kept[count], kept_words[count], within = block, words[n], -1
        for axis in range(3):
            neighbours[count, axis, 0] = neighboured(held, block, strides[axis], axis, -1)
            neighbours[count, axis, 1] = neighboured(held, block, strides[axis], axis, 1)
            within &= neighbours[count, axis, 0] & neighbours[count, axis, 1]
        count += np.int64(words[n]) & ~within != 0
    return kept[:count], kept_words[:count], neighbours[:count]
