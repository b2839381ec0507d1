"""Pockets of voxels in doubt. One that could not hold the smallest reported object is free.

Wherever an object lies, it fills a known part of some block, so pockets are measured by counting
the voxels of blocks.
"""

import math
from itertools import product

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.geometry.blocks import SIDE, Blocks, bits_in
from fg_volumetric.tuning import TUNING


class PocketFilter:
    """Keeps the voxels in doubt that could hold an object, or lie next to one."""

    def __init__(self, layout: Blocks) -> None:
        self._voxel_size = layout.grid.voxel_size
        self._in_doubt, self._occupied = np.zeros((2, layout.count), np.int64)
        strides = layout.corner_steps[[4, 2, 1]]
        self._neighbours = np.array(list(product((0, -1, 1), repeat=3))) @ strides

    def keep_large(
        self, in_doubt: Array, occupied: Array, covered: Array, smallest_object_m: float
    ) -> Array:
        """The codes of `in_doubt` that stay unknown, once each.

        `occupied` are the objects' codes, and `covered` has a bit for each voxel that can be known.
        """
        if not len(in_doubt):
            return in_doubt
        side = int(TUNING.solid_share * smallest_object_m / self._voxel_size + 1e-6)
        least = min(SIDE, math.ceil(side / 2)) ** 3
        words = self._in_doubt, self._occupied
        return _large_pockets(in_doubt, occupied, covered, least, self._neighbours, *words)


@kernel
def _large_pockets(
    in_doubt: Array,
    occupied: Array,
    covered: Array,
    least: int,
    neighbours: Array,
    doubt_words: Array,
    occupied_words: Array,
) -> Array:
    """Keep a block's voxels if it or a neighbour is occupied, or has `least` voxels in doubt.

    The two arrays of words are zero before and after.
    """
    blocks, block_count = np.empty(len(in_doubt), np.int32), 0
    for code in in_doubt:
        blocks[block_count] = code >> 6
        block_count += doubt_words[code >> 6] == 0
        doubt_words[code >> 6] |= 1 << (code & 63)
    for code in occupied:
        occupied_words[code >> 6] |= 1 << (code & 63)
    codes, count = np.empty(len(in_doubt), np.int32), 0
    for block in blocks[:block_count]:
        left = 0
        for step in neighbours:
            other = block + step
            if 0 <= other < len(covered) and (
                occupied_words[other] or bits_in(doubt_words[other]) >= least
            ):
                left = doubt_words[block] & ~occupied_words[block] & np.int64(covered[block])
                break
        while left:
            codes[count] = block << 6 | trailing_zeros(left)  # type: ignore[call-arg]
            count, left = count + 1, left & left - 1
    for block in blocks[:block_count]:
        doubt_words[block] = 0
    for code in occupied:
        occupied_words[code >> 6] = 0
    return codes[:count]
