"""Which voxels a declared occluder hides from a camera."""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_core.regions import Box
from fg_volumetric.geometry.blocks import LANES, SIDE, Blocks


def hide_behind(boxes: Sequence[Box], eye: Array, blocks: Blocks, words: Array) -> None:
    """Clear the bits of voxels that lie in a box, or behind one as seen from `eye`."""
    origin, size = np.asarray(blocks.grid.origin), blocks.grid.voxel_size
    for box in boxes:
        low, high = (np.subtract(corner, eye) / size for corner in (box.min, box.max))
        _hide(low, high, (eye - origin) / size, blocks.first_voxel, words)


@inline
def _crosses(low: Array, high: Array, margin: float, ray: tuple[float, float, float]) -> bool:
    """Does the segment from the eye, at the origin, to `ray` meet the box grown by `margin`?"""
    enter, leave = 0.0, 1.0
    for axis in range(3):
        along = ray[axis] if ray[axis] else 1e-12
        a, b = (low[axis] - margin) / along, (high[axis] + margin) / along
        enter, leave = max(enter, min(a, b)), min(leave, max(a, b))
    return enter < leave


@kernel
def _hide(low: Array, high: Array, eye: Array, first_voxel: Array, words: Array) -> None:
    half = SIDE / 2
    for block in range(len(words)):
        x = first_voxel[block, 0] - eye[0]
        y = first_voxel[block, 1] - eye[1]
        z = first_voxel[block, 2] - eye[2]
        if not words[block] or not _crosses(low, high, half, (x + half, y + half, z + half)):
            continue
        for lane in range(LANES):
            ray = (x + (lane >> 4) + 0.5, y + (lane >> 2 & 3) + 0.5, z + (lane & 3) + 0.5)
            if _crosses(low, high, 0.0, ray):
                words[block] &= ~np.uint64(1 << lane)
