"""The occlusion map: from what depth something that nobody declared hides each cell's view.

A cell that keeps missing shape which the other cameras confirm shows an occluder, such as a table.
Beyond its depth the camera has no vote, until it does see shape there.
"""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import PROTECT
from fg_core.jit import kernel
from fg_volumetric.feedback.generator import CellFeedback
from fg_volumetric.geometry.culling import touching
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.geometry.projection import DEPTH_STEPS_PER_M, NEAREST, VOXEL_BITS
from fg_volumetric.geometry.projector import VoxelProjector
from fg_volumetric.silhouette import FOREGROUND
from fg_volumetric.tuning import TUNING

FAR_M = 1e6
_SQUARE = np.ones((3, 3), np.uint8)


class OcclusionMap:
    """For each cell, how deep it has seen shape and from what depth it has missed shape."""

    def __init__(self, projector: VoxelProjector) -> None:
        self._sight = projector
        self._limit = np.full(projector.cells, FAR_M, np.float32)
        self.forget()

    def forget(self) -> None:
        """Start afresh."""
        self._hidden_s, self._clear_m = np.zeros((2, *self._sight.cells), np.float32)
        self._hidden_m = np.full(self._sight.cells, FAR_M, np.float32)

    def observe(self, view: HullProjection, feedback: CellFeedback, elapsed_s: float) -> None:
        """Take in one set."""
        cells = view.silhouette.mean, feedback.hidden, feedback.levels
        images = *cells, self._hidden_s, self._hidden_m, self._clear_m
        _observe(view.cells, view.depth_keys, elapsed_s, *(image.ravel() for image in images))

    def apply(self) -> Array:
        """Take the camera's vote behind the occluders found so far. Returns the blocks touched."""
        found = np.where(
            self._hidden_s >= TUNING.occlusion_after_s, self._hidden_m, np.float32(FAR_M)
        )
        # An occluder is wider than the legs that reveal it, and stands in front of them.
        limit = np.maximum(
            cv2.erode(found, _SQUARE) - TUNING.occluder_ahead_m, self._clear_m + TUNING.seen_depth_m
        )
        changed = np.abs(limit - self._limit) > self._sight.blocks.grid.voxel_size + 1e-6 * limit
        if not changed.any():
            return np.empty(0, np.int32)
        self._limit[changed], projector = limit[changed], self._sight
        integral = cv2.integral(changed.view(np.uint8))
        groups = touching(projector.group_boxes, integral)
        blocks = projector.blocks.members[groups].ravel()
        blocks = blocks[touching(projector.boxes.take(blocks, axis=0), integral)]
        blocks = blocks[projector.in_view[blocks] != 0]
        projector.hide(blocks, groups, self._limit)
        return blocks


@kernel
def _observe(
    cells: Array,
    depth_keys: Array,
    elapsed_s: float,
    mean: Image,
    hidden: Image,
    feedback: Image,
    hidden_s: Array,
    hidden_m: Array,
    clear_m: Array,
) -> None:
    for cell in cells:
        depth = np.float32((depth_keys[cell, NEAREST] >> VOXEL_BITS) / DEPTH_STEPS_PER_M)
        if mean[cell] >= FOREGROUND:
            if feedback[cell] == PROTECT:
                clear_m[cell] = max(clear_m[cell], depth)
            if depth >= hidden_m[cell]:
                hidden_s[cell], hidden_m[cell] = 0, FAR_M
        elif hidden[cell] and not mean[cell]:
            if depth > clear_m[cell]:
                hidden_s[cell] += elapsed_s
                hidden_m[cell] = min(hidden_m[cell], depth)
            else:
                clear_m[cell] -= TUNING.clear_decay_m_per_s * elapsed_s
