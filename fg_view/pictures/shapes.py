"""Boxes, zones, lines and the floor's grid as points to join, in world metres."""

from itertools import product

import numpy as np

from fg_core.arrays import Array
from fg_core.grid import Grid, Point
from fg_core.zone import Line, Zone


def box_edges(low: Point | Array, high: Point | Array) -> Array:
    """(12, 2, 3) ends of the edges of an axis-aligned box."""
    corners = np.array(list(product(*zip(low, high, strict=True))), float)
    return corners[[(a, a | bit) for bit in (1, 2, 4) for a in range(8) if not a & bit]]


def grid_step(grid: Grid) -> float:
    """A round distance that divides the floor into some 4 to 10 squares a side."""
    return round_step((grid.end - grid.origin)[:2].max() / 10)


def round_step(target: float) -> float:
    """The smallest of 1, 2, 5, 10, 20 and so on, or of their tenths, that reaches `target`."""
    decade = 10.0 ** np.floor(np.log10(target))
    return float(next(step * decade for step in (1, 2, 5, 10) if step * decade >= target))


def floor_marks(grid: Grid, axis: int) -> Array:
    """The multiples of `grid_step` within the grid along x or y."""
    step = grid_step(grid)
    first, last = np.ceil(grid.origin[axis] / step - 1e-6), np.floor(grid.end[axis] / step + 1e-6)
    return np.arange(first, last + 1) * step


def floor_lines(grid: Grid) -> Array:
    """(N, 2, 3) ends of the floor's grid lines."""
    (x0, y0, z), (x1, y1, _) = grid.origin, grid.end
    along_y = [[(x, y0, z), (x, y1, z)] for x in floor_marks(grid, 0)]
    return np.array(along_y + [[(x0, y, z), (x1, y, z)] for y in floor_marks(grid, 1)])


def footprint(low: Point | Array, high: Point | Array, z: float) -> Array:
    """(5, 3) the closed outline of a box at height `z`."""
    (x0, y0), (x1, y1) = low[:2], high[:2]
    return np.array([(x0, y0, z), (x1, y0, z), (x1, y1, z), (x0, y1, z), (x0, y0, z)])


def zone_outline(zone: Zone, z: float) -> Array:
    """(N + 1, 3) the closed outline of a zone at height `z`."""
    return np.array([(x, y, z) for x, y in (*zone.corners, zone.corners[0])])


def line_ends(line: Line, z: float) -> Array:
    """(2, 3) the start and the end of a line."""
    return np.array([(*line.start, z), (*line.to, z)])


def left_of(line: Line) -> Array:
    """(3,) the level unit vector that points to a line's left."""
    dx, dy = np.subtract(line.to, line.start)
    return np.array([-dy, dx, 0]) / np.hypot(dx, dy)


def subdivided(segments: Array, points: int = 64) -> Array:
    """(N, 2, 3) ends as (N, points, 3), so that a lens can bend the lines."""
    return np.linspace(segments[:, 0], segments[:, 1], points, axis=1)
