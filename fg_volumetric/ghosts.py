"""Ghost volumes: where the cones of real objects cross in empty space.

A ghost explains no pixel that real objects do not already explain. It often touches one, so
components are first cut into parts along the valleys of their height as seen from above.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_volumetric.components import Parts
from fg_volumetric.projection import DEPTH_STEPS_PER_M, FARTHEST, NEAREST, VOXEL_BITS, VOXEL_MASK
from fg_volumetric.shape import Shape
from fg_volumetric.view import FOREGROUND, View

COLUMN_M = 0.04
DIP = 0.85
OWN_SHARE = 0.4
"""A real part has, over all views, silhouette to itself of at least this share of volume^(2/3)."""
MIN_VOXELS = 4


def find_basins(shape: Shape) -> Array:
    """For each voxel, the peak that its column belongs to."""
    grid = shape.layout.grid
    shift = max(0, round(math.log2(COLUMN_M / grid.voxel_size)))
    heights = np.zeros([(n >> shift) + 3 for n in grid.shape[:2]], np.float32)
    _pile(shape.indices, shift, heights)
    basins = np.empty(len(shape.indices), np.int32)
    _climb(shape.indices, shift, cv2.GaussianBlur(heights, (7, 7), 1.5), basins)
    return basins


def real_parts(shape: Shape, parts: Parts, views: Sequence[View], was_occupied: Array) -> Array:
    """Bool for each part: it is no ghost. `was_occupied` has a flag for each block."""
    cells = np.empty((sum(len(view.cells) for view in views), 3), np.float32)
    filled = 0
    for view in views:
        cell_at_1m = (1 << view.sight.shift) / view.sight.focal_px / shape.layout.grid.voxel_size
        mean = view.mean.ravel()
        filled += _list_cells(
            view.cells, mean, view.ends, parts.of_voxel, cell_at_1m, cells[filled:]
        )
    sizes, familiar = np.zeros((2, parts.count))
    _measure(shape.codes, parts.of_voxel, was_occupied, sizes, familiar)
    real = sizes >= MIN_VOXELS
    _weed(cells[:filled], OWN_SHARE * sizes ** (2 / 3), familiar / sizes, real)
    return real


@kernel
def _measure(
    codes: Array, parts: Array, was_occupied: Array, sizes: Array, familiar: Array
) -> None:
    for n in range(len(codes)):
        sizes[parts[n]] += 1
        familiar[parts[n]] += was_occupied[codes[n] >> 6] != 0


@kernel
def _pile(indices: Array, shift: int, heights: Array) -> None:
    for n in range(len(indices)):
        heights[(indices[n, 0] >> shift) + 1, (indices[n, 1] >> shift) + 1] += 1


@kernel
def _climb(indices: Array, shift: int, heights: Array, basins: Array) -> None:
    """Give each voxel the peak that ascent from its column reaches. From a peak, ascent goes on
    over any higher ground within sight across a shallow dip, so a plateau is one basin."""
    nx, ny = heights.shape
    peaks = np.full((nx, ny), -1, np.int32)
    for n in range(len(indices)):
        column = (indices[n, 0] >> shift) + 1, (indices[n, 1] >> shift) + 1
        x, y = column
        while peaks[x, y] < 0:
            top = x, y
            for reach in (1, max(nx, ny)):
                for direction in range(9):
                    i, j = x, y
                    for _ in range(reach if direction != 4 else 0):
                        i, j = i + direction // 3 - 1, j + direction % 3 - 1
                        if not (0 <= i < nx and 0 <= j < ny) or heights[i, j] < DIP * heights[x, y]:
                            break
                        if (heights[i, j], i, j) > (heights[top], top[0], top[1]):
                            top = i, j
                if top != (x, y):
                    break
            if top == (x, y):
                peaks[x, y] = x * ny + y
            x, y = top
        basins[n] = peaks[column] = peaks[x, y]


@kernel
def _list_cells(
    covered: Array, mean: Image, ends: Array, parts: Array, cell_at_1m: float, cells: Array
) -> int:
    """List foreground cells as nearest part, farthest part and area in voxel faces."""
    count = 0
    for cell in covered:
        near = ends[cell, NEAREST]
        cells[count, 0] = parts[near & VOXEL_MASK]
        cells[count, 1] = parts[ends[cell, FARTHEST] & VOXEL_MASK]
        cells[count, 2] = (cell_at_1m * (near >> VOXEL_BITS) / DEPTH_STEPS_PER_M) ** 2
        count += mean[cell] >= FOREGROUND
    return count


@kernel
def _weed(cells: Array, needed: Array, familiar: Array, real: Array) -> None:
    """Remove the least supported part, hand its cells to the parts that shared them, and repeat."""
    own = np.zeros(len(real))
    # Each part's shared cells, as linked lists over the two ends of every cell.
    first, following = np.full(len(real), -1, np.int32), np.empty(2 * len(cells), np.int32)
    for cell in range(len(cells)):
        near, far = int(cells[cell, 0]), int(cells[cell, 1])
        if near == far or not real[near] or not real[far]:
            own[near if real[near] else far] += cells[cell, 2]
        else:
            following[2 * cell], first[near] = first[near], 2 * cell
            following[2 * cell + 1], first[far] = first[far], 2 * cell + 1
    while True:
        worst, lowest = -1, np.inf
        for part in range(len(real)):
            # Where either of two parts could be the ghost, it is the newcomer.
            support = own[part] / needed[part] + familiar[part]
            if real[part] and own[part] < needed[part] and support < lowest:
                worst, lowest = part, support
        if worst < 0:
            return
        real[worst] = False
        end = first[worst]
        while end >= 0:
            own[int(cells[end >> 1, 1 - (end & 1)])] += cells[end >> 1, 2]
            end = following[end]
