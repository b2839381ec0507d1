"""Pockets of voxels in doubt. One that could not hold the smallest reported object is free.

Wherever an object lies, it fills a known part of some block, so pockets are measured by counting
the voxels of blocks.
"""

import math

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.geometry.blocks import SIDE, Voxels, bits_in
from fg_volumetric.geometry.voxel_set import VoxelSet
from fg_volumetric.tuning import TUNING


def large_pockets(
    in_doubt: VoxelSet, occupied: VoxelSet, covered: Array, smallest_object_m: float
) -> Voxels:
    """The voxels `in_doubt` that could hold an object, or lie next to one, and so stay unknown.

    `covered` has a bit for each voxel that can be known.
    """
    layout = in_doubt.layout
    side = int(TUNING.solid_share * smallest_object_m / layout.grid.voxel_size + 1e-6)
    least = min(SIDE, math.ceil(side / 2)) ** 3
    words = in_doubt.words, occupied.words, covered
    return Voxels(*_large_pockets(in_doubt.blocks, *words, least, layout.neighbours))


@kernel
def _large_pockets(
    blocks: Array, in_doubt: Array, occupied: Array, covered: Array, least: int, neighbours: Array
) -> tuple[Array, Array]:
    """Keep a block's voxels if it or a neighbour is occupied, or has `least` voxels in doubt."""
    kept, words, count = np.empty_like(blocks), np.empty(len(blocks), np.uint64), 0
    for block in blocks:
        kept[count], words[count] = block, in_doubt[block] & ~occupied[block] & covered[block]
        for step in neighbours if words[count] else neighbours[:0]:
            other = block + step
            if 0 <= other < len(covered) and (
                occupied[other] or bits_in(np.int64(in_doubt[other])) >= least
            ):
                count += 1
                break
    return kept[:count], words[:count]
