"""Images reduced to one value for each tile, and pooled over neighbouring tiles."""

import math

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel, plain
from fg_planar.detectability.tuning import TUNING

Grid = tuple[int, int]
"""Rows and columns of tiles. They divide the image evenly, so their sizes differ by a pixel."""


def grid_of(height: int, width: int) -> Grid:
    """The tiles for an image of this size."""
    side = max(TUNING.tile_px, math.sqrt(height * width / TUNING.most_tiles))
    return max(1, round(height / side)), max(1, round(width / side))


def tile_means(image: Image, grid: Grid, shift: tuple[float, float] = (0, 0)) -> Array:
    """(rows, columns, C) float32 means of every other row of a C-ordered (H, W, C) image.

    `shift` is the x and y, in pixels, by which a shaking camera has moved the picture.
    """
    means = np.empty((*grid, image.shape[2]), np.float32)
    _average(image.reshape(len(image), -1), round(shift[0]), round(shift[1]), means)
    return means


def tile_shares(mask: Image, grid: Grid, shift: tuple[float, float] = (0, 0)) -> Array:
    """(rows, columns) float32 share, 0 to 1, of the pixels from 128 up, in every other row."""
    shares = np.zeros(grid, np.float32)
    _count(plain(mask), round(shift[0]), round(shift[1]), shares)
    return shares


def equal_to(image: Image, level: int) -> Image:
    """(H, W) 255 where an image has this level."""
    return cv2.inRange(image, (level,), (level,))


def tile_pixels(tiles: Array, size: tuple[int, ...]) -> Image:
    """An (H, W) 0/255 mask of the true tiles."""
    mask = tiles.view(np.uint8) * np.uint8(255)
    return cv2.resize(mask, (size[1], size[0]), interpolation=cv2.INTER_NEAREST)


def grown(tiles: Array) -> Array:
    """The true tiles and their eight neighbours."""
    return cv2.dilate(tiles.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)


def closed(tiles: Array) -> Array:
    """The true tiles and the holes between them, where a cover has the room's own colour."""
    square = np.ones((TUNING.cover_hole_tiles,) * 2, np.uint8)
    # Without a margin, the gap between a region and the image's edge would count as a hole.
    margin = TUNING.cover_hole_tiles
    padded = np.pad(tiles.view(np.uint8), margin)
    return cv2.morphologyEx(padded, cv2.MORPH_CLOSE, square)[margin:-margin, margin:-margin] > 0


def pooled(weighted: Array) -> Array:
    """Weighted means over each tile's neighbourhood, which widens where the weights are scarce.

    `weighted` is (rows, columns, 1 + N) float32 with N ≤ 3: a weight, then values times that
    weight. The result is (rows, columns, N), and 1 if there are no weights at all.
    """
    near_box, far_box = (TUNING.near_tiles,) * 2, (TUNING.far_tiles,) * 2
    near = cv2.blur(cv2.blur(weighted, near_box), near_box)
    sums = cv2.scaleAdd(cv2.blur(cv2.blur(near, far_box), far_box), TUNING.far_weight, near)
    sums = cv2.add(sums, tuple(TUNING.overall_weight * x + 1e-7 for x in cv2.mean(weighted)))
    return sums[..., 1:] / sums[..., :1]


@kernel
def _column_edges(columns: int, width: int, dx: int) -> Array:
    """(columns, 2) each tile's first and end pixel, moved by `dx` but never empty or outside."""
    edges = np.empty((columns, 2), np.uint64)
    for column in range(columns):
        left = min(max(column * width // columns + dx, 0), width - 1)
        edges[column, 0] = left
        edges[column, 1] = min(max((column + 1) * width // columns + dx, left + 1), width)
    return edges


@kernel
def _average(image: Array, dx: int, dy: int, means: Array) -> None:
    rows, columns, channels = means.shape
    height, width = image.shape[0], image.shape[1] // channels
    sums = np.empty(image.shape[1], np.uint16)
    pixels = sums.reshape(-1, channels)
    edges = _column_edges(columns, width, dx)
    for row in range(rows):
        top, bottom = row * height // rows, (row + 1) * height // rows
        sums[:] = 0
        for y in range(top, bottom, 2):
            line = image[min(max(y + dy, 0), height - 1)]
            for x in range(len(sums)):
                sums[x] += line[x]
        lines = (bottom - top + 1) // 2
        for column in range(columns):
            left, right = edges[column, 0], edges[column, 1]
            share = np.float32(1) / np.float32(lines * (right - left))
            if channels == 1:
                grey = 0
                for x in range(left, right):
                    grey += sums[x]
                means[row, column, 0] = grey * share
            else:
                blue = green = red = 0
                for x in range(left, right):
                    blue += pixels[x, 0]
                    green += pixels[x, 1]
                    red += pixels[x, 2]
                means[row, column, 0] = blue * share
                means[row, column, 1] = green * share
                means[row, column, 2] = red * share


@kernel
def _count(mask: Array, dx: int, dy: int, shares: Array) -> None:
    (rows, columns), (height, width) = shares.shape, mask.shape
    counts, edges = np.empty(width, np.uint16), _column_edges(columns, width, dx)
    for row in range(rows):
        top, bottom = row * height // rows, (row + 1) * height // rows
        counts[:], found = 0, np.uint8(0)
        for y in range(top, bottom, 2):
            line = mask[min(max(y + dy, 0), height - 1)]
            for x in range(width):
                counts[x] += line[x] >> 7
                found |= line[x]
        for column in range(columns if found > 127 else 0):
            left, right = edges[column, 0], edges[column, 1]
            count = 0
            for x in range(left, right):
                count += counts[x]
            shares[row, column] = count / ((bottom - top + 1) // 2 * (right - left))
