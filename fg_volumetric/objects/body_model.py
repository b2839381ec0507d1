"""A standing body as three rectangles in each panorama: legs, torso and head.

Its *gain* is the foreground that it newly explains, less the background that it covers. Both are
shares of its area, so that a far view counts too, and are summed over the views.
"""

import math

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_volumetric.objects.panorama import (
    FULL,
    Panoramas,
    bearing,
    box_sum,
    edge,
    row_of,
    update_sums,
)
from fg_volumetric.objects.tuning import TUNING

PARTS = 3
LEGS, TORSO, HEAD = range(PARTS)

OUTLINE = np.dtype(
    [
        ("left", "i2", PARTS),
        ("right", "i2", PARTS),
        ("rows", "i2", PARTS + 1),  # of the feet, the hips, the shoulders and the crown
        ("weight", "f4"),  # what one level of probability in one cell adds to the gain
        ("column", "f4"),  # of the axis
        ("distance_m", "f4"),  # over the floor
    ],
    align=True,
)
"""One body in one view, clipped to the panorama. Columns are [left, right)."""


@kernel
def outline_body(
    viewpoints: Array, x: float, y: float, floor: float, stature: float, outlines: Array
) -> None:
    """Fill the (V,) `outlines` of a body that stands at (x, y, floor). Lengths are metres."""
    depth = TUNING.half_depth * stature
    for view in range(len(viewpoints)):
        viewpoint, outline = viewpoints[view], outlines[view]
        column, distance = bearing(viewpoint, x, y)
        outline.column, outline.distance_m = column, distance
        cells_per_stature = stature / distance * viewpoint.scale * (distance > TUNING.overhead_m)
        below = row_of(viewpoint, floor, distance - depth)
        outline.rows[0], area = edge(viewpoint, 1, below), 0.0
        for part in range(PARTS):
            z = floor + TUNING.part_tops[part] * stature
            # Seen from above, the far side of the shoulders and of the crown is the upper edge.
            beyond = 0.0 if part == LEGS else math.copysign(depth, viewpoint.eye[2] - z)
            above = max(row_of(viewpoint, z, distance + beyond), below)
            half = TUNING.part_half_widths[part] * cells_per_stature
            left, right = np.floor(column - half + 0.5), np.floor(column + half + 0.5)
            area += (right - left) * (np.floor(above + 0.5) - np.floor(below + 0.5))
            outline.left[part] = edge(viewpoint, 0, left)
            outline.right[part] = edge(viewpoint, 0, right)
            outline.rows[part + 1], below = edge(viewpoint, 1, above), above
        nearness = np.float32(TUNING.usual_distance_m / max(distance, TUNING.nearest_m))
        weight = nearness ** np.float32(TUNING.nearness_power) * (stature / TUNING.adult_m) ** 2
        outline.weight = weight / (FULL * max(area, 1.0))


@inline
def filled(integral: Array, outlines: Array, body: int) -> float:
    """The weighted share of a body that an integral image fills. `outlines` is (bodies, V)."""
    total = 0.0
    for view in range(outlines.shape[1]):
        outline, inside = outlines[body, view], 0
        for part in range(PARTS):
            bottom, top = outline.rows[part], outline.rows[part + 1]
            inside += box_sum(integral, view, outline.left[part], outline.right[part], bottom, top)
        total += outline.weight * inside
    return total


@inline
def background_share(panoramas: Panoramas, outlines: Array, body: int) -> float:
    """The share of a body's outlines that is background, with views weighted as in the gain."""
    whole = 1e-12
    for outline in outlines[body]:
        for part in range(PARTS):
            height = outline.rows[part + 1] - outline.rows[part]
            whole += outline.weight * FULL * (outline.right[part] - outline.left[part]) * height
    return filled(panoramas.background, outlines, body) / whole


@kernel
def cover(panoramas: Panoramas, outlines: Array, change: int) -> None:
    """Add a body (`change` 1) to the explanation, or take it out (−1). `outlines` is (V,)."""
    for view in range(len(outlines)):
        outline, covers = outlines[view], panoramas.covers[view]
        for part in range(PARTS):
            for column in range(outline.left[part], outline.right[part]):
                for row in range(outline.rows[part], outline.rows[part + 1]):
                    covers[np.uint32(column), np.uint32(row)] += change
        update_sums(panoramas, view, outline.left[TORSO], outline.right[TORSO])
