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
    """The volume's voxels, pooled into cells that are twice as tall as wide."""
    grid = volume.grid
    nx, ny, nz = grid.shape
    cell = max(1, round(min(CELL_M / grid.voxel_size, nz / CELLS_IN_HEIGHT)))
    floor_shape = (-(-nx // cell) + 2, -(-ny // cell) + 2)
    colours = _NO_COLOURS if volume.colours is None else plain(volume.colours, np.uint8)
    samples = _pool(plain(volume.indices, np.int16), colours, (nx, ny, nz), cell, floor_shape)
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
def _pool(
    indices: Array,
    colours: Array,
    shape: tuple[int, int, int],
    cell: int,
    floor_shape: tuple[int, int],
) -> Array:
    cell_of = np.arange(max(shape)) // cell
    layers = cell_of[shape[2] - 1] // 2 + 1
    # Only the columns that hold voxels get a stack of cells.
    stack_of = np.zeros(floor_shape, np.int32)
    stacks = 0
    for voxel in range(len(indices)):
        x, y = cell_of[indices[voxel, 0]] + 1, cell_of[indices[voxel, 1]] + 1
        if stack_of[x, y] == 0:
            stacks += 1
            stack_of[x, y] = stacks
    sample_of = np.zeros((stacks + 1, layers), np.int32)
    samples = np.empty(min(len(indices), stacks * layers), SAMPLE)
    count = 0
    for voxel in range(len(indices)):
        x, y = cell_of[indices[voxel, 0]] + 1, cell_of[indices[voxel, 1]] + 1
        stack, layer = stack_of[x, y], cell_of[indices[voxel, 2]] // 2
        if sample_of[stack, layer] == 0:
            sample = samples[count]
            count += 1
            sample_of[stack, layer] = count
            sample.column, sample.mass = x * floor_shape[1] + y, 0
            for axis in range(3):
                sample.low[axis] = sample.high[axis] = indices[voxel, axis]
                sample.colour[axis] = 0
        sample = samples[sample_of[stack, layer] - 1]
        sample.mass += 1
        for axis in range(3):
            at = np.float32(indices[voxel, axis])
            sample.low[axis] = min(sample.low[axis], at)
            sample.high[axis] = max(sample.high[axis], at)
        if len(colours):
            for channel in range(3):
                sample.colour[channel] += colours[voxel, channel]
    for sample in samples[:count]:
        for axis in range(3):
            sample.high[axis] += 1
            sample.centre[axis] = (sample.low[axis] + sample.high[axis]) / 2
            sample.colour[axis] /= sample.mass
    return samples[:count]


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
