"""What fusion tells a camera about each cell: protect it, learn it, or decide alone."""

from typing import NamedTuple

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import LEARN, NO_OPINION, PROTECT
from fg_core.jit import inline, kernel
from fg_volumetric.blocks import SIDE
from fg_volumetric.colours import cell_colours
from fg_volumetric.flats import floor_layer
from fg_volumetric.projection import FARTHEST, NEAREST, VOXEL_MASK
from fg_volumetric.sight import Sight
from fg_volumetric.view import FOREGROUND, View

REAL, GHOST, PHANTOM = 0, 1, 2
"""What a drawn voxel has turned out to be."""

INSIDE, RIM, BESIDE = 170, 135, 129
"""Feedback within the projected volume, on its outline, and on foreground next to it."""
TOE_OR_SHADOW = 64
"""On the floor next to shape, only strong evidence is kept."""
FAINT = 16
PATCH_FROM_S, PATCH_UNTIL_S = 0.15, 5.0
STRAY_S = 0.8
"""Foreground without support is learned once it has stayed this long."""
MOST_CREDIT_S = 4.0
"""A cell that has been protected is spared for as long again, up to this."""
REACH_CELLS = 6
"""Foreground this near to shape may be a thin part of it, or one that is outside the volume."""
SAME_COLOUR = 20


class Tally(NamedTuple):
    """Counts of cells in one step."""

    inside: int
    missed: int
    """Inside the projected volume, yet background."""
    foreground: int
    stray: int
    """Foreground that neither the volume nor a patch explains."""


class Judge:
    """The memory of one camera's cells."""

    def __init__(self, sight: Sight) -> None:
        self.sight = sight
        self._floor = _floor_cells(sight)
        self.patches = np.zeros(sight.cells, np.uint8)
        """255 on cells known to show a patch, which other cameras may have learned by now."""
        self._patch_s = np.zeros(sight.cells, np.float32)
        self._credit_s = np.zeros(sight.cells, np.float32)

    def judge(
        self, view: View, kinds: Array, colours: Array | None, elapsed_s: float, *, patient: bool
    ) -> tuple[Image, Tally]:
        """Feedback for each cell. While `patient`, what was protected is not given up."""
        if colours is None:
            colours = np.empty((0, 3), np.uint8)
        feedback = np.full(self.sight.cells, NO_OPINION, np.uint8)
        _drop_phantoms(view.cells, view.ends, kinds, view.covered.ravel(), view.flat.ravel())
        inside, missed = _judge_shape(
            view.cells, view.mean, view.covered, view.excused, view.ends, cell_colours(view),
            colours, elapsed_s, self._credit_s, feedback,
        )  # fmt: skip
        foreground, stray = _judge_rest(
            view.mean, view.covered, view.flat, self._floor, elapsed_s, patient, self._credit_s,
            feedback,
        )  # fmt: skip
        _remember(view.mean, view.flat, elapsed_s, self._patch_s, self.patches)
        return feedback, Tally(inside, missed, foreground, stray)


def _floor_cells(sight: Sight) -> Image:
    """255 on cells whose rays end on the floor, well within the volume."""
    floor = np.zeros(sight.cells, np.uint8)
    height = floor_layer(sight.blocks.grid) - sight.blocks.first_voxel[:, 2]
    _fill(sight.boxes[(sight.in_view != 0) & (height >= 0) & (height < SIDE)], floor)
    return cv2.erode(floor, np.ones((9, 9), np.uint8))


@kernel
def _fill(boxes: Array, cells: Image) -> None:
    for n in range(len(boxes)):
        for y in range(boxes[n, 1], boxes[n, 3] + 1):
            for x in range(boxes[n, 0], boxes[n, 2] + 1):
                cells[y, x] = 255


@kernel
def _drop_phantoms(cells: Array, ends: Array, kinds: Array, covered: Image, flat: Image) -> None:
    for cell in cells:
        near, far = (
            kinds[ends[cell, NEAREST] & VOXEL_MASK],
            kinds[ends[cell, FARTHEST] & VOXEL_MASK],
        )
        if min(near, far) != REAL and max(near, far) == PHANTOM:
            covered[cell], flat[cell] = 0, 255


@kernel
def _remember(mean: Image, flat: Image, elapsed_s: float, patch_s: Array, patches: Image) -> None:
    """A cell that has been a patch for a moment stays one for a while, unless it clears."""
    for y in range(len(mean)):
        any_patch = np.uint8(0)
        for x in range(mean.shape[1]):
            any_patch = np.uint8(any_patch | flat[y, x] | (patch_s[y, x] > 0))
        for x in range(mean.shape[1] if any_patch else 0):
            age = patch_s[y, x] + np.float32(elapsed_s)
            lasts = flat[y, x] and mean[y, x] >= FAINT and age < PATCH_UNTIL_S
            patch_s[y, x] = age if lasts else 0
            patches[y, x] = 255 if lasts and age >= PATCH_FROM_S else 0


@inline
def _steps_to(shape: Image, mean: Image, y: int, x: int) -> int:
    """How far foreground leads straight from this cell to shape, or REACH_CELLS if not so soon."""
    least = REACH_CELLS
    for direction in range(9):
        row, column = y, x
        for steps in range(1, least if direction != 4 else 0):
            row, column = row + direction // 3 - 1, column + direction % 3 - 1
            if not (
                0 <= row < shape.shape[0]
                and 0 <= column < shape.shape[1]
                and mean[row, column] >= FOREGROUND // 2
            ):
                break
            if shape[row, column]:
                least = steps
                break
    return least


@inline
def _alike(image: Image, y: float, x: float, colours: Array, voxel: int) -> bool:
    row, column = int(y * image.shape[0]), int(x * image.shape[1])
    for channel in range(3):
        if abs(np.int64(image[row, column, channel]) - colours[voxel, channel]) > SAME_COLOUR:
            return False
    return True


@kernel
def _judge_shape(
    cells: Array,
    mean: Image,
    shape: Image,
    excused: Image,
    ends: Array,
    image: Image,
    colours: Array,
    elapsed_s: float,
    credit_s: Array,
    feedback: Image,
) -> tuple[int, int]:
    """Judge the cells that the volume covers.

    Where a camera misses shape, it is camouflaged if it shows the colour that the other cameras see
    on that shape. Otherwise it stays `excused`: something may stand in front of it.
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
        feedback[y, x] = INSIDE if core else RIM
        inside += core
        credit_s[y, x] = min(max(credit_s[y, x], 0) + elapsed_s, MOST_CREDIT_S)
        if mean[y, x] >= FOREGROUND:
            if core and mean[y, x] >= 250:
                feedback[y, x] = PROTECT
            continue
        missed += core
        voxel = ends[cell, NEAREST] & VOXEL_MASK
        if len(image) and _alike(image, (y + 0.5) / rows, (x + 0.5) / columns, colours, voxel):
            feedback[y, x], excused[y, x] = PROTECT if core else RIM, 0
    return inside, missed


@kernel
def _judge_rest(
    mean: Image,
    shape: Image,
    flat: Image,
    floor: Image,
    elapsed_s: float,
    patient: bool,
    credit_s: Array,
    feedback: Image,
) -> tuple[int, int]:
    """Judge foreground that the volume does not cover."""
    foreground = stray = 0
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
            left_over |= (mean[y, x] >= FAINT) & (shape[y, x] == 0)
        for x in range(mean.shape[1] if left_over else 0):
            if mean[y, x] < FAINT or shape[y, x]:
                continue
            stray += mean[y, x] >= FOREGROUND and not flat[y, x]
            steps = _steps_to(shape, mean, y, x)
            attached = steps < REACH_CELLS
            if attached and floor[y, x] and (flat[y, x] or steps > 1):
                feedback[y, x] = TOE_OR_SHADOW
            elif flat[y, x]:
                feedback[y, x] = LEARN
            elif attached or (patient and credit_s[y, x] > STRAY_S):
                feedback[y, x] = BESIDE
            else:
                credit_s[y, x] -= elapsed_s
                # Whatever hides the floor stands in the volume, where the others would see it.
                # In front of a wall it may be outside, so it has until it stops moving.
                if credit_s[y, x] < (0 if floor[y, x] else -STRAY_S):
                    feedback[y, x] = LEARN
    return foreground, stray
