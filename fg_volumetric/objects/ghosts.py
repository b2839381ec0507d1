"""Ghost volumes: where the cones of real objects cross in empty space.

A ghost explains no pixel that real objects do not already explain. It often touches one, so
components are first cut into parts along the valleys of their height as seen from above.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.grid import MAX_SIDE
from fg_core.jit import kernel
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.geometry.projection import (
    DEPTH_STEPS_PER_M,
    FARTHEST,
    NEAREST,
    VOXEL_BITS,
    VOXEL_MASK,
)
from fg_volumetric.objects.components import BOTTOM, TOP, Parts, Runs, X, Y
from fg_volumetric.silhouette import FOREGROUND
from fg_volumetric.tuning import TUNING

BORDER = 4
"""Empty columns around the map of heights, which the blur needs."""


def find_basins(runs: Runs) -> Array:
    """For each run, the peak that its column belongs to."""
    grid = runs.voxels.layout.grid
    shift = max(0, round(math.log2(TUNING.column_m / grid.voxel_size)))
    basins = np.empty(len(runs.table), np.int32)
    columns, heights = _height_map(runs.table, shift)
    _climb(
        columns,
        cv2.GaussianBlur(heights, (2 * BORDER - 1,) * 2, TUNING.height_blur_columns),
        basins,
    )
    return basins


def real_parts(parts: Parts, views: Sequence[HullProjection], was_occupied: Array) -> Array:
    """Bool for each part: it is no ghost. `was_occupied` has a flag for each block."""
    runs, voxels = parts.runs, parts.runs.voxels
    of_voxel = parts.of_run.take(runs.of_voxel)
    cells = np.empty((sum(len(view.cells) for view in views), 3), np.float32)
    filled = 0
    for view in views:
        cell_at_1m = (
            (1 << view.projector.shift) / view.projector.focal_px / voxels.layout.grid.voxel_size
        )
        filled += _list_cells(
            view.cells,
            view.silhouette.mean.ravel(),
            view.depth_keys,
            of_voxel,
            cell_at_1m,
            cells[filled:],
        )
    sizes, familiar = np.zeros((2, parts.count))
    _measure(runs.table, voxels.slots, voxels.codes, parts.of_run, was_occupied, sizes, familiar)
    real = sizes >= TUNING.least_voxels
    familiar /= sizes
    needed = TUNING.own_share * sizes ** (2 / 3) * (1 - TUNING.familiar_discount * familiar)
    _remove_unsupported(cells[:filled], needed, familiar, real)
    return real


@kernel
def _measure(
    runs: Array,
    slots: Array,
    codes: Array,
    parts: Array,
    was_occupied: Array,
    sizes: Array,
    familiar: Array,
) -> None:
    for run in range(len(runs)):
        length = runs[run, TOP] - runs[run, BOTTOM]
        middle = slots[runs[run, X], runs[run, Y], runs[run, BOTTOM] + length // 2] - 1
        sizes[parts[run]] += length
        familiar[parts[run]] += length * (was_occupied[codes[middle] >> 6] != 0)


@kernel
def _height_map(runs: Array, shift: int) -> tuple[Array, Array]:
    """Each run's place in a map of heights that just holds them all, and that map."""
    columns = np.empty((len(runs), 2), np.int32)
    size = np.ones(2, np.int64)
    for axis in range(2):
        low = MAX_SIDE
        for run in range(len(runs)):
            low = min(low, runs[run, axis] >> shift)
        for run in range(len(runs)):
            columns[run, axis] = (runs[run, axis] >> shift) - low + BORDER
            size[axis] = max(size[axis], columns[run, axis] + BORDER + 1)
    heights = np.zeros((size[0], size[1]), np.float32)
    for run in range(len(runs)):
        heights[columns[run, 0], columns[run, 1]] += runs[run, TOP] - runs[run, BOTTOM]
    return columns, heights


@kernel
def _climb(columns: Array, heights: Array, basins: Array) -> None:
    """Give each run the peak that ascent from its column reaches. From a peak, ascent goes on
    over any higher ground within sight across a shallow dip, so a plateau is one basin."""
    nx, ny = heights.shape
    peaks = np.full((nx, ny), -1, np.int32)
    for n in range(len(columns)):
        column = columns[n, 0] + 0, columns[n, 1] + 0
        x, y = column
        while peaks[x, y] < 0:
            top = x, y
            for reach in (1, max(nx, ny)):
                for direction in range(9):
                    i, j = x, y
                    for _ in range(reach if direction != 4 else 0):
                        i, j = i + direction // 3 - 1, j + direction % 3 - 1
                        if (
                            not (0 <= i < nx and 0 <= j < ny)
                            or heights[i, j] < TUNING.dip_share * heights[x, y]
                        ):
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
    covered: Array, mean: Image, depth_keys: Array, parts: Array, cell_at_1m: float, cells: Array
) -> int:
    """List foreground cells as nearest part, farthest part and area in voxel faces."""
    count = 0
    for cell in covered:
        near = depth_keys[cell, NEAREST]
        cells[count, 0] = parts[near & VOXEL_MASK]
        cells[count, 1] = parts[depth_keys[cell, FARTHEST] & VOXEL_MASK]
        cells[count, 2] = (cell_at_1m * (near >> VOXEL_BITS) / DEPTH_STEPS_PER_M) ** 2
        count += mean[cell] >= FOREGROUND
    return count


@kernel
def _remove_unsupported(cells: Array, needed: Array, familiar: Array, real: Array) -> None:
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
