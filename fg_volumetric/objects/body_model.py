"""A standing body as three rectangles in each panorama: legs, torso and head.

Its *gain* is the foreground that it newly explains, less the background that it covers. Both are
shares of its area, so that a far view counts too, and are summed over the views.
"""

import math
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_volumetric.objects.panorama import (
    FULL,
    Panoramas,
    bearing,
    edge,
    row_of,
    strip_sums,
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
    depth, total = TUNING.half_depth * stature, 1e-9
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
        nearness = TUNING.usual_distance_m / max(distance, TUNING.nearest_m)
        weight = nearness * (stature / TUNING.adult_m) ** 2
        outline.weight = weight / (FULL * max(area, 1.0))
        total += nearness * (outline.left[TORSO] < outline.right[TORSO])
    for view in range(len(viewpoints)):
        outlines[view].weight *= min(TUNING.most_weight / total, 1.0)


@inline
def _rows_in(outline: Any, column: int) -> tuple[int, int]:
    """The rows [bottom, top) of one of the torso's columns, which include the other parts'."""
    has_legs = (outline.left[LEGS] <= column) & (column < outline.right[LEGS])
    has_head = (outline.left[HEAD] <= column) & (column < outline.right[HEAD])
    return outline.rows[np.uint32(TORSO - has_legs)], outline.rows[np.uint32(HEAD + has_head)]


@inline
def outline_cells(outline: Any) -> int:
    """The number of cells within one OUTLINE."""
    cells = 0
    for part in range(PARTS):
        height = outline.rows[part + 1] - outline.rows[part]
        cells += (outline.right[part] - outline.left[part]) * height
    return cells


@inline
def net_gain(foreground: float, background: float, stature: float) -> float:
    """The gain of a body that is filled by these weighted shares, less its price."""
    price = TUNING.body_cost + TUNING.stature_cost_per_m2 * (stature - TUNING.adult_m) ** 2
    return foreground - TUNING.background_weight * background - price


@kernel
def filled(sums: Array, outlines: Array, body: int) -> tuple[float, float]:
    """The weighted shares of a body that are unexplained foreground, and background.

    `outlines` is (bodies, V).
    """
    foreground = background = 0.0
    for view in range(outlines.shape[1]):
        outline, shown, missing = outlines[body, view], 0, 0
        for column in range(outline.left[TORSO], outline.right[TORSO]):
            bottom, top = _rows_in(outline, column)
            strip = strip_sums(sums, view, column, bottom, top)
            shown, missing = shown + strip[0], missing + strip[1]
        foreground += outline.weight * shown
        background += outline.weight * missing
    return foreground, background


@inline
def background_share(panoramas: Panoramas, outlines: Array, body: int) -> float:
    """The share of a body's outlines that is background, with views weighted as in the gain."""
    whole = 1e-12
    for outline in outlines[body]:
        whole += outline.weight * FULL * outline_cells(outline)
    return filled(panoramas.sums, outlines, body)[1] / whole


@kernel
def cover(panoramas: Panoramas, outlines: Array, change: int) -> None:
    """Add a body (`change` 1) to the explanation, or take it out (−1). `outlines` is (V,)."""
    _, foreground, covers, sums, stale, _ = panoramas
    for view in range(len(outlines)):
        outline = outlines[view]
        for column in range(outline.left[TORSO], outline.right[TORSO]):
            bottom, top = _rows_in(outline, column)
            for row in range(bottom, top):
                covers[view, np.uint32(column), np.uint32(row)] += change
            update_sums(foreground, covers, sums, view, column, bottom)
            stale[view, column] = True
