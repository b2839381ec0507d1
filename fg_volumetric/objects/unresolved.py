"""Unresolved voxels: in no object, yet not shown to be free, and so unknown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.regions import Box
from fg_volumetric.classification.classifier import VoxelClassifier
from fg_volumetric.classification.hull import Hull
from fg_volumetric.classification.inconsistent_hull import inconsistent_hull
from fg_volumetric.geometry.blocks import Blocks
from fg_volumetric.geometry.coverage import Coverage
from fg_volumetric.objects.finder import OBJECT, PLANAR, Objects
from fg_volumetric.objects.planes import lies_on_occluder
from fg_volumetric.objects.pockets import PocketFilter

_NONE = np.empty(0, np.int32)


class Remainder(NamedTuple):
    """What the objects leave over."""

    unresolved: Array = _NONE
    """The codes of the voxels that are unknown for this instant."""
    on_occluder: Array = _NONE
    """The hull's numbers of voxels that are free, as a patch on a declared occluder."""
    may_hide_people: Array | None = None
    """(N, 3) indices of the unresolved voxels that a person, or a part of one, may be in, if that
    has been worked out."""
    faint_parts: Array = np.empty((0, 3), np.int16)
    """(M, 3) indices of what is seen of the objects, but too faintly to be occupied."""


class RemainderSorter:
    """Decides which of the voxels that filters and vetoes have left out are unknown."""

    def __init__(self, layout: Blocks, occluders: Sequence[Box]) -> None:
        self._pockets, self._occluders = PocketFilter(layout), occluders

    def sort(
        self, classifier: VoxelClassifier, hull: Hull, objects: Objects, coverage: Coverage
    ) -> Remainder:
        """Only voxels of `coverage` can be unresolved: the others are unknown in any case."""
        codes, is_object = hull.voxels.codes, objects.classes == OBJECT
        planar = np.flatnonzero(objects.classes == PLANAR) if self._occluders else _NONE
        if len(planar) and not lies_on_occluder(hull.voxels, planar, hull.views, self._occluders):
            planar = _NONE
        if not coverage.count:
            return Remainder(on_occluder=planar)
        set_aside = ~is_object
        set_aside[planar] = False
        inconsistent = inconsistent_hull(classifier, hull, coverage.words)
        in_doubt = np.concatenate([codes[set_aside], hull.unsupported, inconsistent])
        smallest_m = classifier.settings.smallest_object_m
        unresolved = self._pockets.keep_large(
            in_doubt, codes[is_object], coverage.words, smallest_m
        )
        return Remainder(unresolved, planar)
