"""How the adaptive model lays out its images: planes of 8 × 8 tiles, inside a margin of one tile.

Kernels index a plane as if it were flat, and work on strips: the eight pixels of one row of a
tile. The margin lets them read a pixel's neighbours without a test for the image's edge.
"""

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_planar.adaptive.lanes import LANES, store

TILE = LANES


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
def strips_of(tiles: Array) -> Array:
    """(N, 2) for the strips of the non-zero tiles, in raster order: flat index in a plane, and
    flat index of the tile. Tiles of the margin are left out."""
    rows, columns = tiles.shape
    strips = np.empty((rows * columns * TILE, 2), np.int32)
    chosen = np.empty(columns, np.int32)
    count = 0
    for row in range(1, rows - 1):
        found = 0
        for column in range(1, columns - 1):
            chosen[found] = column
            found += tiles[row, column] != 0
        for y in range(row * TILE, (row + 1) * TILE):
            for index in range(found):
                strips[count, 0] = (y * columns + chosen[index]) * TILE
                strips[count, 1] = row * columns + chosen[index]
                count += 1
    return strips[:count]


@kernel
def clear(planes: Array, strips: Array) -> None:
    """Zero the strips of every float32 plane."""
    size = planes.shape[1] * planes.shape[2]
    for plane in range(len(planes)):
        for index in range(len(strips)):
            store(planes, strips[index, 0] + plane * size, 0)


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
