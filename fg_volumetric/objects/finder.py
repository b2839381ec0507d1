"""The objects stage: which of the hull's voxels are objects, and which object each is part of."""

from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.bodies import no_bodies
from fg_core.settings import FusionSettings
from fg_volumetric.classification.hull import Hull
from fg_volumetric.geometry.blocks import Blocks
from fg_volumetric.objects.bodies import FittedBodies
from fg_volumetric.objects.colours import colour_voxels
from fg_volumetric.objects.components import Parts, Runs
from fg_volumetric.objects.ghosts import GhostFilter
from fg_volumetric.objects.planar_filter import PlanarFilter

OBJECT, GHOST, PLANAR = 0, 1, 2
"""What a voxel of the hull has turned out to be."""


class Objects(NamedTuple):
    """Arrays with a row for each voxel of the hull, in the order of its list."""

    classes: Array
    """(N,) uint8 OBJECT, GHOST or PLANAR."""
    labels: Array
    """(N,) int32 the connected component of each OBJECT voxel, from 0 without gaps."""
    colours: Array | None
    """(N, 3) uint8 BGR; None if no camera sent colour."""
    bodies: Array = no_bodies()
    """STANDING_BODY for each upright body that explains the silhouettes; not by voxel."""


class ObjectFinder:
    """Cuts the hull into objects, and remembers where they were."""

    def __init__(self, layout: Blocks) -> None:
        self._ghosts = GhostFilter(layout.grid)
        self._planar_filter = PlanarFilter(layout)

    def find(
        self, hull: Hull, fit: FittedBodies | None, settings: FusionSettings, elapsed_s: float
    ) -> Objects:
        """The objects of one set, which comes `elapsed_s` after the one before.

        Without a `fit`, nothing is a ghost.
        """
        runs = Runs(hull.voxels)
        if fit is not None:
            bodies, (parts, real) = fit.bodies, self._ghosts.split(runs, fit)
        else:
            bodies, parts = no_bodies(), Parts(runs, np.zeros(len(runs.table), np.int32))
            real = np.ones(parts.count, bool)
        labels, count = parts.join(real)
        classes = (labels < 0).view(np.uint8) * np.uint8(GHOST)
        if settings.remove_phantoms:
            planar = self._planar_filter.update(runs, labels, count, hull.views, elapsed_s)
            if planar.any():
                classes[planar[labels] & (labels >= 0)] = PLANAR
                labels = (np.cumsum(~planar, dtype=np.int32) - 1)[labels]
        colours = colour_voxels(hull.voxels, hull.views)
        return Objects(classes.take(runs.of_voxel), labels.take(runs.of_voxel), colours, bodies)
