"""Which runs of the hull belong to each fitted body."""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.objects.bodies import FittedBodies
from fg_volumetric.objects.body_model import background_share, cover
from fg_volumetric.objects.components import BOTTOM, TOP, X, Y
from fg_volumetric.objects.tuning import TUNING

Corner = tuple[float, float, float, float]
"""The grid's origin and its voxel size, in metres."""


@kernel
def assign_runs(fit: FittedBodies, runs: Array, corner: Corner, end: Array, floor: float) -> Array:
    """The number of the body that each run lies in, or −1. `end` is the grid's far corner.

    A body in the grid that the hull does not bear out is taken out of the panoramas: one that was
    fitted across someone on a table would explain away the rest of them.
    """
    bodies, radii = fit.bodies, np.full(len(fit.bodies), TUNING.body_radius)
    groups = _nearest(runs, bodies, radii, corner, floor)
    spans, flat_topped = _measure(runs, groups, len(bodies))
    changed = False
    for number, body in enumerate(bodies):
        x, y = body.position[0], body.position[1]
        inside = corner[0] < x < end[0] and corner[1] < y < end[1]
        short = inside and spans[number] * corner[3] < TUNING.least_span * body.stature_m
        if short and background_share(fit.panoramas, fit.outlines, number) > TUNING.hollow_share:
            cover(fit.panoramas, fit.outlines[number], -1)
            radii[number], changed = 0.0, True
        elif flat_topped[number]:
            radii[number], changed = TUNING.flat_topped_radius, True
    return _nearest(runs, bodies, radii, corner, floor) if changed else groups


@kernel
def _nearest(runs: Array, bodies: Array, radii: Array, corner: Corner, floor: float) -> Array:
    groups, size = np.full(len(runs), -1, np.int32), corner[3]
    for run in range(len(runs)):
        x, y = corner[0] + (runs[run, X] + 0.5) * size, corner[1] + (runs[run, Y] + 0.5) * size
        bottom_m, least = corner[2] + runs[run, BOTTOM] * size - floor, np.inf
        for number, body in enumerate(bodies):
            away = (x - body.position[0]) ** 2 + (y - body.position[1]) ** 2
            within = away < (radii[number] * body.stature_m) ** 2 and bottom_m < body.stature_m
            if within and away < least:
                groups[run], least = number, away
    return groups


@kernel
def _measure(runs: Array, groups: Array, count: int) -> tuple[Array, Array]:
    """For each body: the layers that its runs span, and whether they are as wide at the height of
    a head as at that of a chest."""
    bottoms, tops = np.full(count, np.inf), np.zeros(count)
    for run, body in enumerate(groups):
        if body >= 0:
            bottoms[body] = min(bottoms[body], runs[run, BOTTOM])
            tops[body] = max(tops[body], runs[run, TOP])
    sections = np.zeros((count, 2))
    for run, body in enumerate(groups):
        for level in range(2 if body >= 0 else 0):
            z = bottoms[body] + TUNING.head_and_chest[level] * (tops[body] - bottoms[body])
            sections[body, level] += runs[run, BOTTOM] <= z < runs[run, TOP]
    spans, flat_topped = np.empty(count), np.empty(count, np.bool_)
    for body in range(count):
        spans[body] = tops[body] - bottoms[body]
        flat_topped[body] = sections[body, 0] > TUNING.flat_share * sections[body, 1]
    return spans, flat_topped
