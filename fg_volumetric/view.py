"""One camera's silhouette of one instant, and the volume drawn into it."""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import Evidence
from fg_core.jit import kernel, plain
from fg_volumetric.sight import Sight

X0, Y0, X1, Y1, X, Y, DEPTH = range(7)
"""The columns of `View.spots`."""
NEAREST, FARTHEST = 0, 1
VOXEL_BITS = 32
VOXEL_MASK = (1 << VOXEL_BITS) - 1
FOREGROUND = 128


class View:
    """Working state for one camera in one step."""

    def __init__(self, index: int, sight: Sight, evidence: Evidence, ends: Array) -> None:
        self.index, self.sight, self.evidence = index, sight, evidence
        self.probability = plain(evidence.probability)
        self.mean = np.empty(sight.cells, np.uint8)
        """Each cell's mean probability, rounded up: 0 only if every pixel is 0."""
        _cell_means(self.probability, sight.shift, self.mean)
        self.integral = cv2.integral(self.mean)
        self.covered = np.zeros(sight.cells, np.uint8)
        """255 on cells that a voxel has been drawn into."""
        self.ends = ends
        """(rows, columns, 2) on covered cells, the nearest and the farthest voxel, each as
        depth << VOXEL_BITS | its number in the order of drawing."""
        self.flat = np.zeros(sight.cells, np.uint8)
        """255 on cells that show a patch on the floor or a wall."""
        self.excused: Image | None = None
        """255 on cells where the other cameras agree on shape that this one misses."""
        self.spots = np.empty((0, 7), np.int32)
        """Where each drawn voxel falls."""

    def draw(self, codes: Array) -> None:
        """Draw more voxels, with their footprints."""
        spots = self.sight.locate(codes)
        _draw(spots, len(self.spots), self.covered, self.ends)
        self.spots = np.concatenate([self.spots, spots]) if len(self.spots) else spots


def paint(sight: Sight, codes: Array, values: Array, cells: Image) -> None:
    """Raise each cell to the highest of the `values` of the voxels that cover it (§6.5)."""
    _paint(sight.locate(codes), values, cells)


def enlarge(cells: Image, sight: Sight) -> Image:
    """An image of cells as an image of pixels."""
    image = np.empty(sight.size[::-1], np.uint8)
    _enlarge(cells, sight.shift, image)
    return image


@kernel
def _cell_means(image: Image, shift: int, mean: Image) -> None:
    height, width = image.shape
    side = 1 << shift
    columns = np.empty(mean.shape[1] << shift, np.uint16)
    for row in range(mean.shape[0]):
        columns[:] = 0
        # The last row of pixels is repeated to fill a cell, and so is the last column.
        for y in range(row << shift, row + 1 << shift):
            line = image[min(y, height - 1)]
            for x in range(width):
                columns[x] += line[x]
        columns[width:] = columns[width - 1]
        count = len(columns)
        for _ in range(shift):
            count >>= 1
            _halve(columns, count)
        for x in range(count):
            mean[row, x] = columns[x] + side * side - 1 >> 2 * shift


@kernel
def _halve(sums: Array, count: int) -> None:
    pairs = sums.view(np.uint32)
    for x in range(count):
        sums[x] = (pairs[x] & 0xFFFF) + (pairs[x] >> 16)


@kernel
def _draw(spots: Array, first: int, covered: Image, ends: Array) -> None:
    for n in range(len(spots)):
        if not spots[n, DEPTH]:
            continue
        key = np.int64(spots[n, DEPTH]) << VOXEL_BITS | first + n
        for y in range(np.uint32(spots[n, Y0]), np.uint32(spots[n, Y1] + 1)):
            for x in range(np.uint32(spots[n, X0]), np.uint32(spots[n, X1] + 1)):
                fresh = not covered[y, x]
                ends[y, x, NEAREST] = key if fresh else min(key, ends[y, x, NEAREST])
                ends[y, x, FARTHEST] = key if fresh else max(key, ends[y, x, FARTHEST])
                covered[y, x] = 255


@kernel
def _paint(spots: Array, values: Array, cells: Image) -> None:
    for n in range(len(spots)):
        if spots[n, DEPTH]:
            for y in range(spots[n, Y0], spots[n, Y1] + 1):
                for x in range(spots[n, X0], spots[n, X1] + 1):
                    cells[y, x] = max(cells[y, x], values[n])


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
