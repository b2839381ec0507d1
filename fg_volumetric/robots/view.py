"""The known occluders in one camera's view."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import LEARN, OCCLUDED
from fg_core.jit import kernel
from fg_core.robots import RobotPose
from fg_volumetric.geometry.cells import marked_cells
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.geometry.projection import DEPTH_STEPS_PER_M, NEAREST, VOXEL_BITS
from fg_volumetric.geometry.projector import VoxelProjector
from fg_volumetric.robots.outlines import CLEAR, COVERED, MARGIN, SphereRenderer
from fg_volumetric.robots.tuning import TUNING
from fg_volumetric.silhouette import Silhouette
from fg_volumetric.tuning import TUNING as FUSION_TUNING

_AROUND = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Imprint:
    """Where one robot stood in one view when its background began to count.

    If the robot is part of that background, its old place shows as foreground once it has moved.
    """

    cells: Image
    """Non-zero where the background may still show the robot. Foreground there gives no vote."""
    to_learn: Image
    """How much longer each cell is told to learn once it is free; 255 is `TUNING.learn_s`."""
    parked: Array | None
    """(P, 3) where the robot's probes were, if they showed as background."""


class OccludedView:
    """Takes robots and accepted things out of one camera's silhouettes."""

    def __init__(self, projector: VoxelProjector) -> None:
        self.projector = projector
        self.imprints: dict[str, Imprint] = {}
        self._renderer = SphereRenderer(projector)
        self._cover = np.zeros(projector.cells, np.uint8)
        self.occluded = self._cover
        """1 on the cells that give no vote in this set."""
        self._accepted, self._accepted_cover = np.empty(0, np.int32), self._cover
        self._depth = np.full(projector.cells, np.inf, np.float32)
        self._cells = np.empty(0, np.intp)
        self._placed: list[Imprint] = []

    def meet(self, pose: RobotPose, parked: bool) -> None:
        """Note where a robot is in this view's first set."""
        self._draw(pose, cells := np.zeros_like(self._cover), self._depth.copy())
        probes = pose.probes[:, :3] if parked else None
        self.imprints[pose.name] = Imprint(cells, (cells != 0) * np.uint8(255), probes)

    def suspect(self, robot: str, codes: Array) -> None:
        """These voxels may be the imprint of a robot that was parked in another pose. They stay
        an object until the camera clears them, and their cells then count as seeing the room."""
        self.projector.paint(codes, cells := np.zeros_like(self._cover))
        cells = cv2.dilate(cells, _AROUND, iterations=TUNING.suspect_margin_cells)
        self.imprints[robot].to_learn[cells != 0] = 255

    def remove(
        self, silhouette: Silhouette, poses: Sequence[RobotPose], accepted: Array
    ) -> Silhouette:
        """The silhouette without these robots and the `accepted` codes. The projector is told the
        cells that they occlude, which then give no vote."""
        if accepted is not self._accepted:
            self._accepted, solid = accepted, np.zeros_like(self._cover)
            self.projector.paint(accepted, solid, COVERED)
            self._accepted_cover = cv2.max(solid, np.minimum(cv2.dilate(solid, _AROUND), MARGIN))
        self._cover = self._accepted_cover.copy()
        self._depth.ravel()[self._cells] = np.inf
        for pose in poses:
            self._draw(pose, self._cover, self._depth)
        self._placed = [self.imprints[pose.name] for pose in poses]
        explained = reduce(cv2.max, (imprint.cells for imprint in self._placed), self._cover)
        self._cells = marked_cells(explained.ravel())
        probability, mean = silhouette.probability.copy(), silhouette.mean.copy()
        self.occluded = occluded = np.zeros_like(mean)
        _occlude(self._cells, self._cover, self.projector.shift, probability, mean, occluded)
        for imprint in self._placed:
            cv2.min(imprint.cells, self._cover | occluded, imprint.cells)
        self.projector.set_occluded(occluded)
        return replace(silhouette, probability=probability, mean=mean)

    def answer(
        self, view: HullProjection, unresolved: Array, elapsed_s: float, levels: Image
    ) -> None:
        """Write the feedback of the cells that `remove` took out. An imprint is learned only where
        no object, and none of the `unresolved` codes, lies before or behind it."""
        step = math.ceil(255 * elapsed_s / TUNING.learn_s)
        for imprint in self._placed:
            cells = marked_cells(imprint.to_learn.ravel())
            if len(cells := cells[self._cover.take(cells) == CLEAR]):
                self.projector.paint(unresolved, taken := view.covered.copy())
                planes = imprint.cells, view.silhouette.mean, taken, imprint.to_learn, levels
                _learn_imprint(cells, step, *map(np.ravel, planes))
        images = self._cover, self._depth, view.covered, levels
        _protect(self._cells, view.depth_keys, *map(np.ravel, images))

    def _draw(self, pose: RobotPose, cover: Image, depth: Array) -> None:
        self._renderer.draw(pose.spheres, pose.sweep_m + TUNING.margin_m, cover, depth)


@kernel
def _occlude(
    cells: Array,
    cover: Image,
    shift: int,
    probability: Image,
    mean: Image,
    occluded: Image,
) -> None:
    """Of these cells, mark and clear those that are covered or hold foreground."""
    for cell in cells:
        y, x = divmod(cell, mean.shape[1])
        if cover[y, x] != COVERED and mean[y, x] < FUSION_TUNING.faint_level:
            continue
        occluded[y, x], mean[y, x] = 1, 0
        for row in range(y << shift, min(y + 1 << shift, probability.shape[0])):
            for column in range(x << shift, min(x + 1 << shift, probability.shape[1])):
                probability[row, column] = 0


@kernel
def _learn_imprint(
    cells: Array,
    step: int,
    imprint: Image,
    mean: Image,
    taken: Image,
    to_learn: Image,
    levels: Image,
) -> None:
    """`mean` is 0 on the imprint, so foreground that is left in it is something else. Where the
    imprint is `taken`, only the camera's own test for imprints can clear it."""
    for cell in cells:
        if not taken[cell] and mean[cell] < FUSION_TUNING.faint_level:
            levels[cell] = LEARN
            to_learn[cell] = 255 if imprint[cell] else max(np.int64(to_learn[cell]) - step, 0)
        elif imprint[cell]:
            levels[cell] = FUSION_TUNING.beside_level


@kernel
def _protect(
    cells: Array, depth_keys: Array, cover: Image, depth: Array, covered: Image, levels: Image
) -> None:
    """An object in front of a robot stays in the camera's mask."""
    for cell in cells:
        if cover[cell] != CLEAR:
            object_m = (depth_keys[cell, NEAREST] >> VOXEL_BITS) / DEPTH_STEPS_PER_M
            in_front = covered[cell] and (cover[cell] == MARGIN or object_m < depth[cell] < np.inf)
            levels[cell] = FUSION_TUNING.inside_level if in_front else OCCLUDED
