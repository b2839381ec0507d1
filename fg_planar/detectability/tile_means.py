"""Images reduced to one value for each tile, and pooled over neighbouring tiles."""

import math

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import inline, kernel, plain
from fg_planar.detectability.tuning import TUNING
from fg_planar.lanes import LANES, load, spread, store
from fg_planar.pooling import pool

Grid = tuple[int, int]
"""Rows and columns of tiles. They divide the image evenly, so their sizes differ by a pixel."""
_NEIGHBOURS, _HOLE = (np.ones((side, side), np.uint8) for side in (3, TUNING.cover_hole_tiles))


def grid_of(height: int, width: int) -> Grid:
    """The tiles for an image of this size."""
    side = max(TUNING.tile_px, math.sqrt(height * width / TUNING.most_tiles))
    return max(1, round(height / side)), max(1, round(width / side))


def tile_means(image: Image, grid: Grid, shift: tuple[float, float] = (0, 0)) -> Array:
    """(rows, columns, C) float32 means of every other row of a C-ordered (H, W, C) image.

    `shift` is the x and y, in pixels, by which a shaking camera has moved the picture.
    """
    return _average(image, grid, round(shift[0]), round(shift[1]))


def tile_shares(
    image: Image, grid: Grid, shift: tuple[float, float] = (0, 0), level: int | None = None
) -> Array:
    """(rows, columns) float32 share, 0 to 1, of the pixels in every other row that have this
    `level` or, by default, 128 and up."""
    low, high = (128, 255) if level is None else (level, level)
    return _count(plain(image), grid, round(shift[0]), round(shift[1]), low, high)


def equal_to(image: Image, level: int) -> Image:
    """(H, W) 255 where an image has this level."""
    return cv2.inRange(image, (level,), (level,))


def tile_pixels(tiles: Array, size: tuple[int, ...]) -> Image:
    """An (H, W) 0/255 mask of the true tiles."""
    mask = tiles.view(np.uint8) * np.uint8(255)
    return cv2.resize(mask, (size[1], size[0]), interpolation=cv2.INTER_NEAREST)


def grown(tiles: Array) -> Array:
    """The true tiles and their eight neighbours."""
    return cv2.dilate(tiles.view(np.uint8), _NEIGHBOURS).view(bool)


def closed(tiles: Array) -> Array:
    """The true tiles and the holes between them, where a cover has the room's own colour."""
    # Without a margin, the gap between a region and the image's edge would count as a hole.
    margin = TUNING.cover_hole_tiles
    padded = cv2.copyMakeBorder(
        tiles.view(np.uint8), margin, margin, margin, margin, cv2.BORDER_CONSTANT
    )
    return cv2.morphologyEx(padded, cv2.MORPH_CLOSE, _HOLE)[margin:-margin, margin:-margin] > 0


def pooled(weighted: Array) -> Array:
    """Weighted means over each tile's neighbourhood, which widens where the weights are scarce.

    `weighted` is (rows, columns, 1 + N) float32 with N ≤ 3: a weight, then values times that
    weight. The result is (rows, columns, N), and 1 if there are no weights at all.
    """
    return _divided(pool(weighted, TUNING.far_weight), cv2.mean(weighted))


@kernel
def _divided(sums: Array, overall: tuple[float, float, float, float]) -> Array:
    """Pooled sums over their weights, both with a little of the `overall` mean."""
    rows, columns, count = sums.shape
    means = np.empty((rows, columns, count - 1), np.float32)
    least_weight = np.float32(TUNING.overall_weight * overall[0] + 1e-7)
    for value in range(count - 1):
        least = np.float32(TUNING.overall_weight * overall[value + 1] + 1e-7)
        for row in range(rows):
            for column in range(columns):
                weight = sums[row, column, 0] + least_weight
                means[row, column, value] = (sums[row, column, value + 1] + least) / weight
    return means


@inline
def _column_edges(columns: int, width: int, dx: int) -> Array:
    """(columns, 2) each tile's first and end pixel, moved by `dx` but never empty or outside."""
    edges = np.empty((columns, 2), np.int64)
    for column in range(columns):
        left = min(max(column * width // columns + dx, 0), width - 1)
        edges[column, 0] = left
        edges[column, 1] = min(max((column + 1) * width // columns + dx, left + 1), width)
    return edges


@inline
def _average_row(
    sums: Array, lines: int, edges: Array, channels: int, row: int, out: Array
) -> None:
    """From the `sums` over the `lines` of a row of tiles to their means, in the flat `out`.

    The first lanes hold a tile's channels. What the others hold is overwritten by the next tile.
    """
    for column in range(len(edges)):
        left, right, summed = edges[column, 0], edges[column, 1], spread(0)
        for x in range(left, right):
            summed += load(sums, x * channels)
        store(out, (row * len(edges) + column) * channels, summed / (lines * (right - left)))


@kernel
def _average(image: Array, grid: Grid, dx: int, dy: int) -> Array:
    (rows, columns), (height, width, channels) = grid, image.shape
    length, count, pixels = width * channels, rows * columns * channels, image.ravel()
    sums, means = np.zeros(length + LANES, np.uint16), np.empty(count + LANES, np.float32)
    edges = _column_edges(columns, width, dx)
    for row in range(rows):
        top, bottom = row * height // rows, (row + 1) * height // rows
        sums[:] = 0
        for y in range(top, bottom, 2):
            first = np.uint64(min(max(y + dy, 0), height - 1) * length)
            for x in range(np.uint64(length)):
                sums[x] += pixels[first + x]
        _average_row(sums, (bottom - top + 1) // 2, edges, channels, row, means)
    return means[:count].reshape(rows, columns, channels)


@kernel
def _count(image: Array, grid: Grid, dx: int, dy: int, low: int, high: int) -> Array:
    (rows, columns), (height, width), pixels = grid, image.shape, image.ravel()
    counts, shares = np.zeros(width + LANES, np.uint8), np.zeros(rows * columns + LANES, np.float32)
    edges, lowest, span = _column_edges(columns, width, dx), np.uint8(low), np.uint8(high - low)
    for row in range(rows):
        top, bottom = row * height // rows, (row + 1) * height // rows
        counts[:], found = 0, np.uint8(0)
        for y in range(top, bottom, 2):
            first = np.uint64(min(max(y + dy, 0), height - 1) * width)
            for x in range(np.uint64(width)):
                counts[x] += np.uint8(pixels[first + x] - lowest) <= span
                found = np.uint8(found | counts[x])
        if found:
            _average_row(counts, (bottom - top + 1) // 2, edges, 1, row, shares)
    return shares[: rows * columns].reshape(rows, columns)
