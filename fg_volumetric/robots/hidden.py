"""The space that known occluders hide, and which of it something may have entered.

Pockets beside a robot are hidden from every camera, and move with it. One that was empty stays
empty until something touches it.
"""

import math
from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_core.robots.tuning import TUNING as ROBOT_TUNING
from fg_volumetric.geometry.blocks import LANES, Blocks, Voxels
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
    proving = [each for each in voters if each.proves_free]
    detecting = np.array([each.projector.detecting for each in proving], np.uint64)
    words = covered & ~in_at_least(detecting.reshape(-1, layout.count), min_views)
    grid = np.array([*layout.grid.origin, layout.grid.voxel_size])
    blocks = _clear_solids(spheres, solid, grid, layout.shape, words.view(np.int64))
    for each in proving:
        each.projector.clear_background(each.probability, FUSION_TUNING.faint_level, blocks, words)
    return Voxels(blocks, words[blocks]).codes()


class HiddenSpace:
    """Follows from set to set which pockets something may be in."""

    def __init__(self, layout: Blocks) -> None:
        self._layout, self._pockets = layout, PocketFinder(layout.grid)
        self._before: Array | None = None
        """Where something was, or may have been; None while anything may be anywhere."""
        self.touched = False
        """Something touches the hidden space."""

    def forget(self) -> None:
        """For a set in which the cameras could not follow what moves."""
        self._before = None

    def update(
        self,
        hidden: Array,
        occupied: Array,
        unresolved: Array,
        ghosts: Array,
        smallest_object_m: float,
    ) -> tuple[Array, Array]:
        """From sets of codes, (N, 3) indices: the `hidden` voxels that something may be in, and
        those of them and of `unresolved` that a person, or a part of one, may be in.

        A small unresolved pocket may be a limb if it touches an object. So may one that lies beside
        an object, as a hand whose sleeve is missed, unless the objects explain it: the `ghosts`.
        """
        layout, size = self._layout, self._layout.grid.voxel_size
        now, bodily = layout.indices(occupied), _NOWHERE
        if len(unresolved):
            beside = self._beside(unresolved[~np.isin(unresolved, ghosts)], occupied)
            found = self._pockets.find(layout.indices(unresolved), now, beside)
            large = found.size * size**3 >= TUNING.least_body_m3
            bodily = found.voxels[(found.touches & 3 != 0) | large]
            now = np.concatenate([now, bodily])
        voxels = layout.indices(hidden)
        pockets = self._pockets.find(voxels, now, voxels if self._before is None else self._before)
        self.touched, self._before = False, now
        if not pockets.touches.any():
            return _NOWHERE, bodily
        touched = pockets.touches & 1 != 0
        # A cube fits if it is less than a voxel longer than the pocket's.
        side_m = (pockets.side + 1) * size * (pockets.touches > 1) - 1e-6
        entered = pockets.voxels[touched | (side_m > smallest_object_m)]
        by_person = pockets.voxels[touched | (side_m > ROBOT_TUNING.person_width_m)]
        self.touched, self._before = bool(touched.any()), np.concatenate([now, entered])
        return entered, np.concatenate([bodily, by_person])

    def detached_hands(self, ghosts: Array, objects: Array) -> Array:
        """Those of (N, 3) `ghosts` that are small enough, and near enough to (M, 3) `objects`."""
        size, found = self._layout.grid.voxel_size, self._pockets.find(ghosts)
        small = found.voxels[found.size * size**3 <= TUNING.hand_m3]
        return small[within_reach(small, objects, TUNING.forearm_m / size)]

    def _beside(self, codes: Array, occupied: Array) -> Array:
        """(N, 3) indices of the `codes` whose blocks are at most one block from an occupied one."""
        if not len(occupied):
            return _NOWHERE
        taken = np.zeros(self._layout.count, bool)
        taken[occupied // LANES] = True
        near = taken.take((codes // LANES)[:, None] + self._layout.neighbours, mode="clip").any(
            axis=1
        )
        return self._layout.indices(codes[near])


@kernel
def within_reach(voxels: Array, others: Array, reach: float) -> Array:
    """Bool for each of (N, 3) `voxels`: one of the `others` is at most `reach` voxels away."""
    near = np.zeros(len(voxels), np.bool_)
    for n in range(len(voxels)):
        for m in range(len(others)):
            x, y = voxels[n, 0] - others[m, 0], voxels[n, 1] - others[m, 1]
            if x * x + y * y + (voxels[n, 2] - others[m, 2]) ** 2 <= reach * reach:
                near[n] = True
                break
    return near


@kernel
def _clear_solids(
    spheres: Array, solid: Array, grid: Array, shape: tuple[int, ...], words: Array
) -> Array:
    """Clear the `solid` codes, and the voxels whose centres lie in spheres. Returns the blocks that
    have any left. `grid` is its origin and its voxel size, and `shape` counts blocks."""
    for code in solid:
        words[code >> 6] &= ~(1 << (code & 63))
    for n in range(len(spheres)):
        a, b = (spheres[n, 0] - grid[0]) / grid[3] - 0.5, (spheres[n, 1] - grid[1]) / grid[3] - 0.5
        c, radius = (spheres[n, 2] - grid[2]) / grid[3] - 0.5, spheres[n, 3] / grid[3]
        for x in range(max(math.ceil(a - radius), 0), min(int(a + radius) + 1, 4 * shape[0])):
            for y in range(max(math.ceil(b - radius), 0), min(int(b + radius) + 1, 4 * shape[1])):
                for z in range(
                    max(math.ceil(c - radius), 0), min(int(c + radius) + 1, 4 * shape[2])
                ):
                    if (x - a) ** 2 + (y - b) ** 2 + (z - c) ** 2 <= radius**2:
                        block = ((x >> 2) * shape[1] + (y >> 2)) * shape[2] + (z >> 2)
                        words[block] &= ~(1 << (16 * (x & 3) + 4 * (y & 3) + (z & 3)))
    return np.flatnonzero(words).astype(np.int32)
