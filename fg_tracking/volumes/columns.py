"""A volume's voxels pooled into columns, of which there are far fewer, and their watershed."""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel, plain
from fg_core.volume import Volume
from fg_core.watershed import watershed
from fg_tracking.volumes.records import COLUMN, Bounds
from fg_tracking.volumes.tuning import TUNING

_NO_COLOURS = np.empty((0, 3), np.uint8)


def pool(volume: Volume, bounds: Bounds) -> tuple[Array, int]:
    """A COLUMN for each square of the floor that holds voxels, and the number of their basins."""
    nx, ny, nz = volume.grid.shape
    side = max(1, round(min(TUNING.column_m / bounds.voxel_m, nz / TUNING.columns_in_height)))
    colours = _NO_COLOURS if volume.colours is None else plain(volume.colours, np.uint8)
    indices = plain(volume.indices, np.int16).view(np.uint16)
    return _pool(indices, colours, (nx, ny, nz), side, bounds)


@kernel
def _pool(
    indices: Array, colours: Array, shape: tuple[int, int, int], side: int, bounds: Bounds
) -> tuple[Array, int]:
    floor = shape[0] // side + 3, shape[1] // side + 3
    column_at, count = np.zeros(floor[0] * floor[1], np.int32), 0
    most = min(len(indices), len(column_at))
    places, square = np.empty(most, np.int32), np.empty(max(shape[0], shape[1]), np.int32)
    for at in range(len(square)):
        square[at] = at // side + 1
    # The least and the greatest x, y and z; then the sums of 1, x, y, blue, green and red.
    boxes, sums = np.empty((most, 6), np.uint16), np.empty((most, 6), np.int64)
    for voxel in range(len(indices)):
        x, y, z = indices[voxel, 0], indices[voxel, 1], indices[voxel, 2]
        if x >= shape[0] or y >= shape[1] or z >= shape[2]:
            continue
        place = np.uint32(square[x] * floor[1] + square[y])
        if column_at[place] == 0:
            places[count], column_at[place] = place, count + 1
            for k in range(6):
                boxes[count, k], sums[count, k] = indices[voxel, k % 3], 0
            count += 1
        row = np.uint32(column_at[place] - 1)
        for axis, at in enumerate((x, y, z)):
            boxes[row, axis], boxes[row, 3 + axis] = (
                min(boxes[row, axis], at),
                max(boxes[row, 3 + axis], at),
            )
        sums[row, 0], sums[row, 1], sums[row, 2] = (
            sums[row, 0] + 1,
            sums[row, 1] + x,
            sums[row, 2] + y,
        )
        if voxel < len(colours):
            for channel in range(3):
                sums[row, 3 + channel] += colours[voxel, channel]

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
