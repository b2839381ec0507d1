"""The torso that the hull lacks when someone's top matches the background in several views."""

import numpy as np

from fg_core.arrays import Array
from fg_core.bodies import floor_height_m
from fg_core.jit import kernel
from fg_volumetric.geometry.voxel_set import VoxelSet
from fg_volumetric.objects.tuning import TUNING

_NONE = np.empty(0, np.int32)


def torso_gaps(bodies: Array, voxels: VoxelSet, in_reach: Array) -> Array:
    """The codes of the voxels near each body's axis, at a torso's height, that the hull lacks
    though it has voxels below and above. `in_reach` has a bit for each voxel that may be added."""
    grid = voxels.layout.grid
    origin = (float(grid.origin[0]), float(grid.origin[1]), grid.origin[2] - floor_height_m(grid))
    indices = _gaps(bodies, voxels.slots, origin, float(grid.voxel_size))
    if not len(indices):
        return _NONE
    codes = voxels.layout.codes(indices).astype(np.int32)
    bits = in_reach[codes >> 6] >> (codes & 63).astype(np.uint64)
    return np.unique(codes[bits & np.uint64(1) != 0])


@kernel
def _gaps(bodies: Array, slots: Array, origin: tuple[float, float, float], size: float) -> Array:
    """(N, 3) int16 indices. `origin` is the grid's, with z counted from the floor."""
    found = [(0, 0, 0)][:0]
    nx, ny, nz = slots.shape
    for body in bodies:
        first, reach = len(found), TUNING.torso_radius * body.stature_m / size
        u, v = (body.position[0] - origin[0]) / size, (body.position[1] - origin[1]) / size
        hips = int((TUNING.part_tops[0] * body.stature_m - origin[2]) / size)
        shoulders = int((TUNING.part_tops[1] * body.stature_m - origin[2]) / size)
        for x in range(max(int(u - reach), 0), min(int(u + reach) + 1, nx)):
            for y in range(max(int(v - reach), 0), min(int(v + reach) + 1, ny)):
                below = -1
                for z in range(nz if (x + 0.5 - u) ** 2 + (y + 0.5 - v) ** 2 < reach**2 else 0):
                    if slots[x, y, z] > 0:
                        for gap in range(
                            max(below + 1, hips), min(z, shoulders) if below >= 0 else 0
                        ):
                            found.append((x, y, gap))
                        below = z
        if (len(found) - first) * size**3 < TUNING.least_gap_m3:
            del found[first:]
    indices = np.empty((len(found), 3), np.int16)
    for n, (x, y, z) in enumerate(found):
        indices[n, 0], indices[n, 1], indices[n, 2] = x, y, z
    return indices
