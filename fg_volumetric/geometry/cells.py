"""Images of cells. A cell is a square of 2^shift pixels, about as large as a voxel appears."""

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_volumetric.geometry.projector import VoxelProjector


def enlarge(cells: Image, projector: VoxelProjector) -> Image:
    """An image of cells as an image of pixels."""
    image = np.empty(projector.size[::-1], np.uint8)
    _enlarge(cells, projector.shift, image)
    return image


@kernel
def marked_cells(marks: Image) -> Array:
    """As `np.flatnonzero`, but it passes over eight zeros at a time."""
    found, count = np.empty(len(marks) + 1, np.intp), 0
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
def cells_reaching(image: Image, shift: int, mean: Image, least: int) -> Image:
    """Non-zero on the cells that have a pixel of `least` or more."""
    votes, (height, width) = mean.copy(), image.shape
    for row in range(mean.shape[0]):
        unsure = False
        for column in range(mean.shape[1]):
            unsure |= (mean[row, column] != 0) & (mean[row, column] <= np.uint8(least))
        for column in range(mean.shape[1] if unsure else 0):
            if 0 < mean[row, column] <= least:
                highest = np.uint8(0)
                for y in range(row << shift, min(row + 1 << shift, height)):
                    for x in range(column << shift, min(column + 1 << shift, width)):
                        highest = max(highest, image[np.uint32(y), np.uint32(x)])
                votes[row, column] = highest >= least
    return votes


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
