"""The joint fit of standing bodies, set after set, with the last set's bodies as its prior."""

from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.bodies import STANDING_BODY, floor_height_m, no_bodies
from fg_core.grid import Grid
from fg_core.jit import kernel
from fg_core.settings import FusionSettings
from fg_volumetric.classification.hull import Hull
from fg_volumetric.objects.body_candidates import FloorLattice
from fg_volumetric.objects.body_colours import BodyColours
from fg_volumetric.objects.body_fit import NOBODY, STATURE, X, Y, fit_bodies
from fg_volumetric.objects.body_model import OUTLINE
from fg_volumetric.objects.panorama import Panoramas, PanoramaSampler
from fg_volumetric.objects.tuning import TUNING


class FittedBodies(NamedTuple):
    """The bodies of one set, in the volume or near it."""

    bodies: Array
    """(B,) STANDING_BODY."""
    outlines: Array
    """(B, V) OUTLINE."""
    panoramas: Panoramas
    """The views, with the bodies' outlines covered. They are valid until the next set."""


class BodyFinder:
    """Finds the standing bodies of each set, and remembers them for the next."""

    def __init__(self, grid: Grid) -> None:
        self._grid, self._floor = grid, floor_height_m(grid)
        self._sampler = PanoramaSampler()
        self._lattice: tuple[Array, FloorLattice] | None = None
        self._places = self._velocities = np.zeros((0, 3))
        """Of the last set's bodies: x, y and stature."""
        self._colours = BodyColours()

    def find(self, hull: Hull, settings: FusionSettings, elapsed_s: float) -> FittedBodies | None:
        """The bodies that explain the hull's views; None if it is empty, or ghosts are to stay."""
        if not (settings.remove_ghosts and len(hull.voxels.blocks)):
            self._places = self._velocities = self._places[:0]
            return None
        panoramas = self._sampler.sample(hull.views)
        if self._grid.end[2] - self._floor < TUNING.statures_m[0]:
            return FittedBodies(no_bodies(), np.empty((0, len(hull.views)), OUTLINE), panoramas)
        if self._lattice is None or self._lattice[0] is not panoramas.viewpoints:
            self._lattice = panoramas.viewpoints, FloorLattice(self._grid, panoramas.viewpoints)
        candidates = self._lattice[1].candidates(panoramas)
        expected = self._places + self._velocities * (TUNING.inertia * elapsed_s)
        fitted, outlines = fit_bodies(panoramas, candidates, self._floor, expected)
        bodies, self._places, self._velocities = _describe(fitted, self._places, elapsed_s)
        self._colours.measure(panoramas, hull.views, outlines, self._floor, elapsed_s, bodies)
        return FittedBodies(bodies, outlines, panoramas)


@kernel
def _describe(fitted: Array, before: Array, elapsed_s: float) -> tuple[Array, Array, Array]:
    """Each of the `fitted` as a STANDING_BODY; and their (B, 3) places and rates of change."""
    bodies: Array = np.zeros(len(fitted), STANDING_BODY)
    places, velocities = np.empty((len(fitted), 3)), np.zeros((len(fitted), 3))
    for row, body in enumerate(bodies):
        place, predecessor = fitted[row].place, fitted[row].predecessor
        body.stature_m = places[row, STATURE] = place[STATURE]
        body.support = fitted[row].gain
        for axis in (X, Y):
            body.position[axis] = places[row, axis] = place[axis]
            if predecessor != NOBODY:
                velocities[row, axis] = (place[axis] - before[predecessor, axis]) / elapsed_s
    return bodies, places, velocities
