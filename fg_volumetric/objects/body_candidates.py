"""The places where a body could stand: a lattice over the floor, thinned by each set."""

import numpy as np

from fg_core.arrays import Array
from fg_core.bodies import floor_height_m
from fg_core.grid import Grid
from fg_core.jit import kernel
from fg_volumetric.objects.body_model import OUTLINE, TORSO, outline_body
from fg_volumetric.objects.panorama import Panoramas, box_sum
from fg_volumetric.objects.tuning import TUNING


class FloorLattice:
    """Points on the floor of the volume and around it, with a rectangle for each in every view."""

    def __init__(self, grid: Grid, viewpoints: Array) -> None:
        low, high = np.subtract(grid.origin, TUNING.outside_m), grid.end + TUNING.outside_m
        axes = (np.arange(low[axis], high[axis], TUNING.lattice_m) for axis in (0, 1))
        points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
        boxes = _waist_boxes(viewpoints, points, floor_height_m(grid))
        visible = (boxes[..., 0] < boxes[..., 1]) & (boxes[..., 2] < boxes[..., 3])
        useful = visible.sum(axis=1) >= TUNING.least_filled_views
        self._points, self._boxes = points[useful], boxes[useful]

    def candidates(self, panoramas: Panoramas) -> Array:
        """(N, 3) x, y and stature in metres: an adult and a child where the views allow a body."""
        return _supported(panoramas.unexplained, panoramas.background, self._points, self._boxes)


@kernel
def _waist_boxes(viewpoints: Array, points: Array, floor: float) -> Array:
    """(points, V, 4) left, right, bottom and top of a child's torso, which an adult fills too."""
    boxes = np.empty((len(points), len(viewpoints), 4), np.int16)
    outlines: Array = np.empty(len(viewpoints), OUTLINE)
    for n in range(len(points)):
        outline_body(viewpoints, points[n, 0], points[n, 1], floor, TUNING.child_m, outlines)
        for view, outline in enumerate(outlines):
            boxes[n, view, 0], boxes[n, view, 1] = outline.left[TORSO], outline.right[TORSO]
            boxes[n, view, 2], boxes[n, view, 3] = outline.rows[TORSO], outline.rows[TORSO + 1]
    return boxes


@kernel
def _supported(foreground: Array, background: Array, points: Array, boxes: Array) -> Array:
    found, count, views = np.empty(len(points), np.int32), 0, boxes.shape[1]
    for n in range(len(points)):
        full = empty = 0
        for view in range(views):
            left, right = boxes[n, view, 0], boxes[n, view, 1]
            bottom, top = boxes[n, view, 2], boxes[n, view, 3]
            shown = box_sum(foreground, view, left, right, bottom, top)
            missing = box_sum(background, view, left, right, bottom, top)
            if shown > TUNING.least_filled_share * (shown + missing):
                full += 1
            elif missing:
                empty += 1
                if empty > TUNING.most_empty_share * views:
                    break
        found[count] = n
        agreed = empty <= TUNING.most_empty_share * (full + empty)
        count += agreed and full >= TUNING.least_filled_views
    places = np.empty((2 * count, 3))
    for n in range(len(places)):
        places[n, 0], places[n, 1] = points[found[n // 2], 0], points[found[n // 2], 1]
        places[n, 2] = TUNING.child_m if n % 2 else TUNING.adult_m
    return places
