"""Things in the room as lines in world metres: each is (N, 3) points."""

from itertools import product

import numpy as np

from fg_core.arrays import Array
from fg_core.grid import Grid, Point
from fg_core.zone import Zone


def box_edges(low: Point | Array, high: Point | Array) -> Array:
    """(12, 2, 3) ends of the edges of an axis-aligned box."""
    corners = np.array(list(product(*zip(low, high, strict=True))), float)
    return corners[[(a, a | bit) for bit in (1, 2, 4) for a in range(8) if not a & bit]]


def grid_step(grid: Grid) -> float:
    """A round distance that rules the floor into some 4 to 10 squares a side."""
    target = (grid.end - grid.origin)[:2].max() / 10
    decade = 10.0 ** np.floor(np.log10(target))
    return float(next(step * decade for step in (1, 2, 5, 10) if step * decade >= target))


def floor_marks(grid: Grid, axis: int) -> Array:
    """The multiples of `grid_step` within the grid along x or y."""
    step = grid_step(grid)
    first, last = np.ceil(grid.origin[axis] / step - 1e-6), np.floor(grid.end[axis] / step + 1e-6)
    return np.arange(first, last + 1) * step


def floor_lines(grid: Grid) -> Array:
    """(N, 2, 3) ends of the lines that rule the floor."""
    (x0, y0, z), (x1, y1, _) = grid.origin, grid.end
    along_y = [[(x, y0, z), (x, y1, z)] for x in floor_marks(grid, 0)]
    return np.array(along_y + [[(x0, y, z), (x1, y, z)] for y in floor_marks(grid, 1)])


def footprint(low: Point | Array, high: Point | Array, z: float) -> Array:
    """The closed outline of a box from above."""
    (x0, y0), (x1, y1) = low[:2], high[:2]
    return np.array([(x0, y0, z), (x1, y0, z), (x1, y1, z), (x0, y1, z), (x0, y0, z)])


def zone_outline(zone: Zone, z: float) -> Array:
    """The closed outline of a zone from above."""
    if zone.min and zone.max:
        return footprint(zone.min, zone.max, z)
    corners = zone.polygon or ()
    return np.array([(x, y, z) for x, y in (*corners, corners[0])])


def subdivided(segments: Array, points: int = 64) -> Array:
    """(N, 2, 3) ends as (N, points, 3), so that a lens can bend the lines."""
    return np.linspace(segments[:, 0], segments[:, 1], points, axis=1)
