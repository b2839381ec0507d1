"""The torso that the hull lacks when someone's top matches the background in several views."""

import numpy as np

from fg_core.arrays import Array
from fg_core.bodies import floor_height_m
from fg_core.jit import kernel
from fg_volumetric.geometry.blocks import SIDE, Voxels, code_of, first_lane
from fg_volumetric.geometry.voxel_set import VoxelSet
from fg_volumetric.objects.tuning import TUNING


def torso_gaps(bodies: Array, voxels: VoxelSet, in_reach: Array) -> Voxels:
    """The voxels near each body's axis, at a torso's height, that the hull lacks though it has
    voxels below and above. `in_reach` has a bit for each voxel that may be added."""
    layout, grid = voxels.layout, voxels.layout.grid
    origin = (float(grid.origin[0]), float(grid.origin[1]), grid.origin[2] - floor_height_m(grid))
    codes = _gaps(bodies, voxels.grid, layout.strides, origin, float(grid.voxel_size))
    blocks, words = Voxels.of(np.sort(codes))
    return Voxels(blocks, words & in_reach[blocks])


@kernel
def _gaps(
    bodies: Array, words: Array, strides: Array, origin: tuple[float, float, float], size: float
) -> Array:
    """Codes. `words` is the hull's `grid`, and `origin` has z counted from the floor."""
    found = [0][:0]
    nx, ny = SIDE * words.shape[0], SIDE * words.shape[1]
    for body in bodies:
        first, reach = len(found), TUNING.torso_radius * body.stature_m / size
        u, v = (body.position[0] - origin[0]) / size, (body.position[1] - origin[1]) / size
        hips = int((TUNING.part_tops[0] * body.stature_m - origin[2]) / size)
        shoulders = int((TUNING.part_tops[1] * body.stature_m - origin[2]) / size)
        for x in range(max(int(u - reach), 0), min(int(u + reach) + 1, nx)):
            for y in range(max(int(v - reach), 0), min(int(v + reach) + 1, ny)):
                below, near = -1, (x + 0.5 - u) ** 2 + (y + 0.5 - v) ** 2 < reach**2
                for layer in range(words.shape[2] if near else 0):
                    bits = words[x >> 2, y >> 2, layer] >> (16 * (x & 3) + 4 * (y & 3)) & 15
                    while bits:
                        z, bits = SIDE * layer + first_lane(bits), bits & bits - 1
                        for gap in range(max(below + 1, hips), min(z, shoulders) * (below >= 0)):
                            found.append(code_of(strides, x, y, gap))
                        below = z
        if (len(found) - first) * size**3 < TUNING.least_gap_m3:
            del found[first:]
    return np.array(found, np.int32)
