"""One camera's silhouette of one instant, and the volume drawn into it."""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import Evidence
from fg_core.jit import kernel, plain
from fg_volumetric.projection import NO_ENDS
from fg_volumetric.sight import Sight

FOREGROUND = 128


class View:
    """Working state for one camera in one step."""

    integral: Array
    """Of the cells that hold a vote."""

    def __init__(self, index: int, sight: Sight, evidence: Evidence, ends: Array) -> None:
        self.index, self.sight, self.evidence = index, sight, evidence
        self.probability = plain(evidence.probability)
        self.mean = np.zeros(sight.cells, np.uint8)
        """Each cell's mean probability, rounded up: 0 only if every pixel is 0."""
        self.total, self._graded = _cell_means(self.probability, sight.shift, self.mean)
        """`total` is the sum of `mean`."""
        self.covered = np.zeros(sight.cells, np.uint8)
        """255 on cells that a voxel has been drawn into."""
        self.cells = np.empty(0, np.intp)
        """The flat numbers of those cells."""
        self.ends = ends
        """(cells, 2) the keys of each cell's nearest and farthest voxel; see `projection`."""
        self.flat = np.zeros(sight.cells, np.uint8)
        """255 on cells that show a patch on the floor or a wall."""
        self.excused: Image = np.zeros(sight.cells, np.uint8)
        """255 on cells where the other cameras agree on shape that this one misses."""
        self.spots = np.empty((0, 3), np.int32)
        """Each drawn voxel's cell x, y and depth."""

    def count_votes_from(self, least: int) -> None:
        """Make `integral`, without the cells that have nothing as high: shadows cost no work."""
        shift, mean = self.sight.shift, self.mean
        votes = _votes(self.probability, shift, mean, least) if self._graded else mean
        self.integral = cv2.integral(votes)

    def draw(self, codes: Array, numbers: Array) -> None:
        """Draw more voxels, with their footprints."""
        spots = self.sight.draw(codes, numbers, self.covered, self.ends)
        self.spots = np.concatenate([self.spots, spots]) if len(self.spots) else spots
        self.cells = _marked(self.covered.ravel())

    def erase(self) -> None:
        """Leave `ends` clean for the next view."""
        _erase(self.cells, self.ends)


def enlarge(cells: Image, sight: Sight) -> Image:
    """An image of cells as an image of pixels."""
    image = np.empty(sight.size[::-1], np.uint8)
    _enlarge(cells, sight.shift, image)
    return image


@kernel
def _marked(marks: Image) -> Array:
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
def _erase(cells: Array, ends: Array) -> None:
    for cell in cells:
        ends[cell, 0], ends[cell, 1] = NO_ENDS


@kernel
def _cell_means(image: Image, shift: int, mean: Image) -> tuple[int, bool]:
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
def _votes(image: Image, shift: int, mean: Image, least: int) -> Image:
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
