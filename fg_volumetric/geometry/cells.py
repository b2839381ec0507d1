"""Images of cells. A cell is a square of 2^shift pixels, about as large as a voxel appears."""

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import inline, kernel
from fg_volumetric.geometry.projector import VoxelProjector


def enlarge(cells: Image, projector: VoxelProjector) -> Image:
    """An image of cells as an image of pixels."""
    image = np.empty(projector.size[::-1], np.uint8)
    _enlarge(cells, projector.shift, image)
    return image


@kernel
def marked_cells(marks: Image) -> Array:
    """As `np.flatnonzero`, but it passes over eight zeros at a time."""
    found, count = np.empty(len(marks) + 1, np.uint32), 0
    words = marks[: len(marks) // 8 * 8].view(np.uint64)
    for word in range(len(words) + 1):
        if word == len(words) or words[word]:
            for cell in range(8 * word, min(8 * word + 8, len(marks))):
                found[count] = cell
                count += marks[np.uint32(cell)] != 0
    return found[:count]


@kernel
def cell_means(image: Image, shift: int, mean: Image) -> tuple[int, bool]:
    """Fill the rows of `mean` that are not all 0. Returns its sum, and whether any pixel is neither
    0 nor 255."""
    height, width = image.shape
    total, graded = 0, np.uint8(0)
    sums, halved = (
        np.empty(mean.shape[1] << shift, np.uint16),
        np.empty(width + (1 << shift), np.uint16),
    )
    for row in range(mean.shape[0]):
        top, bottom = row << shift, row + 1 << shift
        band, any_set = image[top:bottom].reshape(-1), np.uint8(0)
        for x in range(len(band)):
            any_set = np.uint8(any_set | band[x])
            graded = np.uint8(graded | np.uint8(band[x] + 1) & 254)
        if not any_set:
            continue
        sums[:] = 0
        # The last row of pixels is repeated to fill a cell, and so is the last column.
        for y in range(top, bottom):
            line = image[min(y, height - 1)]
            for x in range(width):
                sums[x] += line[x]
        sums[width:] = sums[width - 1]
        count = len(sums)
        for _ in range(shift):
            count >>= 1
            for x in range(count):
                halved[x] = sums[2 * x] + sums[2 * x + 1]
            for x in range(count):
                sums[x] = halved[x]
        for x in range(count):
            mean[row, x] = sums[x] + (1 << 2 * shift) - 1 >> 2 * shift
        for x in range(count):
            total += mean[row, x]
    return total, bool(graded)


@kernel
def spread(marks: Image, mean: Image, least: int, steps: int) -> tuple[Image, Image]:
    """Spread the bits of `marks` to the eight neighbours, from cells whose `mean` is `least` or
    more. Returns flat images of what has reached each cell after one step, and after `steps`."""
    rows, columns = marks.shape
    # With an empty row above and below, and an empty column between one row and the next.
    stride = columns + 1
    size, first = (rows + 2) * stride + 2, stride + 1
    passable, held = np.zeros(size, np.uint8), np.zeros(size, np.uint8)
    for y in range(rows):
        passes, holds = passable[first + y * stride :], held[first + y * stride :]
        for x in range(columns):
            passes[x] = 255 if mean[y, x] >= np.uint8(least) else 0
            holds[x] = marks[y, x]
    wide, results = np.zeros(size, np.uint8), np.empty((2, rows * columns), np.uint8)
    for step in range(steps):
        for at in range(size):
            held[at] &= passable[at]
        _either(held, 1, wide)
        _either(wide, stride, held)
        for y in range(rows if step == 0 or step == steps - 1 else 0):
            out, holds = results[min(step, 1), y * columns :], held[first + y * stride :]
            for x in range(columns):
                out[x] = holds[x]
    return results[0], results[min(steps - 1, 1)]


@inline
def _either(values: Image, step: int, out: Image) -> None:
    """Each value, or those a `step` before and after it."""
    here, after, filled = values[step:], values[2 * step :], out[step:]
    for at in range(len(after)):
        filled[at] = values[at] | here[at] | after[at]


@kernel
def _enlarge(cells: Image, shift: int, image: Image) -> None:
    height, width = image.shape
    line = np.empty(cells.shape[1] << shift, np.uint8)
    for row in range(cells.shape[0]):
        common = cells[row, 0]
        line[:] = common
        for column in range(cells.shape[1]):
            if cells[row, column] != common:
                for x in range(column << shift, column + 1 << shift):
                    line[x] = cells[row, column]
        for y in range(row << shift, min(row + 1 << shift, height)):
            out = image[y]
            for x in range(width):
                out[x] = line[x]
