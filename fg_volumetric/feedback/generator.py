"""The default feedback: for each cell of a camera, protect it, learn it, or decide alone."""

from typing import NamedTuple

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import LEARN, NO_OPINION, OCCLUDED, PROTECT, UNEXPLAINED
from fg_core.jit import inline, kernel
from fg_volumetric.feedback.reliability import CellCounts
from fg_volumetric.geometry.blocks import SIDE, floor_layer
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.geometry.projection import NEAREST, VOXEL_MASK
from fg_volumetric.geometry.projector import VoxelProjector
from fg_volumetric.objects.colours import cell_colours
from fg_volumetric.objects.finder import Objects
from fg_volumetric.objects.unresolved import Remainder
from fg_volumetric.silhouette import FOREGROUND
from fg_volumetric.tuning import TUNING


class CellFeedback(NamedTuple):
    """How one silhouette compares with the projected volume."""

    levels: Image
    """Each cell's feedback; see fg_core/evidence.py."""
    hidden: Image
    """255 on cells where something may stand between the camera and shape that it misses."""
    counts: CellCounts


class FeedbackGenerator:
    """Makes one camera's feedback, and remembers how long each cell has been protected."""

    def __init__(self, projector: VoxelProjector) -> None:
        self._floor = _floor_cells(projector)
        self.patches = np.zeros(projector.cells, np.uint8)
        """255 on cells known to show a patch, which other cameras may have learned by now."""
        self._no_cells = np.zeros(projector.cells, np.uint8)
        self._patch_s = np.zeros(projector.cells, np.float32)
        self._time_s = 0.0
        self._proven_until_s = np.zeros(projector.cells, np.float64)
        self._credit_s = np.zeros(projector.cells, np.float32)

    def generate(
        self,
        view: HullProjection,
        objects: Objects,
        remainder: Remainder,
        missed: Image | None,
        elapsed_s: float,
        camera_missing: bool,
    ) -> CellFeedback:
        """`missed` marks the cells where this camera misses recovered shape.

        While a camera is missing, shape that it helped to confirm is still there, so what was
        protected is not given up.
        """
        mean, covered, patches = view.silhouette.mean, view.covered, view.patches
        blind = self._no_cells if view.silhouette.blind is None else view.silhouette.blind
        colours = np.empty((0, 3), np.uint8) if objects.colours is None else objects.colours
        hidden = np.zeros_like(mean) if missed is None else missed.copy()
        levels = np.full_like(mean, NO_OPINION)
        if len(remainder.on_occluder):
            # The depth keys number the hull's voxels, which gives each cell's nearest and farthest.
            ends = view.depth_keys[view.cells] & VOXEL_MASK
            cells = view.cells[np.isin(ends, remainder.on_occluder).all(axis=1)]
            covered, patches = covered.copy(), patches.copy()
            covered.flat[cells], patches.flat[cells] = 0, 255
        inside = _answer_covered(
            view.cells, mean, covered, blind, hidden, view.depth_keys,
            cell_colours(view.silhouette), colours, elapsed_s, self._credit_s, levels,
        )  # fmt: skip
        in_doubt = self._painted(view, remainder.unresolved)
        outside = _answer_uncovered(
            mean,
            covered,
            patches,
            in_doubt,
            self._floor,
            elapsed_s,
            camera_missing,
            self._credit_s,
            levels,
        )
        self._time_s += elapsed_s
        _extend_proof(patches, self._floor, self._time_s, self._proven_until_s, levels)
        # On the floor, a patch beside shape may be part of someone who lies there. Remembered, it
        # would take more of them out of the next hull.
        certain = cv2.subtract(patches, self._floor * (levels != LEARN))
        _remember_patches(mean, certain, elapsed_s, self._patch_s, self.patches)
        return CellFeedback(levels, hidden, CellCounts(mean.size, *inside, *outside))

    def _painted(self, view: HullProjection, codes: Array) -> Image:
        if not len(codes):
            return self._no_cells
        view.projector.paint(codes, cells := np.zeros_like(self._no_cells))
        return cells


def _floor_cells(projector: VoxelProjector) -> Image:
    """255 on cells whose rays end on the floor, well within the volume."""
    floor = np.zeros(projector.cells, np.uint8)
    height = floor_layer(projector.blocks.grid) - projector.blocks.first_voxel[:, 2]
    _fill(projector.boxes[(projector.in_view != 0) & (height >= 0) & (height < SIDE)], floor)
    return cv2.erode(floor, np.ones((2 * TUNING.floor_margin_cells + 1,) * 2, np.uint8))


@kernel
def _fill(boxes: Array, cells: Image) -> None:
    for n in range(len(boxes)):
        for y in range(boxes[n, 1], boxes[n, 3] + 1):
            for x in range(boxes[n, 0], boxes[n, 2] + 1):
                cells[y, x] = 255


@kernel
def _extend_proof(
    patches: Image, floor: Image, time_s: float, until_s: Array, levels: Image
) -> None:
    """What is left unexplained where a side has lately shown a patch is the rest of that patch.

    The other cameras have learned it by now, while somebody stood before it in this view.
    """
    for y in range(len(levels)):
        any_set = np.uint8(0)
        for x in range(levels.shape[1]):
            any_set = np.uint8(any_set | patches[y, x] | (levels[y, x] == UNEXPLAINED))
        for x in range(levels.shape[1] if any_set else 0):
            if patches[y, x] and not floor[y, x]:
                until_s[y, x] = time_s + TUNING.proof_lasts_s
            elif levels[y, x] == UNEXPLAINED and time_s < until_s[y, x]:
                levels[y, x] = LEARN


@kernel
def _remember_patches(
    mean: Image, patches: Image, elapsed_s: float, patch_s: Array, remembered: Image
) -> None:
    """A cell that has been a patch for a moment stays one for a while, unless it clears."""
    for y in range(len(mean)):
        any_patch = np.uint8(0)
        for x in range(mean.shape[1]):
            any_patch = np.uint8(any_patch | patches[y, x] | (patch_s[y, x] > 0))
        for x in range(mean.shape[1] if any_patch else 0):
            age = patch_s[y, x] + np.float32(elapsed_s)
            lasts = (
                patches[y, x] and mean[y, x] >= TUNING.faint_level and age < TUNING.patch_span_s[1]
            )
            patch_s[y, x] = age if lasts else 0
            remembered[y, x] = 255 if lasts and age >= TUNING.patch_span_s[0] else 0


@inline
def _steps_to(marks: Image, level: int, mean: Image, y: int, x: int) -> int:
    """How far foreground leads straight from this cell to a mark of `level`, up to the reach."""
    least = TUNING.reach_cells
    for direction in range(9):
        row, column = y, x
        for steps in range(1, least if direction != 4 else 0):
            row, column = row + direction // 3 - 1, column + direction % 3 - 1
            if not (
                0 <= row < marks.shape[0]
                and 0 <= column < marks.shape[1]
                and mean[row, column] >= FOREGROUND // 2
            ):
                break
            if marks[row, column] >= level:
                least = steps
                break
    return least


@inline
def _alike(image: Image, y: float, x: float, colours: Array, voxel: int) -> bool:
    row, column = int(y * image.shape[0]), int(x * image.shape[1])
    for channel in range(3):
        if (
            abs(np.int64(image[row, column, channel]) - colours[voxel, channel])
            > TUNING.same_colour_levels
        ):
            return False
    return True


@kernel
def _answer_covered(
    cells: Array,
    mean: Image,
    shape: Image,
    blind: Image,
    hidden: Image,
    depth_keys: Array,
    image: Image,
    colours: Array,
    elapsed_s: float,
    credit_s: Array,
    feedback: Image,
) -> tuple[int, int]:
    """Give feedback on the cells that the volume covers. Returns how many lie well inside it, and
    how many of those the camera misses.

    Where a camera misses shape, it is camouflaged if it shows the colour that the other cameras see
    on that shape. Otherwise it stays in `hidden`: something may stand in front of it.
    """
    rows, columns = mean.shape
    inside = missed = 0
    for cell in cells:
        y = cell // columns
        x = cell - y * columns
        if not shape[y, x]:
            continue
        above, below = max(y - 1, 0), min(y + 1, rows - 1)
        left, right = max(x - 1, 0), min(x + 1, columns - 1)
        core = (
            shape[above, left] & shape[above, right] & shape[below, left] & shape[below, right]
        ) != 0
        feedback[y, x] = TUNING.inside_level if core else TUNING.outline_level
        inside += core and not blind[y, x]
        credit_s[y, x] = min(max(credit_s[y, x], 0) + elapsed_s, TUNING.most_credit_s)
        if mean[y, x] >= FOREGROUND:
            if core and mean[y, x] >= TUNING.solid_level:
                feedback[y, x] = PROTECT
            continue
        missed += core and not blind[y, x]
        voxel = depth_keys[cell, NEAREST] & VOXEL_MASK
        if len(image) and _alike(image, (y + 0.5) / rows, (x + 0.5) / columns, colours, voxel):
            feedback[y, x], hidden[y, x] = PROTECT if core else TUNING.outline_level, 0
    return inside, missed


@kernel
def _answer_uncovered(
    mean: Image,
    shape: Image,
    patches: Image,
    in_doubt: Image,
    floor: Image,
    elapsed_s: float,
    camera_missing: bool,
    credit_s: Array,
    feedback: Image,
) -> tuple[int, int]:
    """Give feedback on foreground that the volume does not cover. Returns how many cells are
    foreground, and how many of those neither the volume nor a patch explains."""
    foreground = unexplained = 0
    for y in range(mean.shape[0]):
        any_set = np.uint8(0)
        for x in range(mean.shape[1]):
            any_set = np.uint8(any_set | mean[y, x])
        if not any_set:
            credit_s[y] = 0
            continue
        left_over = 0
        for x in range(mean.shape[1]):
            credit_s[y, x] *= np.float32(mean[y, x] != 0)
            foreground += mean[y, x] >= FOREGROUND
            left_over |= (mean[y, x] >= TUNING.faint_level) & (shape[y, x] == 0)
        for x in range(mean.shape[1] if left_over else 0):
            if mean[y, x] < TUNING.faint_level or shape[y, x]:
                continue
            unexplained += mean[y, x] >= FOREGROUND and not patches[y, x]
            steps = _steps_to(shape, 1, mean, y, x)
            attached = steps < TUNING.reach_cells
            if in_doubt[y, x]:
                feedback[y, x] = TUNING.beside_level
            elif attached and floor[y, x] and (patches[y, x] or steps > 1):
                feedback[y, x] = TUNING.toe_or_shadow_level
            elif patches[y, x]:
                # Next to a solid body, what looks like its shadow may be a part of it. The thin
                # rim that a slide leaves in the hull is no such body.
                steps = _steps_to(feedback, TUNING.inside_level, mean, y, x) if attached else steps
                feedback[y, x] = OCCLUDED if steps < TUNING.reach_cells else LEARN
            elif attached or (camera_missing and credit_s[y, x] > TUNING.unexplained_s):
                feedback[y, x] = TUNING.beside_level
            else:
                credit_s[y, x] -= elapsed_s
                # Whatever hides the floor stands in the volume, where the others would see it.
                # In front of a wall it may be outside, so it has until it stops moving.
                if credit_s[y, x] < (0 if floor[y, x] else -TUNING.unexplained_s):
                    feedback[y, x] = UNEXPLAINED
    return foreground, unexplained
