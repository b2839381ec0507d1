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
from fg_volumetric.objects.body_fit import GAIN, NOBODY, SPREAD, STATURE, X, Y, fit_bodies
from fg_volumetric.objects.body_model import OUTLINE
from fg_volumetric.objects.panorama import Panoramas, PanoramaSampler
from fg_volumetric.objects.tuning import TUNING

_REMEMBERED = np.dtype(
    [
        ("place", "f8", 3),  # x, y and stature
        ("velocity", "f8", 2),
        ("gain", "f8"),  # that the prior gives a body there
        ("since_s", "f8"),  # since it was last found
    ],
    align=True,
)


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
        self._remembered = np.zeros(0, _REMEMBERED)
        self._colours = BodyColours()

    def find(self, hull: Hull, settings: FusionSettings, elapsed_s: float) -> FittedBodies | None:
        """The bodies that explain the hull's views; None if it is empty, or ghosts are to stay."""
        if not (settings.remove_ghosts and len(hull.voxels.codes)):
            self._remembered = self._remembered[:0]
            return None
        panoramas = self._sampler.sample(hull.views)
        if self._grid.end[2] - self._floor < TUNING.statures_m[0]:
            return FittedBodies(no_bodies(), np.empty((0, len(hull.views)), OUTLINE), panoramas)
        if self._lattice is None or self._lattice[0] is not panoramas.viewpoints:
            self._lattice = panoramas.viewpoints, FloorLattice(self._grid, panoramas.viewpoints)
        expected = _expect(self._remembered, elapsed_s)
        places = np.concatenate([self._lattice[1].candidates(panoramas), expected[:, :GAIN]])
        fitted, predecessors, outlines = fit_bodies(panoramas, places, self._floor, expected)
        self._remembered = _remember(self._remembered, fitted, predecessors, elapsed_s)
        bodies = np.zeros(len(fitted), STANDING_BODY)
        bodies["position"], bodies["stature_m"] = fitted[:, :STATURE], fitted[:, STATURE]
        bodies["support"] = fitted[:, GAIN]
        self._colours.measure(panoramas, hull.views, outlines, self._floor, elapsed_s, bodies)
        return FittedBodies(bodies, outlines, panoramas)


@kernel
def _expect(remembered: Array, elapsed_s: float) -> Array:
    """The (E, 5) prior that `fit_bodies` takes."""
    expected = np.empty((len(remembered), 5))
    for row, body in enumerate(remembered):
        since_s = body.since_s + elapsed_s
        for axis in (X, Y):
            expected[row, axis] = body.place[axis] + TUNING.inertia * body.velocity[axis] * since_s
        expected[row, STATURE], expected[row, GAIN] = body.place[STATURE], body.gain
        expected[row, SPREAD] = TUNING.prior_m + TUNING.prior_m_per_s * since_s
    return expected


@kernel
def _remember(before: Array, fitted: Array, predecessors: Array, elapsed_s: float) -> Array:
    """The fitted bodies, and those of `before` that have been missing for only a moment."""
    after = np.zeros(len(fitted) + len(before), _REMEMBERED)
    missing = np.ones(len(before), np.bool_)
    for row in range(len(fitted)):
        body = after[row]
        sureness = min(max(1 + fitted[row, GAIN] / TUNING.sure_support, 0.0), 2.0) / 2
        body.gain = TUNING.prior_gain * sureness
        for axis in range(3):
            body.place[axis] = fitted[row, axis]
        if predecessors[row] != NOBODY:
            old, missing[predecessors[row]] = before[predecessors[row]], False
            since_s = old.since_s + elapsed_s
            weight = min(since_s / TUNING.velocity_s, 1.0)
            body.gain = max(body.gain, old.gain + weight / 2 * (body.gain - old.gain))
            for axis in (X, Y):
                velocity = (body.place[axis] - old.place[axis]) / since_s
                body.velocity[axis] = old.velocity[axis] + weight * (velocity - old.velocity[axis])
    count = len(fitted)
    for row in range(len(before)):
        after[count] = before[row]
        after[count].since_s += elapsed_s
        count += missing[row] and after[count].since_s < TUNING.remembered_s
    return after[:count]
