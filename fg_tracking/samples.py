"""Blobs and volumes in one form, so that one tracker serves both.

Both become samples: small boxes of foreground with a mass and a colour, in columns that stand on a
floor map. The axes are x, y and up, in voxels or pixels. An image is a world one pixel deep whose
up is minus the row, and its floor map is a strip on which each blob has a stretch of its own.
"""

from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.blobs import Blobs
from fg_core.jit import kernel, plain
from fg_core.volume import Volume

SAMPLE = np.dtype(
    [
        ("centre", "f4", 3),
        ("low", "f4", 3),
        ("high", "f4", 3),
        ("colour", "f4", 3),
        ("mass", "f4"),
        ("thickness", "f4"),  # of the foreground in and around its column
        ("column", "i4"),  # flat index on the floor map
    ],
    align=True,
)

CELL_M = 0.06
"""Voxels are pooled into cells this wide, which is fine enough to find the gap between people."""
CELLS_IN_HEIGHT = 30
"""A grid of table-top size gets cells in proportion."""

MAX_CELL, TALL = 8, 4
"""A cell is at most this many voxels wide, and this many times as tall as wide."""

_NO_COLOURS = np.empty((0, 3), np.uint8)


class Space(NamedTuple):
    """What the tracker needs to know about where the samples come from."""

    flat: bool
    """An image, in which one object can be behind another."""
    coloured: bool
    low: tuple[float, float, float]
    high: tuple[float, float, float]
    """The corners of what is in view. In a volume, the floor is at `low[2]`."""
    min_scale: float
    """Smaller objects are expected to move as briskly as one of this size."""
    min_mass: float


class Scene(NamedTuple):
    """One instant's foreground."""

    samples: Array
    floor_shape: tuple[int, int]
    """The floor map has an empty border."""
    space: Space


def scene_of_volume(volume: Volume, min_voxels: int) -> Scene:
    """The volume's voxels, pooled into cells."""
    grid = volume.grid
    nx, ny, nz = grid.shape
    cell = max(1, round(min(CELL_M / grid.voxel_size, nz / CELLS_IN_HEIGHT, MAX_CELL)))
    floor_shape = (-(-nx // cell) + 2, -(-ny // cell) + 2)
    colours = _NO_COLOURS if volume.colours is None else plain(volume.colours, np.uint8)
    indices = plain(volume.indices, np.int16).view(np.uint16)
    samples = _unpack(_pool(indices, colours, (nx, ny, nz), cell), cell, floor_shape[1])
    # A grid often starts a little below the floor, which is then at z = 0.
    floor = -grid.origin[2] / grid.voxel_size
    space = Space(
        flat=False,
        coloured=volume.colours is not None,
        low=(0.0, 0.0, float(floor) if 0 < floor < nz / 3 else 0.0),
        high=(float(nx), float(ny), float(nz)),
        min_scale=float(min(nz / 2, 1 / grid.voxel_size)),
        min_mass=float(min_voxels),
    )
    return Scene(samples, floor_shape, space)


def scene_of_blobs(blobs: Blobs, min_area: float) -> Scene:
    """One sample for each run."""
    samples, length = _stand_up(
        plain(blobs.runs, np.uint16),
        plain(blobs.labels, np.int32),
        _NO_COLOURS if blobs.colours is None else plain(blobs.colours, np.uint8),
        plain(blobs.boxes, np.int32),
        int(blobs.row_step),
    )
    width, height = float(blobs.width), float(blobs.height)
    space = Space(
        flat=True,
        coloured=blobs.colours is not None,
        low=(0.0, 0.0, -height),
        high=(width, 1.0, 0.0),
        min_scale=height / 10,
        min_mass=min_area * width * height,
    )
    return Scene(samples, (length, 3), space)


@kernel
def _pool(indices: Array, colours: Array, shape: tuple[int, int, int], cell: int) -> Array:
    """The cells that hold voxels, as rows of integers. This loop is the tracker's main cost.

    A row is the cell's x, y and z; its count; a bit for each of its slices that holds a voxel, in
    16 bits for x, 16 for y and 32 for z; and its sums of blue, green and red, in 20 bits each.
    """
    side = max(shape[0], shape[1], shape[2])
    cell_of, layer_of = np.empty(side, np.uint32), np.empty(side, np.uint32)
    slice_of, height_of = np.empty(side, np.int64), np.empty(side, np.int64)
    for at in range(side):
        cell_of[at], slice_of[at] = at // cell, 1 << at % cell
        layer_of[at], height_of[at] = at // (TALL * cell), 1 << (32 + at % (TALL * cell))
    # Only the columns that hold voxels get a stack of cells.
    stack_of = np.zeros((shape[0] // cell + 1, shape[1] // cell + 1), np.uint32)
    layers = shape[2] // (TALL * cell) + 1
    row_of = np.empty((min(len(indices), stack_of.size) + 1, layers), np.uint32)
    rows = np.empty((min(len(indices), row_of.size) + 1, 6), np.int64)
    row_for = np.zeros(len(indices), np.uint32)
    stacks = count = 0
    for voxel in range(len(indices)):
        x, y, z = indices[voxel, 0], indices[voxel, 1], indices[voxel, 2]
        if x >= shape[0] or y >= shape[1] or z >= shape[2]:
            continue
        i, j, k = cell_of[x], cell_of[y], layer_of[z]
        stack = stack_of[i, j]
        if stack == 0:
            stacks += 1
            stack = stack_of[i, j] = np.uint32(stacks)
            for layer in range(layers):
                row_of[stack, layer] = 0
        row = row_of[stack, k]
        if row == 0:
            count += 1
            row = row_of[stack, k] = np.uint32(count)
            rows[row, 0], rows[row, 1], rows[row, 2] = i, j, k
            rows[row, 3] = rows[row, 4] = rows[row, 5] = 0
        row_for[voxel] = row
    # A loop of its own runs faster, since its stores need not wait for the look-ups above.
    for voxel in range(len(indices)):
        row = row_for[voxel]
        if row == 0:
            continue
        x, y, z = indices[voxel, 0], indices[voxel, 1], indices[voxel, 2]
        slices, colour = slice_of[x] | slice_of[y] << 16 | height_of[z], np.int64(0)
        if voxel < len(colours):
            blue, green, red = colours[voxel, 0], colours[voxel, 1], colours[voxel, 2]
            colour = np.int64(blue) | np.int64(green) << 20 | np.int64(red) << 40
        rows[row, 3] += 1
        rows[row, 4] |= slices
        rows[row, 5] += colour
    return rows[1 : count + 1]


@kernel
def _exponent(number: int) -> int:
    return (np.float64(number).view(np.int64) >> 52) - 1022  # type: ignore[return-value]


@kernel
def _unpack(rows: Array, cell: int, floor_stride: int) -> Array:
    samples = np.empty(len(rows), SAMPLE)
    for row in range(len(rows)):
        sample = samples[row]
        sample.column = (rows[row, 0] + 1) * floor_stride + rows[row, 1] + 1
        sample.mass = rows[row, 3]
        for axis in range(3):
            slices = rows[row, 4] >> 16 * axis & (0xFFFFFFFF if axis == 2 else 0xFFFF)
            corner = rows[row, axis] * cell * (TALL if axis == 2 else 1)
            # The exponent of a number is the place of its highest bit, counted from 1.
            sample.low[axis] = corner + _exponent(slices & -slices) - 1
            sample.high[axis] = corner + _exponent(slices)
            sample.centre[axis] = (sample.low[axis] + sample.high[axis]) / 2
            sample.colour[axis] = (rows[row, 5] >> 20 * axis & 0xFFFFF) / sample.mass
    return samples


@kernel
def _stand_up(
    runs: Array, labels: Array, colours: Array, boxes: Array, step: int
) -> tuple[Array, int]:
    starts = np.empty(len(boxes), np.int64)
    length = 2
    for blob in range(len(boxes)):
        starts[blob] = length
        length += boxes[blob, 2] // step + 4
    samples = np.empty(len(runs), SAMPLE)
    for run in range(len(runs)):
        sample = samples[run]
        row, first, count = runs[run]
        left, top, width, height = boxes[labels[run]]
        sample.low[0], sample.high[0] = first, first + count
        sample.low[1], sample.high[1] = 0, 1
        sample.low[2] = -min(row + (1 + step) / 2, top + height)
        sample.high[2] = -max(row + (1 - step) / 2, top)
        for axis in range(3):
            sample.centre[axis] = (sample.low[axis] + sample.high[axis]) / 2
            sample.colour[axis] = colours[run, axis] if len(colours) else 0
        sample.mass = count * max(sample.high[2] - sample.low[2], 1)
        across = min(max(sample.centre[0] - left, 0), width)
        sample.column = (starts[labels[run]] + int(across / step)) * 3 + 1
    return samples, length
