"""The known occluders in one camera's view."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import LEARN, OCCLUDED
from fg_core.jit import kernel
from fg_core.robots import RobotPose
from fg_volumetric.geometry.blocks import Voxels
from fg_volumetric.geometry.cells import marked_cells
from fg_volumetric.geometry.hull_projection import HullProjection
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

    def suspect(self, projector: VoxelProjector, codes: Array) -> None:
        """These voxels may be the imprint of the robot parked in another pose. They stay an object
        until the camera clears them, and their cells then count as seeing the room."""
        projector.paint(Voxels.of(codes), cells := np.zeros_like(self.cells))
        cells = cv2.dilate(cells, _AROUND, iterations=TUNING.suspect_margin_cells)
        self.to_learn[cells != 0] = 255


@dataclass(frozen=True, eq=False)
class OccludedCells:
    """What the known occluders take from one view in one set."""

    cover: Image
    """CLEAR, MARGIN or COVERED."""
    depth: Array
    """Metres to the robot, on the cells that one covers."""
    occluded: Image
    """1 on the cells that give no vote."""
    uncovered: Sequence[Imprint]
    """The imprints that have cells to learn outside `cover`."""

    def answer(
        self,
        view: HullProjection,
        unresolved: Voxels,
        elapsed_s: float,
        levels: Callable[[], Image],
    ) -> Callable[[], Image]:
        """The feedback `levels`, with the occluders kept from being learned. An imprint is learned
        only where no object, and no `unresolved` voxel, lies before or behind it."""
        protected = cache(lambda: _protected(self.cover, self.depth, view.inverse_depth, levels()))
        if self.uncovered:
            view.projector.paint(unresolved, taken := view.covered.copy())
            step, mean = math.ceil(255 * elapsed_s / TUNING.learn_s), view.silhouette.mean
            for each in self.uncovered:
                _learn_imprint(
                    self.cover, each.cells, mean, taken, step, each.to_learn, protected()
                )
        return protected


class OccluderView:
    """Takes robots and accepted things out of one camera's silhouettes."""

    def __init__(self, projector: VoxelProjector) -> None:
        self.projector = projector
        self.imprints: dict[str, Imprint] = {}
        self._renderer = SphereRenderer(projector)
        self._accepted = np.empty(0, np.int32)
        self._accepted_cover: Image = np.zeros(projector.cells, np.uint8)

    def meet(self, pose: RobotPose, parked: bool) -> Imprint:
        """Note where a robot is in this view's first set."""
        cells = np.zeros(self.projector.cells, np.uint8)
        self._renderer.draw(pose.spheres, pose.sweep_m, cells, np.empty(cells.shape, np.float32))
        probes = pose.probes[:, :3] if parked else None
        self.imprints[pose.name] = Imprint(cells, (cells != 0) * np.uint8(255), probes)
        return self.imprints[pose.name]

    def remove(
        self, silhouette: Silhouette, poses: Sequence[RobotPose], accepted: Array
    ) -> tuple[Silhouette, OccludedCells]:
        """The silhouette without these robots and the `accepted` codes. The projector is told the
        cells that they occlude."""
        if accepted is not self._accepted:
            self._accepted, solid = accepted, np.zeros_like(self._accepted_cover)
            self.projector.paint(Voxels.of(accepted), solid)
            solid = np.minimum(solid, COVERED)
            self._accepted_cover = cv2.max(solid, np.minimum(cv2.dilate(solid, _AROUND), MARGIN))
        cover, depth = self._accepted_cover.copy(), np.empty(self.projector.cells, np.float32)
        if len(accepted):
            depth.fill(0)
        for pose in poses:
            self._renderer.draw(pose.spheres, pose.sweep_m, cover, depth)
        explained, uncovered = cover, []
        for imprint in (self.imprints[pose.name] for pose in poses):
            if _follow_imprint(cover, silhouette.mean, imprint.cells, imprint.to_learn):
                explained = cv2.max(explained, np.minimum(imprint.cells, MARGIN))
                uncovered.append(imprint)
        images = silhouette.probability, silhouette.mean
        probability, mean, occluded = _without(explained, self.projector.shift, *images)
        self.projector.set_occluded(occluded)
        silhouette = replace(silhouette, probability=probability, mean=mean)
        return silhouette, OccludedCells(cover, depth, occluded, uncovered)


@kernel
def _follow_imprint(cover: Image, mean: Image, imprint: Image, to_learn: Image) -> bool:
    """Forget the imprint where it is uncovered and shows background. True if any uncovered cell is
    still to be learned."""
    pending = False
    for cell in marked_cells(to_learn.reshape(-1)):
        y, x = divmod(cell, cover.shape[1])
        if cover[y, x] == CLEAR:
            pending = True
            imprint[y, x] *= mean[y, x] >= FUSION_TUNING.faint_level
    return pending


@kernel
def _without(cover: Image, shift: int, pixels: Image, mean: Image) -> tuple[Image, Image, Image]:
    """The pixels and their cells' means, cleared where they are covered, or foreground in a margin;
    and 1 on those cells."""
    pixels, mean, occluded = pixels.copy(), mean.copy(), np.zeros_like(mean)
    for cell in marked_cells(cover.reshape(-1)):
        y, x = divmod(cell, mean.shape[1])
        if cover[y, x] == COVERED or mean[y, x] >= FUSION_TUNING.faint_level:
            occluded[y, x], mean[y, x] = 1, 0
            for row in range(y << shift, min(y + 1 << shift, pixels.shape[0])):
                for column in range(x << shift, min(x + 1 << shift, pixels.shape[1])):
                    pixels[row, column] = 0
    return pixels, mean, occluded


@kernel
def _protected(cover: Image, depth: Array, inverse_depth: Array, levels: Image) -> Image:
    """An object in front of a robot, or in its margin, stays in the camera's mask."""
    levels = levels.copy()
    for cell in marked_cells(cover.reshape(-1)):
        y, x = divmod(cell, cover.shape[1])
        levels[y, x] = OCCLUDED
        if inverse_depth[y, x] and (cover[y, x] == MARGIN or 1 / inverse_depth[y, x] < depth[y, x]):
            levels[y, x] = FUSION_TUNING.inside_level
    return levels


@kernel
def _learn_imprint(
    cover: Image,
    imprint: Image,
    mean: Image,
    taken: Image,
    step: int,
    to_learn: Image,
    levels: Image,
) -> None:
    """`mean` is 0 on the imprint, so foreground that is left in it is something else. Where the
    imprint is `taken`, only the camera's own test for imprints can clear it."""
    for cell in marked_cells(to_learn.reshape(-1)):
        y, x = divmod(cell, cover.shape[1])
        if cover[y, x] != CLEAR:
            continue
        if not taken[y, x] and mean[y, x] < FUSION_TUNING.faint_level:
            levels[y, x] = LEARN
            to_learn[y, x] = 255 if imprint[y, x] else max(np.int64(to_learn[y, x]) - step, 0)
        elif imprint[y, x]:
            levels[y, x] = FUSION_TUNING.beside_level
