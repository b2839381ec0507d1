"""The planar filter: components that may be a patch on some surface, such as a slide on a screen.

Such a hull floats, is explained by one plane, and has never moved. So may a sleeper's or a hanging
panel's, so what is set aside here is unknown, unless it lies on a declared occluder.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.classification.hull import Hull
from fg_volumetric.geometry.blocks import SIDE, Blocks, code_of, floor_layer
from fg_volumetric.objects.components import BOTTOM, TOP, X, Y, run_voxels
from fg_volumetric.objects.planes import flatness, flatness_beyond
from fg_volumetric.tuning import TUNING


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
    planar: bool = False


class PlanarFilter:
    """Remembers which components have moved, and examines those that have stopped."""

    def __init__(self, layout: Blocks) -> None:
        self._grid = layout.grid
        self.owner = np.zeros(layout.count, np.int32)
        """For each block, 1 + the component that it held in the last step, or 0."""
        self._met = np.empty((0, 2), np.int32)
        self._histories: list[_History] = []

    def update(self, hull: Hull, runs: Array, labels: Array, count: int, elapsed_s: float) -> Array:
        """Bool for each component: it is planar. Runs of label −1 are left out."""
        sums, predecessors = np.zeros((count, 4)), np.zeros(count, np.int32)
        met = _measure_components(runs, hull.voxels.layout.strides, labels, sums)
        _inherit(met, self._met, self.owner, predecessors)
        self._met = met
        centres = sums[:, :3] / sums[:, 3:] * self._grid.voxel_size
        self._histories = [
            self._follow(predecessor, centre, int(size), elapsed_s)
            for predecessor, centre, size in zip(
                predecessors.tolist(), centres.tolist(), sums[:, 3], strict=True
            )
        ]
        for label, history in enumerate(self._histories):
            if history.still_s >= TUNING.stopped_s:
                history.still_s = 0.0
                history.planar = not history.moved and self._is_planar(hull, runs[labels == label])
        return np.array([history.planar for history in self._histories], bool)

    def _follow(
        self, predecessor: int, centre: list[float], size: int, elapsed_s: float
    ) -> _History:
        if not predecessor:
            return _History(centre, centre, (0, 0, 0), size)
        before = self._histories[predecessor - 1]
        now = _History(**vars(before))
        now.centre, now.size, now.still_s = centre, size, before.still_s + elapsed_s
        least, most = TUNING.same_size_range
        alike = least < size / before.size < most
        if alike and math.dist(centre, before.centre) <= TUNING.fastest_m_per_s * elapsed_s:
            ends = zip(before.travel, centre, before.centre, strict=True)
            now.travel = [far + here - there for far, here, there in ends]
            now.moved |= math.hypot(*now.travel) > TUNING.moved_m
        if math.dist(centre, now.anchor) > TUNING.stopped_m:
            # What has grown or walks on may be a person who has joined it.
            now.anchor, now.still_s = centre, 0.0
            now.planar &= size < before.size
        now.planar &= size < most * before.size
        return now

    def _is_planar(self, hull: Hull, runs: Array) -> bool:
        grid, views = self._grid, hull.views
        if (
            runs[:, BOTTOM].min() - max(floor_layer(grid), 0)
        ) * grid.voxel_size < TUNING.off_floor_m:
            return False
        indices = run_voxels(runs, np.ones(len(runs), bool))
        for axis, side in product(range(2), (-1, 1)):
            layers = indices[:, axis] if side < 0 else grid.shape[axis] - 1 - indices[:, axis]
            # What is left of a patch that each view has partly learned is no longer flat.
            if (layers.max() + 1) * grid.voxel_size <= TUNING.at_wall_m:
                return True
            if (
                layers.min() * grid.voxel_size < TUNING.near_wall_m
                and flatness_beyond(indices, views, axis, side) >= TUNING.planar_share
            ):
                return True
        return flatness(hull.proposed, indices, views) >= TUNING.planar_share


@kernel
def _measure_components(runs: Array, strides: Array, labels: Array, sums: Array) -> Array:
    """Sum each component's x, y, z and voxels, and list (block, label) wherever a run meets one."""
    most = 0
    for run in range(len(runs)):
        most += (runs[run, TOP] - runs[run, BOTTOM]) // SIDE + 2
    met, count = np.empty((most, 2), np.int32), 0
    for run in range(len(runs)):
        x, y, bottom, top = runs[run, X], runs[run, Y], runs[run, BOTTOM], runs[run, TOP]
        if labels[run] < 0:
            continue
        for axis, value in enumerate((x + 0.0, y + 0.0, (bottom + top - 1) / 2, 1.0)):
            sums[labels[run], axis] += (top - bottom) * value
        for z in range(bottom // SIDE * SIDE, top, SIDE):
            met[count, 0], met[count, 1] = code_of(strides, x, y, z) >> 6, labels[run]
            count += 1
    return met[:count]


@kernel
def _inherit(met: Array, met_before: Array, owner: Array, predecessors: Array) -> None:
    """Find the old component that each new one overlaps most, by Boyer and Moore's majority vote,
    and note which component now holds each block."""
    lead = np.zeros(len(predecessors), np.int32)
    for n in range(len(met)):
        before, label = owner[met[n, 0]], met[n, 1]
        if before:
            predecessors[label] = predecessors[label] if lead[label] else before
            lead[label] += 1 if predecessors[label] == before else -1
    for n in range(len(met_before)):
        owner[met_before[n, 0]] = 0
    for n in range(len(met)):
        owner[met[n, 0]] = met[n, 1] + 1
