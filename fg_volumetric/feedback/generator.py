"""The default feedback: for each cell of a camera, protect it, learn it, or decide alone."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import LEARN, NO_OPINION, OCCLUDED, PROTECT, UNEXPLAINED
from fg_core.jit import kernel
from fg_volumetric.feedback.reliability import CellCounts
from fg_volumetric.geometry.blocks import SIDE, Voxels, floor_layer
from fg_volumetric.geometry.cells import marked_cells, spread
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.geometry.projector import VoxelProjector
from fg_volumetric.geometry.voxel_set import Surface, facing
from fg_volumetric.silhouette import FOREGROUND
from fg_volumetric.tuning import TUNING

_SHAPE, _CORE = 1, 2

LazyImages = Mapping[int, Callable[[], Image]]
"""By camera, a function that gives an image of cells."""


class CellFeedback(NamedTuple):
    """How one silhouette compares with the projected volume."""

    levels: Image
    """Each cell's feedback; see fg_core/evidence.py."""
    counts: CellCounts
    patches: Image
    """255 on the cells that show a patch on any known surface."""
    credit_s: Array
    """For how long each cell's foreground is spared, should nothing explain it."""


class FeedbackGenerator:
    """Makes one camera's feedback, and remembers how long each cell has been protected."""

    def __init__(self, projector: VoxelProjector) -> None:
        self._floor = _floor_cells(projector)
        self.patches = np.zeros(projector.cells, np.uint8)
        """255 on cells known to show a patch, which other cameras may have learned by now."""
        self._patch_s, self._credit_s = np.zeros((2, *projector.cells), np.float32)

    def prepare(
        self,
        view: HullProjection,
        unresolved: Surface,
        solid: Voxels | None,
        elapsed_s: float,
        camera_missing: bool,
    ) -> Callable[[], CellFeedback]:
        """A function that makes the feedback when it is first called, at any later time.

        `solid` is the hull without its patches on declared occluders, if it has any. `elapsed_s` is
        the time since the last `learn`. While a camera is missing, shape that it helped to confirm
        is still there, so what was protected is not given up.
        """
        projector, mean, floor = view.projector, view.silhouette.mean, self._floor
        covered, patches = view.covered, view.patches
        # Later sets replace these two, perhaps before `generate` runs.
        blind, before = projector.blind, self._credit_s
        if solid is not None:
            projector.paint(solid, covered := np.zeros_like(mean))
            patches = patches | view.covered & ~covered

        def generate() -> CellFeedback:
            in_doubt = np.zeros(mean.shape, np.uint8)
            levels, marks, inside = _answer_covered(
                mean, covered, in_doubt if blind is None else blind
            )
            if len(unresolved[0]):
                words = facing(unresolved, projector.blocks.first_voxel, projector.eye_in_voxels)
                projector.paint(Voxels(unresolved[0], words), in_doubt)
            credit_s = _credited(mean, covered, elapsed_s, before)
            outside = _answer_uncovered(
                mean, marks, patches, in_doubt, floor, elapsed_s, camera_missing, credit_s, levels
            )
            return CellFeedback(levels, CellCounts(mean.size, *inside, *outside), patches, credit_s)

        return cache(generate)

    def learn(self, mean: Image, feedback: CellFeedback, elapsed_s: float) -> None:
        """Remember one set's feedback on a silhouette's `mean`."""
        self._credit_s, shown = feedback.credit_s, (feedback.patches, self._floor, feedback.levels)
        _remember_patches(mean, *shown, elapsed_s, self._patch_s, self.patches)


def _floor_cells(projector: VoxelProjector) -> Image:
    """255 on cells whose rays end on the floor, well within the volume."""
    floor = np.zeros(projector.cells, np.uint8)
    height = floor_layer(projector.blocks.grid) - projector.blocks.first_voxel[:, 2]
    _fill(
        projector.boxes[np.flatnonzero((projector.in_view != 0) & (height >= 0) & (height < SIDE))],
        floor,
    )
    return cv2.erode(floor, np.ones((2 * TUNING.floor_margin_cells + 1,) * 2, np.uint8))


@kernel
def _fill(boxes: Array, cells: Image) -> None:
    for n in range(len(boxes)):
        for y in range(boxes[n, 1], boxes[n, 3] + 1):
            for x in range(boxes[n, 0], boxes[n, 2] + 1):
                cells[y, x] = 255


@kernel
def _answer_covered(
    mean: Image, shape: Image, blind: Image
) -> tuple[Image, Image, tuple[int, int]]:
    """Feedback on the cells that the volume covers; `_SHAPE` on those, with `_CORE` on the ones
    well inside; and how many of those the camera sees, and how many it misses."""
    rows, columns = mean.shape
    feedback, marks = np.empty_like(mean), np.empty_like(mean)
    beside, inside, missed = np.empty(columns + 2, np.uint8), 0, 0
    for y in range(rows):
        any_set = np.uint8(0)
        for x in range(columns):
            any_set = np.uint8(any_set | shape[y, x])
            feedback[y, x], marks[y, x] = NO_OPINION, 0
        if not any_set:
            continue
        above, below = max(y - 1, 0), min(y + 1, rows - 1)
        for x in range(columns):
            beside[x + 1] = shape[above, x] & shape[below, x]
        beside[0], beside[-1] = beside[1], beside[-2]
        for x in range(columns):
            core = np.uint8(shape[y, x] & beside[x] & beside[x + 2])
            marks[y, x] = shape[y, x] & _SHAPE | core & _CORE
        for x in range(columns):
            level = np.uint8(PROTECT if mean[y, x] >= TUNING.solid_level else TUNING.inside_level)
            rim = np.uint8(TUNING.outline_level if marks[y, x] else NO_OPINION)
            feedback[y, x] = level if marks[y, x] > _SHAPE else rim
        seen = not_seen = np.uint16(0)
        for x in range(columns):
            counts = (marks[y, x] > _SHAPE) & (blind[y, x] == 0)
            seen = np.uint16(seen + counts)
            not_seen = np.uint16(not_seen + (counts & (mean[y, x] < FOREGROUND)))
        inside, missed = inside + int(seen), missed + int(not_seen)
    return feedback, marks, (inside, missed)


@kernel
def _credited(mean: Image, shape: Image, elapsed_s: float, credit_s: Array) -> Array:
    """A cell gains credit while the volume covers it, and loses all once it shows background."""
    means, covered, before = mean.reshape(-1), shape.reshape(-1), credit_s.reshape(-1)
    step, most, none = np.float32(elapsed_s), np.float32(TUNING.most_credit_s), np.float32(0)
    after = np.empty_like(before)
    for cell in range(len(means)):
        credit = min(max(before[cell], none) + step, most) if covered[cell] else before[cell]
        after[cell] = credit if means[cell] else none
    return after.reshape(credit_s.shape)


@kernel
def _answer_uncovered(
    mean: Image,
    marks: Image,
    patches: Image,
    in_doubt: Image,
    floor: Image,
    elapsed_s: float,
    camera_missing: bool,
    credit_s: Array,
    feedback: Image,
) -> tuple[int, int]:
    """Give feedback on foreground that the volume does not cover. Returns how many cells of it no
    patch explains, and how many of those lie beside the volume."""
    means, shape, on_patch = mean.reshape(-1), marks.reshape(-1), patches.reshape(-1)
    left_over, unexplained, beside = np.empty_like(means), 0, 0
    for cell in range(len(means)):
        left_over[cell] = (means[cell] >= TUNING.faint_level) & (shape[cell] == 0)
    cells = marked_cells(left_over)
    if not len(cells):
        return 0, 0
    adjacent, near = spread(marks, mean, FOREGROUND // 2, TUNING.reach_cells)
    doubted, on_floor = in_doubt.reshape(-1), floor.reshape(-1)
    credits, levels = credit_s.reshape(-1), feedback.reshape(-1)
    for cell in cells:
        counts = (means[cell] >= FOREGROUND) & (on_patch[cell] == 0)
        unexplained, beside = unexplained + counts, beside + (counts & (near[cell] != 0))
        if doubted[cell]:
            levels[cell] = TUNING.beside_level
        elif near[cell] and on_floor[cell] and (on_patch[cell] or not adjacent[cell]):
            levels[cell] = TUNING.toe_or_shadow_level
        elif on_patch[cell]:
            # Next to a solid body, what looks like its shadow may be a part of it. The thin rim
            # that a slide leaves in the hull is no such body.
            levels[cell] = OCCLUDED if near[cell] & _CORE else LEARN
        elif near[cell] or (camera_missing and credits[cell] > TUNING.unexplained_s):
            levels[cell] = TUNING.beside_level
        else:
            credits[cell] -= elapsed_s
            # Whatever hides the floor stands in the volume, where the others would see it.
            # In front of a wall it may be outside, so it has until it stops moving.
            if credits[cell] < (0 if on_floor[cell] else -TUNING.unexplained_s):
                levels[cell] = UNEXPLAINED
    return unexplained, beside


@kernel
def _remember_patches(
    mean: Image,
    patches: Image,
    floor: Image,
    feedback: Image,
    elapsed_s: float,
    patch_s: Array,
    remembered: Image,
) -> None:
    """A cell that shows a patch stays one for a while, unless it clears.

    On the floor, a patch beside shape may be part of someone who lies there. Remembered, it would
    take more of them out of the next hull.
    """
    means, on_patch, on_floor = mean.reshape(-1), patches.reshape(-1), floor.reshape(-1)
    levels, ages, kept = feedback.reshape(-1), patch_s.reshape(-1), remembered.reshape(-1)
    step = np.float32(elapsed_s)
    last = np.float32(TUNING.patch_lasts_s)
    for cell in range(len(means)):
        age, certain = ages[cell] + step, (on_floor[cell] == 0) | (levels[cell] == LEARN)
        lasts = (on_patch[cell] != 0) & certain & (means[cell] >= TUNING.faint_level) & (age < last)
        ages[cell] = age if lasts else np.float32(0)
        kept[cell] = 255 if lasts else 0
