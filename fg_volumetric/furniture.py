"""Discovering what hides part of one camera's view.

A cell that keeps missing shape which the other cameras confirm shows furniture. Beyond the depth of
that furniture the camera abstains, until it does see shape there.
"""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import PROTECT
from fg_core.jit import kernel
from fg_volumetric.culling import touching
from fg_volumetric.projection import DEPTH_STEPS_PER_M, NEAREST, VOXEL_BITS
from fg_volumetric.sight import Sight
from fg_volumetric.view import FOREGROUND, View

DISCOVERY_S = 0.1
"""A cell is taken to show furniture once it has hidden shape for this long."""
AHEAD_M = 0.3
BODY_M = 0.15
DOUBT_M_PER_S = 0.5
"""How fast misses wear down the depth to which a cell has been seen to be clear."""
FAR_M = 1e6
_SQUARE = np.ones((3, 3), np.uint8)


class Furniture:
    """For each cell, how deep it has seen shape and from what depth it has missed shape."""

    def __init__(self, sight: Sight) -> None:
        self._sight = sight
        self._limit = np.full(sight.cells, FAR_M, np.float32)
        self.forget()

    def forget(self) -> None:
        """Start afresh."""
        self._hidden_s, self._clear_m = np.zeros((2, *self._sight.cells), np.float32)
        self._hidden_m = np.full(self._sight.cells, FAR_M, np.float32)

    def observe(self, view: View, feedback: Image, elapsed_s: float) -> None:
        """Take in a view that has been judged."""
        images = view.mean, view.excused, feedback, self._hidden_s, self._hidden_m, self._clear_m
        _observe(view.cells, view.ends, elapsed_s, *(image.ravel() for image in images))

    def apply(self) -> Array:
        """Have the camera abstain behind the furniture found so far. Returns the blocks touched."""
        found = np.where(self._hidden_s >= DISCOVERY_S, self._hidden_m, np.float32(FAR_M))
        # Furniture is wider than the legs that reveal it, and stands in front of them.
        limit = np.maximum(cv2.erode(found, _SQUARE) - AHEAD_M, self._clear_m + BODY_M)
        changed = np.abs(limit - self._limit) > self._sight.blocks.grid.voxel_size + 1e-6 * limit
        if not changed.any():
            return np.empty(0, np.int32)
        self._limit[changed], sight = limit[changed], self._sight
        integral = cv2.integral(changed.view(np.uint8))
        groups = touching(sight.group_boxes, integral)
        blocks = sight.blocks.members[groups].ravel()
        blocks = blocks[touching(sight.boxes.take(blocks, axis=0), integral)]
        blocks = blocks[sight.in_view[blocks] != 0]
        sight.hide(blocks, groups, self._limit)
        return blocks


@kernel
def _observe(
    cells: Array,
    ends: Array,
    elapsed_s: float,
    mean: Image,
    excused: Image,
    feedback: Image,
    hidden_s: Array,
    hidden_m: Array,
    clear_m: Array,
) -> None:
    for cell in cells:
        depth = np.float32((ends[cell, NEAREST] >> VOXEL_BITS) / DEPTH_STEPS_PER_M)
        if mean[cell] >= FOREGROUND:
            if feedback[cell] == PROTECT:
                clear_m[cell] = max(clear_m[cell], depth)
            if depth >= hidden_m[cell]:
                hidden_s[cell], hidden_m[cell] = 0, FAR_M
        elif excused[cell] and not mean[cell]:
            if depth > clear_m[cell]:
                hidden_s[cell] += elapsed_s
                hidden_m[cell] = min(hidden_m[cell], depth)
            else:
                clear_m[cell] -= DOUBT_M_PER_S * elapsed_s
