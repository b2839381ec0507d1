"""The objects stage: which of the hull's voxels are objects, and which object each is part of."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fg_core.arrays import Array
from fg_core.bodies import no_bodies
from fg_core.settings import FusionSettings
from fg_volumetric.classification.hull import Hull
from fg_volumetric.geometry.blocks import Blocks
from fg_volumetric.objects.bodies import FittedBodies
from fg_volumetric.objects.components import BOTTOM, TOP, Parts, find_runs, run_voxels
from fg_volumetric.objects.ghosts import GhostFilter
from fg_volumetric.objects.planar_filter import PlanarFilter

GHOST, PLANAR = -1, -2
"""The labels of the parts of the hull that are no object."""


@dataclass(frozen=True, eq=False)
class Objects:
    """What each vertical run of the hull has turned out to be."""

    layout: Blocks
    runs: Array = field(default_factory=lambda: np.empty((0, 4), np.int32))
    """As `find_runs` gives them."""
    of_run: Array = field(default_factory=lambda: np.empty(0, np.int32))
    """(R,) the run's connected component, from 0 without gaps; or GHOST or PLANAR."""
    bodies: Array = field(default_factory=no_bodies)
    """STANDING_BODY for each upright body that explains the silhouettes."""

    @cached_property
    def indices(self) -> Array:
        """(N, 3) int16 the voxels of all components."""
        return run_voxels(self.runs, self.of_run >= 0)

    @cached_property
    def labels(self) -> Array:
        """(N,) int32 the component of each of `indices`."""
        return self.of_run.repeat((self.runs[:, TOP] - self.runs[:, BOTTOM]) * (self.of_run >= 0))

    def codes(self, chosen: Array) -> Array:
        """The codes of the voxels of the `chosen` (bool) runs."""
        return self.layout.codes(run_voxels(self.runs, chosen))


class ObjectFinder:
    """Cuts the hull into objects, and remembers where they were."""

    def __init__(self, layout: Blocks) -> None:
        self._layout = layout
        self._ghosts = GhostFilter(layout.grid)
        self._planar_filter = PlanarFilter(layout)

    def find(
        self, hull: Hull, fit: FittedBodies | None, settings: FusionSettings, elapsed_s: float
    ) -> Objects:
        """The objects of one set, which comes `elapsed_s` after the one before.

        Without a `fit`, nothing is a ghost.
        """
        runs = find_runs(hull.voxels)
        if fit is not None:
            bodies, (parts, real) = fit.bodies, self._ghosts.split(runs, fit)
        else:
            bodies = no_bodies()
            parts = Parts(runs, np.zeros(len(runs), np.int32), self._layout.grid.shape[:2])
            real = np.ones(parts.count, bool)
        labels, count = parts.join(real)
        if settings.remove_phantoms:
            planar = self._planar_filter.update(hull, runs, labels, count, elapsed_s)
            labels = relabelled(labels, planar, PLANAR)
        return Objects(self._layout, runs, labels, bodies)


def relabelled(labels: Array, left_out: Array, label: int) -> Array:
    """`labels` with `label` for the components that are `left_out` (bool), and no gaps."""
    if not left_out.any():
        return labels
    numbers = np.where(left_out, label, np.cumsum(~left_out) - 1)
    return np.append(numbers, [PLANAR, GHOST]).astype(np.int32)[labels]
