"""How the adaptive model lays out its images: planes of 8 × 8 tiles, inside a margin of one tile.

Kernels index a plane as if it were flat, and work on strips: the eight pixels of one row of a
tile. The margin lets them read a pixel's neighbours without a test for the image's edge.
"""

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_planar.lanes import LANES

TILE = LANES
CORNER, ABOVE, LEFT = range(3)
"""Columns of a list of tiles: the flat index of a tile's first pixel in a plane, and the places in
the list of two neighbours. A neighbour that is not listed has the place after the last."""


def plane_shape(height: int, width: int) -> tuple[int, int]:
    """The shape of a plane that holds an image, margin included."""
    return (-(-height // TILE) + 2) * TILE, (-(-width // TILE) + 2) * TILE


def to_planes(image: Image) -> Array:
    """(3, rows, columns) uint8 from (H, W, 1 or 3), with the image's edge repeated outwards."""
    height, width, channels = image.shape
    planes = np.empty((3, *plane_shape(height, width)), np.uint8)
    _split(image.reshape(height, -1), channels, planes)
    return planes


def inside(plane: Array, size: tuple[int, ...]) -> Array:
    """The view of a plane, or of a stack of them, that holds the image."""
    return plane[..., TILE : TILE + size[0], TILE : TILE + size[1]]


@kernel
def _split(image: Array, channels: int, planes: Array) -> None:
    height, width = image.shape[0], image.shape[1] // channels
    for y in range(planes.shape[1]):
        row = image[min(max(y - TILE, 0), height - 1)]
        blue, green, red = planes[0, y, TILE:], planes[1, y, TILE:], planes[2, y, TILE:]
        if channels == 3:
            for x in range(width):
                blue[x], green[x], red[x] = row[3 * x], row[3 * x + 1], row[3 * x + 2]
        else:
            for x in range(width):
                blue[x] = green[x] = red[x] = row[x]
        for channel in range(3):
            first, last = planes[channel, y, TILE], planes[channel, y, TILE + width - 1]
            for x in range(TILE):
                planes[channel, y, x] = first
            for x in range(TILE + width, planes.shape[2]):
                planes[channel, y, x] = last


@kernel
def with_neighbours(changed: Array) -> tuple[Array, Array]:
    """1 for the `changed` tiles and their four neighbours, but not in the margin; and their list.

    The list is (N, 3) in raster order. See `CORNER`.
    """
    rows, columns = changed.shape
    tiles, count = np.zeros_like(changed), 0
    for row in range(1, rows - 1):
        above, here, below, found = changed[row - 1], changed[row], changed[row + 1], tiles[row]
        for left in range(columns - 2):
            beside = here[left] | here[left + 2] | above[left + 1] | below[left + 1]
            found[left + 1] = here[left + 1] | beside
            count += found[left + 1]
    listed, places, place = np.empty((count, 3), np.int64), np.empty(columns, np.int64), 0
    for row in range(1, rows - 1):
        for column in range(1, columns - 1):
            if tiles[row, column]:
                listed[place, CORNER] = (row * TILE * columns + column) * TILE
                listed[place, ABOVE] = places[column] if tiles[row - 1, column] else count
                listed[place, LEFT] = place - 1 if tiles[row, column - 1] else count
                places[column] = place
                place += 1
    return tiles, listed


def square(side: int) -> Array:
    """A structuring element for dilation."""
    return np.ones((side, side), np.uint8)


def pixels_of(tiles: Array) -> Array:
    """A plane that is 255 on the non-zero tiles."""
    return ((tiles != 0) * np.uint8(255)).repeat(TILE, axis=0).repeat(TILE, axis=1)


def tiles_of(mask: Image) -> Array:
    """1 for the tiles that hold a non-zero pixel of an (H, W) mask."""
    rows, columns = plane_shape(*mask.shape)
    plane = np.zeros((rows, columns), bool)
    inside(plane, mask.shape)[:] = mask
    return np.array(plane.reshape(rows // TILE, TILE, -1, TILE).any(axis=(1, 3)), np.uint8)
