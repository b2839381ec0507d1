"""A volume's voxels pooled into columns, of which there are far fewer, and their watershed."""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_core.watershed import watershed
from fg_tracking.volumes.records import COLUMN, Bounds
from fg_tracking.volumes.tuning import TUNING


@kernel
def pool(
    indices: Array, colours: Array, shape: tuple[int, int, int], bounds: Bounds
) -> tuple[Array, int]:
    """A COLUMN for each square of the floor that holds voxels, and the number of their basins.

    `indices` are (N, 3) uint16; those outside the grid's `shape` are left out. `colours` are (N, 3)
    BGR, or empty.
    """
    side = max(1, round(min(TUNING.column_m / bounds.voxel_m, shape[2] / TUNING.columns_in_height)))
    floor = shape[0] // side + 3, shape[1] // side + 3
    column_at, count = np.zeros(floor[0] * floor[1], np.int32), 0
    most = min(len(indices), len(column_at))
    places, square = np.empty(most, np.int32), np.empty(max(shape[0], shape[1]), np.int32)
    for at in range(len(square)):
        square[at] = at // side + 1
    # The least and the greatest x, y and z; then the sums of 1, x, y, blue, green and red.
    boxes, sums = np.empty((most, 6), np.uint16), np.empty((most, 6), np.int64)
    end = 0
    while end < len(indices):
        # Fusion lists each vertical run together, so most voxels need only be counted.
        first, x, y, z = end, indices[end, 0], indices[end, 1], indices[end, 2]
        end += 1
        while end < len(indices):
            voxel = np.uint64(end)
            above = indices[voxel, 2] == z + end - first
            if not (above & (indices[voxel, 0] == x) & (indices[voxel, 1] == y)):
                break
            end += 1
        length = min(end - first, shape[2] - z)
        if x >= shape[0] or y >= shape[1] or length <= 0:
            continue
        place = np.uint32(square[x] * floor[1] + square[y])
        if column_at[place] == 0:
            places[count], column_at[place] = place, count + 1
            for k in range(6):
                boxes[count, k], sums[count, k] = indices[first, k % 3], 0
            count += 1
        row = np.uint32(column_at[place] - 1)
        for axis in range(3):
            boxes[row, axis] = min(boxes[row, axis], indices[first, axis])
            boxes[row, 3 + axis] = max(boxes[row, 3 + axis], indices[first + length - 1, axis])
        sums[row, 0] += length
        sums[row, 1] += length * x
        sums[row, 2] += length * y
        for n in range(first, min(first + length, len(colours))):
            for channel in range(3):
                sums[row, 3 + channel] += colours[np.uint64(n), channel]

    columns: Array = np.empty(count, COLUMN)
    size = bounds.voxel_m
    masses, bottoms, tops = (
        np.empty(count, np.float32),
        np.empty(count, np.float32),
        np.empty(count, np.float32),
    )
    for n, column in enumerate(columns):
        masses[n], bottoms[n], tops[n] = sums[n, 0], boxes[n, 2], boxes[n, 5] + 1
        column.volume_m3 = sums[n, 0] * size**3
        for axis in range(3):
            column.low[axis] = bounds.low[axis] + boxes[n, axis] * size
            column.high[axis] = bounds.low[axis] + (boxes[n, 3 + axis] + 1) * size
            column.colour[axis] = sums[n, 3 + axis] / sums[n, 0]
        for axis in range(2):
            column.centre[axis] = bounds.low[axis] + (sums[n, 1 + axis] / sums[n, 0] + 0.5) * size
    basins, found, thickness = watershed(places[:count], masses, bottoms, tops, floor)
    for n, column in enumerate(columns):
        column.basin, column.thickness = basins[n], thickness[n]
    return columns, found
