"""Standing bodies, which fusion fits to the silhouettes and the tracker follows."""

import numpy as np

from fg_core.arrays import Array
from fg_core.grid import Grid

MAX_BODIES = 250
"""Bounds the time of one set. Further people are ordinary parts of the hull."""

COLOUR_BANDS = 6
"""A body's colours are means over this many equal bands of its height, from the feet up."""

STANDING_BODY = np.dtype(
    [
        ("position", "f4", 2),  # x and y of its axis, in world metres
        ("stature_m", "f4"),
        # The foreground that only it explains, less the background that it covers and the price of
        # a body. A person in full view of one camera, 6 m away, adds about 1.
        ("support", "f4"),
        ("colours", "f4", (COLOUR_BANDS, 3)),  # BGR from 0 to 255, without the cameras' casts
        ("colour_views", "f4", COLOUR_BANDS),  # in how many views each band is not hidden
    ],
    align=True,
)


def no_bodies() -> Array:
    """An empty array of STANDING_BODY."""
    return np.zeros(0, STANDING_BODY)


def floor_height_m(grid: Grid) -> float:
    """The z that people stand on: 0, unless the grid's bottom is far from that."""
    bottom, height = grid.origin[2], grid.shape[2] * grid.voxel_size
    return 0.0 if abs(bottom) < height / 3 else float(bottom)
