"""The planes in which one model works on a frame. They are too large to allocate each time."""

import numpy as np

from fg_core.arrays import Array
from fg_planar.adaptive import residuals, smoothing
from fg_planar.adaptive.tiles import TILE, clear, strips_of


class Workspace:
    """Planes for residuals and for the smoother's field.

    Kernels fill some tiles, read a little beyond them, and expect zeros there. So each request
    zeroes the tiles that the last one used and this one will not.
    """

    def __init__(self, shape: tuple[int, int]) -> None:
        """`shape` is that of a plane."""
        planes = np.zeros((residuals.PLANES + smoothing.PLANES, *shape), np.float32)
        self._residual, self._field = planes[: residuals.PLANES], planes[residuals.PLANES :]
        self._none = np.zeros((shape[0] // TILE, shape[1] // TILE), np.uint8)
        self._residual_tiles = self._field_tiles = self._none

    def for_tiles(self, tiles: Array) -> tuple[Array, Array]:
        """The residual and the field, zero outside these 0/1 tiles, which the caller must fill."""
        left = strips_of(self._field_tiles & ~tiles)
        clear(self._field[: smoothing.OWN], left)
        if self._residual_tiles is not self._field_tiles:
            left = strips_of(self._residual_tiles & ~tiles)
        clear(self._residual, left)
        self._residual_tiles = self._field_tiles = tiles
        return self._residual, self._field

    def whole_residual(self) -> Array:
        """The residual, for a caller that fills all of it."""
        self._residual_tiles = self._none + 1
        return self._residual

    def zero_residual(self) -> Array:
        """The residual, all zero, for a caller that only reads it."""
        clear(self._residual, strips_of(self._residual_tiles))
        self._residual_tiles = self._none
        return self._residual
