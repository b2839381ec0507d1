"""Images of cells. A cell is a square of 2^shift pixels, about as large as a voxel appears."""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import inline, kernel


def enlarge(cells: Image, shift: int, size: tuple[int, int]) -> Image:
    """An image of cells as an image of pixels, of `size` (width, height)."""
    pixels = cv2.resize(cells, None, fx=1 << shift, fy=1 << shift, interpolation=cv2.INTER_NEAREST)
    return np.ascontiguousarray(pixels[: size[1], : size[0]])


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
def cell_means(image: Image, shift: int, mean: Image) -> int:
    """Fill the rows of `mean` that are not all 0, and return its sum."""
    height, width = image.shape
    total = 0
    sums, halved = (
        np.empty(mean.shape[1] << shift, np.uint16),
        np.empty(width + (1 << shift), np.uint16),
    )
    for row in range(mean.shape[0]):
        top, bottom = row << shift, row + 1 << shift
        band, any_set = image[top:bottom].reshape(-1), np.uint8(0)
        for x in range(len(band)):
            any_set = np.uint8(any_set | band[x])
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
    return total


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
def fill_cells(marks: Image, shift: int, pixels: Image) -> None:
    """Set the pixels of the marked cells to 255."""
    for cell in marked_cells(marks.reshape(-1)):
        row, column = divmod(np.int64(cell), marks.shape[1])
        for y in range(row << shift, min(row + 1 << shift, pixels.shape[0])):
            for x in range(column << shift, min(column + 1 << shift, pixels.shape[1])):
                pixels[y, x] = 255


@kernel
def integrate(image: Image, shift: int, least: int, integral: Array) -> None:
    """Fill the integral image of the cells that have a pixel of `least` (1 or more) or more."""
    (height, width), columns = image.shape, integral.shape[1] - 1
    highest, halved = np.empty(columns << shift, np.uint8), np.empty(columns << shift, np.uint8)
    sums, level = np.zeros(columns + 1, np.int32), np.uint8(least)
    for row in range(len(integral)):
        band, peak = image[max(row - 1, 0) << shift : row << shift].reshape(-1), np.uint8(0)
        for x in range(len(band)):
            peak = max(peak, band[x])
        if peak >= level:
            highest[:] = 0
            for y in range(row - 1 << shift, min(row << shift, height)):
                line = image[y]
                for x in range(width):
                    highest[x] = max(highest[x], line[x])
            for step in range(shift - 1, -1, -1):
                for x in range(columns << step):
                    halved[x] = max(highest[2 * x], highest[2 * x + 1])
                for x in range(columns << step):
                    highest[x] = halved[x]
            marked = np.int32(0)
            for x in range(columns):
                marked = np.int32(marked + (highest[x] >= level))
                sums[x + 1] += marked
        for x in range(columns + 1):
            integral[row, x] = sums[x]
