"""The grid in blocks of 4 × 4 × 4 voxels, so that one 64-bit word holds a bit for each.

A voxel's *code* is block × 64 + lane, where lane = 16 x + 4 y + z within the block. A block has the
number of its lowest corner in the lattice of block corners.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from fg_core.arrays import Array
from fg_core.grid import Grid
from fg_core.jit import inline, kernel, plain
from fg_volumetric.geometry import octree

SIDE = 4
LANES = SIDE**3
LANE_OFFSETS = np.array(list(product(range(SIDE), repeat=3)), np.int16)
CORNERS = np.array(list(product(range(2), repeat=3)))
LANE_STEPS = (SIDE**2, SIDE, 1)
LOW_FACES = (0xFFFF, 0x000F000F000F000F, 0x1111111111111111)
"""For x, y and z: the bits of a block's first layer."""


class Voxels(NamedTuple):
    """Some voxels, as a word for each of some blocks."""

    blocks: Array
    """(B,) int32."""
    words: Array
    """(B,) uint64."""

    @classmethod
    def of(cls, codes: Array) -> "Voxels":
        """A block comes once for each stretch of `codes` that lies in it."""
        return cls(*_words_of(codes))

    def codes(self) -> Array:
        """(N,) int32, block by block."""
        return _codes_of(*self)


NO_VOXELS = Voxels(np.empty(0, np.int32), np.empty(0, np.uint64))


def joined(parts: Sequence[Voxels]) -> Voxels:
    """One or more sets of voxels as one."""
    return parts[0] if len(parts) == 1 else Voxels(*map(np.concatenate, zip(*parts, strict=True)))


class Blocks:
    """How one grid is cut into blocks."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.shape = tuple(-(-n // SIDE) + 1 for n in grid.shape)
        """The lattice of corners. The blocks of its last layers hold no voxel."""
        self.strides = strides = np.array([self.shape[1] * self.shape[2], self.shape[2], 1])
        self.corner_steps = CORNERS @ strides
        self.neighbours = np.array(list(product((0, -1, 1), repeat=3))) @ strides
        """The steps from a block to itself and to the 26 around it."""
        self.first_voxel = (np.indices(self.shape, np.int16).reshape(3, -1).T * SIDE).copy()
        self.count = len(self.first_voxel)
        self.inside = self.pack(np.ones(grid.shape, bool))
        self.children, self.roots = octree.build(self.shape)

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
        return _codes(plain(indices, np.int16), self.strides)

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


@inline
def first_lane(word: Any) -> int:
    """The lowest set bit of a word that is not 0."""
    return trailing_zeros(word)  # type: ignore[call-arg]


@inline
def code_of(strides: Array, x: Any, y: Any, z: Any) -> int:
    """The code of one voxel."""
    block = (x >> 2) * strides[0] + (y >> 2) * strides[1] + (z >> 2)
    return block << 6 | (x & 3) << 4 | (y & 3) << 2 | z & 3


@inline
def lanes_from(values: Array, least: int) -> Any:
    """A word with the lanes whose (64,) uint8 `values` are `least` (0 to 255) or more."""
    word, level = np.int64(0), np.uint8(least)
    for lane in range(LANES):
        word |= np.int64(values[lane] >= level) << lane
    return word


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
        block, lane = np.uint32(codes[i] >> 6), codes[i] & 63
        indices[i, 0] = first_voxel[block, 0] + (lane >> 4)
        indices[i, 1] = first_voxel[block, 1] + (lane >> 2 & 3)
        indices[i, 2] = first_voxel[block, 2] + (lane & 3)


@kernel
def _codes(indices: Array, strides: Array) -> Array:
    codes = np.empty(len(indices), np.int32)
    for i in range(len(indices)):
        codes[i] = code_of(strides, indices[i, 0], indices[i, 1], indices[i, 2])
    return codes


@kernel
def _codes_of(blocks: Array, words: Array) -> Array:
    codes, count = np.empty(count_bits(words), np.int32), 0
    for n in range(len(blocks)):
        word = np.int64(words[n])
        while word:
            codes[np.uint32(count)] = blocks[n] << 6 | first_lane(word)
            count, word = count + 1, word & word - 1
    return codes


@kernel
def _words_of(codes: Array) -> tuple[Array, Array]:
    blocks, words = np.empty(len(codes), np.int32), np.empty(len(codes), np.uint64)
    count, block, word = 0, -1, 0
    for code in codes:
        same = code >> 6 == block
        count, block, word = count + (not same), code >> 6, word * same | 1 << (code & 63)
        blocks[np.uint32(count - 1)], words[np.uint32(count - 1)] = block, word
    return blocks[:count], words[:count]
