"""The space that known occluders hide, and which of it something may have entered.

Pockets beside a robot are hidden from every camera, and move with it. One that was empty stays
empty until something touches it.
"""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_core.robots.tuning import TUNING as ROBOT_TUNING
from fg_volumetric.geometry.blocks import LANES, Blocks
from fg_volumetric.geometry.coverage import in_at_least
from fg_volumetric.robots.pockets import PocketFinder
from fg_volumetric.robots.tuning import TUNING
from fg_volumetric.silhouette import Silhouette
from fg_volumetric.tuning import TUNING as FUSION_TUNING

_NOWHERE = np.empty((0, 3), np.int16)


def hidden_voxels(
    voters: Sequence[Silhouette], covered: Array, spheres: Array, solid: Array, min_views: int
) -> Array:
    """The codes of the voxels that occluders hide from so many views that fewer than `min_views`
    are left, and that none of those shows to be free.

    `covered` has a bit for each voxel that is known but for the occluders. Those are (N, 4)
    `spheres` and the `solid` codes, whose own voxels are left out.
    """
    layout = voters[0].projector.blocks
    proving = [each for each in voters if each.evidence.vouched]
    words = covered & ~in_at_least([each.projector.detecting for each in proving], min_views)
    balls = (spheres - (*layout.grid.origin, 0)) / layout.grid.voxel_size
    _clear_solids(balls, solid, layout.shape, words.view(np.int64))
    blocks = np.flatnonzero(words).astype(np.int32)
    words, values = words[blocks], np.zeros((len(blocks), LANES), np.uint8)
    for each in proving:
        each.projector.sample(blocks, each.probability, values)
        background = np.packbits(values < FUSION_TUNING.faint_level, bitorder="little")
        words &= ~(background.view(np.uint64) & each.projector.detecting[blocks])
    return _codes(blocks, words.view(np.int64))


class HiddenSpace:
    """Follows from set to set which pockets something may be in."""

    def __init__(self, layout: Blocks) -> None:
        self._layout, self._pockets = layout, PocketFinder(layout.grid)
        self._around = (
            np.array(list(product((0, -1, 1), repeat=3))) @ layout.corner_steps[[4, 2, 1]]
        )
        self._before: Array | None = None
        """Where something was, or may have been; None while anything may be anywhere."""
        self.touched = False
        """Something touches the hidden space."""

    def forget(self) -> None:
        """For a set in which the cameras could not follow what moves."""
        self._before = None

    def update(
        self, hidden: Array, occupied: Array, unresolved: Array, smallest_object_m: float
    ) -> tuple[Array, Array]:
        """From three sets of codes, (N, 3) indices: the `hidden` voxels that something may be in,
        and those of them and of `unresolved` that a person, or a part of one, may be in."""
        layout, size = self._layout, self._layout.grid.voxel_size
        doubtful = self._pockets.find(
            layout.indices(unresolved), self._beside(unresolved, occupied)
        )
        bodily = (doubtful.touches != 0) | (doubtful.count * size**3 >= TUNING.least_body_m3)
        now = np.concatenate([layout.indices(occupied), doubtful.voxels[bodily]])
        voxels = layout.indices(hidden)
        before = voxels
        if self._before is not None:
            at_side = (voxels[:, :2] % np.subtract(layout.grid.shape[:2], 1).clip(1) == 0).any(
                axis=1
            )
            before = np.concatenate([self._before, voxels[at_side]])
        pockets = self._pockets.find(voxels, now, before)
        touched, side_m = (
            pockets.touches & 1 != 0,
            (pockets.side + 1) * size * (pockets.touches > 1),
        )
        self.touched = bool(touched.any())
        entered = pockets.voxels[touched | (side_m > smallest_object_m + 1e-6)]
        by_person = pockets.voxels[touched | (side_m > ROBOT_TUNING.person_width_m + 1e-6)]
        self._before = np.concatenate([now, entered])
        return entered, np.concatenate([doubtful.voxels[bodily], by_person])

    def _beside(self, codes: Array, occupied: Array) -> Array:
        """(N, 3) indices of the `codes` whose blocks are at most one block from an occupied one."""
        if not (len(codes) and len(occupied)):
            return _NOWHERE
        taken = np.zeros(self._layout.count, bool)
        taken[occupied // LANES] = True
        near = taken.take((codes // LANES)[:, None] + self._around, mode="clip").any(axis=1)
        return self._layout.indices(codes[near])


@kernel
def _clear_solids(balls: Array, solid: Array, shape: tuple[int, ...], words: Array) -> None:
    """Clear the `solid` codes, and the voxels whose centres lie in balls, which are in voxels."""
    for code in solid:
        words[code >> 6] &= ~(1 << (code & 63))
    for n in range(len(balls)):
        a, b, c, radius = balls[n, 0] - 0.5, balls[n, 1] - 0.5, balls[n, 2] - 0.5, balls[n, 3]
        for x in range(max(math.ceil(a - radius), 0), min(int(a + radius) + 1, 4 * shape[0])):
            for y in range(max(math.ceil(b - radius), 0), min(int(b + radius) + 1, 4 * shape[1])):
                for z in range(
                    max(math.ceil(c - radius), 0), min(int(c + radius) + 1, 4 * shape[2])
                ):
                    if (x - a) ** 2 + (y - b) ** 2 + (z - c) ** 2 <= radius**2:
                        block = ((x >> 2) * shape[1] + (y >> 2)) * shape[2] + (z >> 2)
                        words[block] &= ~(1 << (16 * (x & 3) + 4 * (y & 3) + (z & 3)))


@kernel
def _codes(blocks: Array, words: Array) -> Array:
    codes, count = np.empty(64 * len(blocks), np.int32), 0
    for n in range(len(blocks)):
        left = words[n]
        while left:
            codes[count] = blocks[n] << 6 | trailing_zeros(left)  # type: ignore[call-arg]
            count, left = count + 1, left & left - 1
    return codes[:count]
