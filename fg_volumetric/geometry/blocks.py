"""The grid in blocks of 4 × 4 × 4 voxels, so that one 64-bit word holds a bit for each.

A voxel's *code* is block × 64 + lane, where lane = 16 x + 4 y + z within the block. A block has the
number of its lowest corner in the lattice of block corners. Blocks are grouped 4 × 4 × 4 again.
"""

from itertools import product
from typing import Any

import numpy as np
from numba.extending import intrinsic

from fg_core.arrays import Array
from fg_core.grid import Grid
from fg_core.jit import kernel

SIDE = 4
LANES = SIDE**3
LANE_OFFSETS = np.array(list(product(range(SIDE), repeat=3)), np.int16)
CORNERS = np.array(list(product(range(2), repeat=3)))


class Blocks:
    """How one grid is cut into blocks."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.shape = tuple(-(-n // SIDE) + 1 for n in grid.shape)
        """The lattice of corners. The blocks of its last layers hold no voxel."""
        strides = np.array([self.shape[1] * self.shape[2], self.shape[2], 1])
        self.corner_steps = CORNERS @ strides
        self.neighbours = np.array(list(product((0, -1, 1), repeat=3))) @ strides
        """The steps from a block to itself and to the 26 around it."""
        self.first_voxel = (np.indices(self.shape, np.int16).reshape(3, -1).T * SIDE).copy()
        self.count = len(self.first_voxel)
        self.inside = self.pack(np.ones(grid.shape, bool))

        groups = np.indices([-(-(n - 1) // SIDE) for n in self.shape]).reshape(3, -1).T
        members = groups[:, None] * SIDE + LANE_OFFSETS
        # The last block is empty, so it serves as padding.
        real = (members < np.subtract(self.shape, 1)).all(axis=2)
        self.members = np.where(real, members @ strides, self.count - 1).astype(np.int32)
        """(groups, 64) the blocks of each group."""

    def corners(self) -> Array:
        """(blocks, 3) each block's lowest corner in world metres."""
        return self.first_voxel * self.grid.voxel_size + np.asarray(self.grid.origin)

    def by_block(self, voxels: Array) -> Array:
        """A grid of values as (blocks, 64), with zeros past its end."""
        padding = [(0, b * SIDE - n) for b, n in zip(self.shape, voxels.shape, strict=True)]
        bx, by, bz = self.shape
        split = np.pad(voxels, padding).reshape(bx, SIDE, by, SIDE, bz, SIDE)
        return split.transpose(0, 2, 4, 1, 3, 5).reshape(-1, LANES)

    def pack(self, voxels: Array) -> Array:
        """A bool grid as one word for each block."""
        return np.packbits(self.by_block(voxels), bitorder="little").view(np.uint64)

    def unpack(self, words: Array) -> Array:
        """One word for each block as a bool grid."""
        voxels = np.zeros(self.grid.shape, bool)
        self.flip(np.arange(self.count), words, voxels)
        return voxels

    def flip(self, blocks: Array, words: Array, voxels: Array) -> None:
        """In a bool grid, turn over the voxels of these blocks whose bits are set."""
        _flip(words, self.first_voxel[blocks], voxels)

    def codes(self, indices: Array) -> Array:
        """(N, 3) voxel indices as (N,) int32 codes."""
        blocks = np.ravel_multi_index(tuple(indices.T // SIDE), self.shape)
        return (blocks * LANES + indices % SIDE @ (SIDE**2, SIDE, 1)).astype(np.int32)

    def indices(self, codes: Array) -> Array:
        """(N,) codes as (N, 3) int16 voxel indices."""
        indices = np.empty((len(codes), 3), np.int16)
        _indices(codes, self.first_voxel, indices)
        return indices


def floor_layer(grid: Grid) -> int:
    """The first layer of voxels above z = 0; negative if the grid starts higher up."""
    return round(-grid.origin[2] / grid.voxel_size)


def corner_weights(within_voxel: Array) -> Array:
    """(5, 16) for one point (0 to 1)³ in each voxel. Four rows are the bilinear weights of the
    corners of a block's face in y and z. The last starts with the slices' fractions in x."""
    fraction = (LANE_OFFSETS + within_voxel) / SIDE
    face = np.where(CORNERS[:4, None], fraction[:16], 1 - fraction[:16])[..., 1:].prod(axis=2)
    return np.vstack([face, np.resize(fraction[::16, 0], 16)]).astype(np.float32)


CENTRES = corner_weights(np.full(3, 0.5))


def _bits_in(context: Any, word: Any) -> Any:
    """In kernels: the number of set bits in a word."""
    return word(word), lambda context, builder, signature, words: builder.ctpop(words[0])


bits_in: Any = intrinsic(_bits_in)


@kernel
def count_bits(words: Array) -> int:
    """The number of voxels in some words."""
    count = 0
    for word in words.view(np.int64):
        count += bits_in(word)
    return count


@kernel
def _flip(words: Array, first_voxel: Array, voxels: Array) -> None:
    for block in range(len(words)):
        word = np.int64(words[block])
        if word:
            x, y, z = first_voxel[block, 0], first_voxel[block, 1], first_voxel[block, 2]
            for lane in range(LANES):
                if word >> lane & 1:
                    voxels[x + (lane >> 4), y + (lane >> 2 & 3), z + (lane & 3)] ^= True


@kernel
def _indices(codes: Array, first_voxel: Array, indices: Array) -> None:
    for i in range(len(codes)):
        for axis in range(3):
            indices[i, axis] = first_voxel[codes[i] >> 6, axis] + (codes[i] >> 4 - 2 * axis & 3)
