"""The occlusion map: from what depth something that nobody declared hides each cell's view.

A cell that keeps missing shape which the other cameras confirm shows an occluder, such as a table.
Beyond its depth the camera has no vote, until the cell shows foreground that nothing in front of
the occluder explains: then it sees past it, or the occluder has gone.
"""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import PROTECT
from fg_core.jit import kernel
from fg_volumetric.geometry.cells import marked_cells
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.geometry.projector import VoxelProjector
from fg_volumetric.silhouette import FOREGROUND
from fg_volumetric.tuning import TUNING

FAR_M = 1e6
_SQUARE = np.ones((3, 3), np.uint8)


class OcclusionMap:
    """For each cell, how deep it has seen shape and from what depth it has missed shape."""

    def __init__(self, projector: VoxelProjector) -> None:
        self._projector = projector
        self._limit = np.full(projector.cells, FAR_M, np.float32)
        self.forget()

    def forget(self) -> None:
        """Start afresh."""
        self._occluding = np.empty(0, np.intp)
        self._hidden_s, self._clear_m, self._changed_s = np.zeros(
            (3, *self._projector.cells), np.float32
        )
        self._hidden_m = np.full(self._projector.cells, FAR_M, np.float32)

    def observe(self, view: HullProjection, levels: Image, missed: Image, elapsed_s: float) -> None:
        """Take in one set, with its feedback and the cells that miss recovered shape."""
        cells = view.covered, view.inverse_depth, view.silhouette.mean, missed, levels
        images = *cells, self._hidden_s, self._hidden_m, self._clear_m
        _observe(elapsed_s, *(image.ravel() for image in images))
        shown = view.silhouette.mean, view.covered, view.patches
        state = self._changed_s, self._hidden_s, self._hidden_m
        _forget_changed(self._occluding, elapsed_s, *(image.ravel() for image in shown + state))

    def apply(self) -> Array:
        """Take the camera's vote behind the occluders found so far. Returns the blocks touched."""
        occluding = self._hidden_s >= TUNING.occlusion_after_s
        self._occluding = np.flatnonzero(occluding)
        if not len(self._occluding) and self._limit.min() > FAR_M / 2:
            return np.empty(0, np.int32)
        found = np.where(occluding, self._hidden_m, np.float32(FAR_M))
        # An occluder is wider than the legs that reveal it, and stands in front of them.
        limit = np.maximum(
            cv2.erode(found, _SQUARE) - TUNING.occluder_ahead_m, self._clear_m + TUNING.seen_depth_m
        )
        changed = (
            np.abs(limit - self._limit) > self._projector.blocks.grid.voxel_size + 1e-6 * limit
        )
        if not changed.any():
            return np.empty(0, np.int32)
        self._limit[changed] = limit[changed]
        return self._projector.hide(changed.view(np.uint8), self._limit)


@kernel
def _observe(
    elapsed_s: float,
    covered: Image,
    inverse_depth: Array,
    mean: Image,
    missed: Image,
    feedback: Image,
    hidden_s: Array,
    hidden_m: Array,
    clear_m: Array,
) -> None:
    for cell in marked_cells(covered):
        depth = np.float32(1) / inverse_depth[cell]
        if mean[cell] >= FOREGROUND:
            if feedback[cell] == PROTECT:
                clear_m[cell] = max(clear_m[cell], depth)
            if depth >= hidden_m[cell]:
                hidden_s[cell], hidden_m[cell] = 0, FAR_M
        elif missed[cell] and not mean[cell]:
            if depth > clear_m[cell]:
                hidden_s[cell] += elapsed_s
                hidden_m[cell] = min(hidden_m[cell], depth)
            else:
                clear_m[cell] -= TUNING.clear_decay_m_per_s * elapsed_s


@kernel
def _forget_changed(
    cells: Array,
    elapsed_s: float,
    mean: Image,
    covered: Image,
    patches: Image,
    changed_s: Array,
    hidden_s: Array,
    hidden_m: Array,
) -> None:
    """Forget the occluder in those of the cells whose foreground has stayed unexplained."""
    for cell in cells:
        unexplained = mean[cell] >= FOREGROUND and not covered[cell] and not patches[cell]
        changed_s[cell] = changed_s[cell] + elapsed_s if unexplained else 0
        if changed_s[cell] >= TUNING.occluder_gone_s:
            changed_s[cell], hidden_s[cell], hidden_m[cell] = 0, 0, FAR_M
