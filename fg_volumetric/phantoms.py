"""Phantoms: patches on surfaces other than the floor and the sides, such as a slide on a screen.

Their hull floats, is explained by one plane, and has never moved.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.blocks import SIDE, Blocks
from fg_volumetric.components import BOTTOM, TOP, Runs, X, Y
from fg_volumetric.flats import flatness, flatness_beyond, floor_layer
from fg_volumetric.shape import Shape
from fg_volumetric.view import View

MOVED_M = 0.4
STEP_M = 0.1
FASTEST_M_PER_S = 4.0
STILL_S = 0.4
"""A component is examined each time that it has stayed put this long."""
OFF_FLOOR_M = 0.3
AT_WALL_M, NEAR_WALL_M = 0.2, 1.0
FLAT_SHARE = 0.85


@dataclass
class _History:
    centre: Sequence[float]
    anchor: Sequence[float]
    """Where it last stopped."""
    travel: Sequence[float]
    """The sum of its steps, without the jumps that come from merging or a change of slide."""
    size: int
    still_s: float = 0.0
    moved: bool = False
    phantom: bool = False


class Phantoms:
    """Remembers which components have moved, and examines those that have stopped."""

    def __init__(self, layout: Blocks) -> None:
        self._grid = layout.grid
        self.owner = np.zeros(layout.count, np.int32)
        """For each block, 1 + the component that it held in the last step, or 0."""
        self._met = np.empty((0, 2), np.int32)
        self._histories: list[_History] = []

    def update(
        self, runs: Runs, labels: Array, count: int, views: Sequence[View], elapsed_s: float
    ) -> Array:
        """Bool for each component: it is a phantom. Runs of label −1 are left out."""
        shape = runs.shape
        sums, heirs = np.zeros((count, 4)), np.zeros(count, np.int32)
        met = _survey(runs.table, shape.slots, shape.codes, labels, sums)
        _inherit(met, self._met, self.owner, heirs)
        self._met = met
        centres = sums[:, :3] / sums[:, 3:] * self._grid.voxel_size
        self._histories = [
            self._follow(heir, centre, int(size), elapsed_s)
            for heir, centre, size in zip(heirs.tolist(), centres.tolist(), sums[:, 3], strict=True)
        ]
        for label, history in enumerate(self._histories):
            if history.still_s >= STILL_S:
                history.still_s = 0.0
                voxels = np.flatnonzero((labels == label).take(runs.of_voxel))
                history.phantom = self._is_patch(shape, voxels, views, moved=history.moved)
        return np.array([history.phantom for history in self._histories], bool)

    def _follow(self, heir: int, centre: list[float], size: int, elapsed_s: float) -> _History:
        if not heir:
            return _History(centre, centre, (0, 0, 0), size)
        before = self._histories[heir - 1]
        now = _History(**vars(before))
        now.centre, now.size, now.still_s = centre, size, before.still_s + elapsed_s
        alike = 0.7 < size / before.size < 1.4
        if alike and math.dist(centre, before.centre) <= FASTEST_M_PER_S * elapsed_s:
            ends = zip(before.travel, centre, before.centre, strict=True)
            now.travel = [far + here - there for far, here, there in ends]
            now.moved |= math.hypot(*now.travel) > MOVED_M
        if math.dist(centre, now.anchor) > STEP_M:
            # What has grown or walks on may be a person who has joined it.
            now.anchor, now.still_s = centre, 0.0
            now.phantom &= size < before.size
        now.phantom &= size < 1.4 * before.size
        return now

    def _is_patch(self, shape: Shape, voxels: Array, views: Sequence[View], *, moved: bool) -> bool:
        indices, grid = shape.indices[voxels], self._grid
        if (indices[:, 2].min() - max(floor_layer(grid), 0)) * grid.voxel_size < OFF_FLOOR_M:
            return False
        for axis, side in product(range(2), (-1, 1)):
            layers = indices[:, axis] if side < 0 else grid.shape[axis] - 1 - indices[:, axis]
            # What is left of a patch that each view has partly learned is no longer flat.
            if (layers.max() + 1) * grid.voxel_size <= AT_WALL_M:
                return True
            if (
                not moved
                and layers.min() * grid.voxel_size < NEAR_WALL_M
                and flatness_beyond(shape, voxels, views, axis, side) >= FLAT_SHARE
            ):
                return True
        return not moved and flatness(shape, voxels, views) >= FLAT_SHARE


@kernel
def _survey(runs: Array, slots: Array, codes: Array, labels: Array, sums: Array) -> Array:
    """Sum each component's x, y, z and voxels, and list (block, label) wherever a run meets one."""
    met, count = np.empty((len(codes), 2), np.int32), 0
    for run in range(len(runs)):
        x, y, bottom, top = runs[run, X], runs[run, Y], runs[run, BOTTOM], runs[run, TOP]
        if labels[run] < 0:
            continue
        for axis, value in enumerate((x + 0.0, y + 0.0, (bottom + top - 1) / 2, 1.0)):
            sums[labels[run], axis] += (top - bottom) * value
        for z in range(bottom // SIDE * SIDE, top, SIDE):
            met[count, 0], met[count, 1] = codes[slots[x, y, max(z, bottom)] - 1] >> 6, labels[run]
            count += 1
    return met[:count]


@kernel
def _inherit(met: Array, met_before: Array, owner: Array, heirs: Array) -> None:
    """Elect the old component that each new one overlaps most, by Boyer and Moore's majority vote,
    and hand the blocks over."""
    lead = np.zeros(len(heirs), np.int32)
    for n in range(len(met)):
        before, label = owner[met[n, 0]], met[n, 1]
        if before:
            heirs[label] = heirs[label] if lead[label] else before
            lead[label] += 1 if heirs[label] == before else -1
    for n in range(len(met_before)):
        owner[met_before[n, 0]] = 0
    for n in range(len(met)):
        owner[met[n, 0]] = met[n, 1] + 1
