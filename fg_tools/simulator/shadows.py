"""Soft shadows. Each body casts one for each lamp, which falls on floor, walls and furniture."""

import math
from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_tools.simulator.raycast import CAPSULE, TILE, Vector

_CELLS = 128
_CELL_M = 0.02
_LAMPS = ((0.2, 0.25, 0.7), (0.85, 0.7, 0.45))
"""Place as a share of the room's width and depth, and share of a full shadow."""


class Shadow(NamedTuple):
    """A point p is looked up on the floor at p.xy + p.z × slope."""

    slope: tuple[float, float]
    corner: tuple[float, float]
    extent: tuple[float, float, float, float]
    """x and y of the low, then of the high corner of what is not zero."""
    cells: Array
    """(2, n, n): the share of the light that is taken, and the height of what takes it."""


def cast(solids: Array, position: Vector, room_m: Vector, strength: float) -> list[Shadow]:
    """The shadows of one body."""
    shadows = []
    for u, v, share in _LAMPS:
        away = np.subtract(position[:2], (u * room_m[0], v * room_m[1]))
        slope = away / math.hypot(*away, 2.8)
        x, y = position[:2] + 0.9 * slope - _CELLS * _CELL_M / 2
        cells = np.zeros((2, _CELLS, _CELLS), np.float32)
        extent = _project(solids, (slope[0], slope[1]), (x, y), strength * share, cells)
        shadows.append(Shadow((slope[0], slope[1]), (x, y), extent, cells))
    return shadows


@kernel
def _project(
    solids: Array,
    slope: tuple[float, float],
    corner: tuple[float, float],
    strength: float,
    cells: Array,
) -> tuple[float, float, float, float]:
    x_low, y_low, x_high, y_high = 1e9, 1e9, -1e9, -1e9
    for n in range(len(solids)):
        ax, ay, az, bx, by, bz, radius = solids[n, :7]
        if solids[n, 11] != CAPSULE:
            radius, bx, by, az, bz = (bx + by) / 2, ax, ay, az - bz, az + bz
        ax, ay = ax + az * slope[0], ay + az * slope[1]
        bx, by = bx + bz * slope[0], by + bz * slope[1]
        reach = radius + 0.03 + 0.06 * max(az, bz)
        x0, x1 = min(ax, bx) - reach, max(ax, bx) + reach
        y0, y1 = min(ay, by) - reach, max(ay, by) + reach
        x_low, y_low, x_high, y_high = (
            min(x_low, x0), min(y_low, y0), max(x_high, x1), max(y_high, y1)
        )  # fmt: skip
        length2 = (bx - ax) ** 2 + (by - ay) ** 2 + 1e-12
        for i in range(max(int((x0 - corner[0]) / _CELL_M), 0), _CELLS):
            x = corner[0] + i * _CELL_M
            if x > x1:
                break
            for j in range(max(int((y0 - corner[1]) / _CELL_M), 0), _CELLS):
                y = corner[1] + j * _CELL_M
                if y > y1:
                    break
                s = min(max(((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / length2, 0.0), 1.0)
                gap = math.sqrt((x - ax - s * (bx - ax)) ** 2 + (y - ay - s * (by - ay)) ** 2)
                z = az + s * (bz - az)
                cover = min(0.5 + (radius - gap) / (0.06 + 0.12 * z), 1.0)
                if cover > 0:
                    cells[0, i, j] = max(cells[0, i, j], strength * cover**2 * (3 - 2 * cover))
                    cells[1, i, j] = max(cells[1, i, j], z + radius)
    return x_low, y_low, x_high, y_high


@kernel
def darken(
    slope: tuple[float, float],
    corner: tuple[float, float],
    extent: tuple[float, float, float, float],
    cells: Array,
    points: Array,
    tile_bounds: Array,
    image: Array,
) -> None:
    """Draw one shadow. `points` (H, W, 3) is what each pixel sees, within (h, w, 2, 3) bounds."""
    height, width = image.shape[:2]
    for row in range(tile_bounds.shape[0]):
        for column in range(tile_bounds.shape[1]):
            apart = False
            for k in range(2):
                from_low = tile_bounds[row, column, 0, 2] * slope[k]
                from_high = tile_bounds[row, column, 1, 2] * slope[k]
                apart |= tile_bounds[row, column, 0, k] + min(from_low, from_high) > extent[2 + k]
                apart |= tile_bounds[row, column, 1, k] + max(from_low, from_high) < extent[k]
            if apart:
                continue
            for y in range(row * TILE, min((row + 1) * TILE, height)):
                for x in range(column * TILE, min((column + 1) * TILE, width)):
                    z = points[y, x, 2]
                    u = (points[y, x, 0] + z * slope[0] - corner[0]) / _CELL_M
                    v = (points[y, x, 1] + z * slope[1] - corner[1]) / _CELL_M
                    if not (0 <= u < _CELLS - 1 and 0 <= v < _CELLS - 1):
                        continue
                    i, j = int(u), int(v)
                    if cells[1, i, j] <= z + 1e-3:
                        continue
                    u, v = u - i, v - j
                    taken = (1 - u) * ((1 - v) * cells[0, i, j] + v * cells[0, i, j + 1])
                    taken += u * ((1 - v) * cells[0, i + 1, j] + v * cells[0, i + 1, j + 1])
                    for channel in range(3):
                        # The light that fills a shadow is a little bluer than the lamps.
                        kept = 1 - taken * (0.94 + 0.04 * channel)
                        image[y, x, channel] = image[y, x, channel] * kept + 0.5
