"""Unresolved voxels: in no object, yet not shown to be free, and so unknown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.regions import Box
from fg_core.settings import FusionSettings
from fg_volumetric.classification.hull import Hull
from fg_volumetric.geometry.blocks import NO_VOXELS, Blocks, Voxels
from fg_volumetric.geometry.coverage import Coverage
from fg_volumetric.geometry.voxel_set import VoxelSet
from fg_volumetric.objects.components import run_voxels
from fg_volumetric.objects.finder import GHOST, PLANAR, Objects
from fg_volumetric.objects.planes import lies_on_occluder
from fg_volumetric.objects.pockets import large_pockets


class Remainder(NamedTuple):
    """What the objects leave over."""

    unresolved: Voxels = NO_VOXELS
    """Those that are unknown for this instant."""
    on_occluder: Voxels = NO_VOXELS
    """The hull's voxels that are free, as a patch on a declared occluder."""
    may_hide_people: Array | None = None
    """(N, 3) indices of the unresolved voxels that a person, or a part of one, may be in, if that
    has been worked out."""
    faint_parts: Array = np.empty((0, 3), np.int16)
    """(M, 3) indices of what is seen of the objects, but too faint or detached to be occupied."""


class RemainderSorter:
    """Decides which of the voxels that filters and vetoes have left out are unknown."""

    def __init__(self, layout: Blocks, occluders: Sequence[Box]) -> None:
        self._occluders = occluders
        self._in_doubt, self._occupied = VoxelSet(layout), VoxelSet(layout)

    def sort(
        self,
        hull: Hull,
        inconsistent: Voxels,
        objects: Objects,
        coverage: Coverage,
        settings: FusionSettings,
    ) -> Remainder:
        """Only voxels of `coverage` can be unresolved: the others are unknown in any case."""
        on_occluder, doubted = NO_VOXELS, objects.of_run < 0
        if self._occluders and (planar := objects.of_run == PLANAR).any():
            indices = run_voxels(objects.runs, planar)
            if lies_on_occluder(indices, hull.views, self._occluders):
                on_occluder = Voxels.of(objects.layout.codes(indices))
                doubted = objects.of_run == GHOST
        if not coverage.count:
            return Remainder(on_occluder=on_occluder)
        set_aside = Voxels.of(objects.codes(doubted))
        self._in_doubt.fill(set_aside, *hull.unsupported, inconsistent)
        if not len(self._in_doubt.blocks):
            return Remainder(on_occluder=on_occluder)
        self._occupied.fill(hull.voxels.voxels())
        self._occupied.remove(set_aside)
        self._occupied.remove(on_occluder)
        unresolved = large_pockets(
            self._in_doubt, self._occupied, coverage.words, settings.smallest_object_m
        )
        return Remainder(unresolved, on_occluder)
