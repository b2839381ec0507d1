"""Asking the cameras whether a robot, or an accepted thing, is where it is said to be."""

from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_volumetric.robots.tuning import TUNING
from fg_volumetric.silhouette import Silhouette
from fg_volumetric.tuning import TUNING as FUSION_TUNING

_AROUND = np.ones((3, 3), np.uint8)


def readings(silhouette: Silhouette, codes: Array, unusable: Image | None = None) -> Array:
    """(2, N) for each voxel: whether the view can tell, and whether it shows background there."""
    projector, found = silhouette.projector, np.zeros((2, len(codes)), np.uint8)
    usable = np.ones(projector.cells, bool)
    for cells in (projector.undetectable, unusable):
        if cells is not None:
            usable &= cells == 0
    # A voxel's centre may lie just outside a thin link.
    background = usable & (cv2.dilate(silhouette.mean, _AROUND) < FUSION_TUNING.faint_level)
    projector.count_hits(codes, usable.view(np.uint8), found[0])
    projector.count_hits(codes, background.view(np.uint8), found[1])
    return found


class Presence:
    """Whether one thing is missing, from set to set."""

    def __init__(self) -> None:
        self.missing = False
        self._contradicted_s = 0.0

    def update(self, views: Sequence[Array], elapsed_s: float) -> None:
        """`views` has each camera's (2, N) of the thing's probes: it can tell, and it disagrees."""
        if not views:
            return
        telling, disagreeing = np.sum(views, axis=0)
        if not (tested := np.count_nonzero(telling >= TUNING.least_empty_views)):
            return
        empty = (disagreeing >= TUNING.least_empty_views) & (2 * disagreeing > telling)
        least = TUNING.misplaced_share / (2 if self.missing else 1)
        contradicted = (np.count_nonzero(empty) >= least * tested) != self.missing
        self._contradicted_s = self._contradicted_s + elapsed_s if contradicted else 0.0
        wait_s = TUNING.in_place_after_s if self.missing else TUNING.misplaced_after_s
        if self._contradicted_s >= wait_s:
            self.missing, self._contradicted_s = not self.missing, 0.0
