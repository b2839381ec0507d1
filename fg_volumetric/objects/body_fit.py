"""Which few standing bodies together explain all the silhouettes best.

The question is that of Fleuret et al.'s probabilistic occupancy map. The answer here is a local
search from where the last set's bodies are expected: take each out and place it again, then add the
body that gains most until none pays.
"""

import math
from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.bodies import MAX_BODIES
from fg_core.jit import inline, kernel
from fg_volumetric.objects.body_candidates import Candidates, rough_gain
from fg_volumetric.objects.body_model import OUTLINE, cover, filled, net_gain, outline_body
from fg_volumetric.objects.panorama import Panoramas
from fg_volumetric.objects.tuning import TUNING

X, Y, STATURE = range(3)
"""The columns of places."""
NOBODY = -1
_FORBIDDEN = -1e9

FITTED = np.dtype(
    [
        ("place", "f8", 3),  # x is NaN in an empty slot
        ("gain", "f8"),  # without the prior's
        ("predecessor", "i8"),  # the expected body that it continues, or NOBODY
    ],
    align=True,
)

Place = tuple[float, float, float]


class _Search(NamedTuple):
    """The state of one fit. Rows of the last two are slots, each empty or holding a body."""

    floor: float
    expected: Array
    """(E, 3) the prior: the places at which bodies are expected."""
    continued: Array
    """(E,) bool: a fitted body has taken the prior's gain, which is given only once."""
    bodies: Array
    """(slots,) FITTED."""
    outlines: Array
    """(slots, V) OUTLINE."""


@kernel
def fit_bodies(
    panoramas: Panoramas, candidates: Candidates, floor: float, expected: Array
) -> tuple[Array, Array]:
    """Fit bodies, starting from the (E, 3) `expected` places, and leave them covering `panoramas`.

    Returns (B,) FITTED, and their (B, V) outlines.
    """
    views = len(panoramas.viewpoints)
    slots = min(len(candidates.places) + len(expected), MAX_BODIES)
    bodies: Array = np.empty(slots, FITTED)
    outlines: Array = np.empty((slots, views), OUTLINE)
    search = _Search(floor, expected, np.zeros(len(expected), np.bool_), bodies, outlines)
    used = 0
    for row in range(min(len(expected), slots)):
        if _prior_gain(search, used, _place(expected, row))[0] != _FORBIDDEN:
            _accept(panoramas, search, used, used, _place(expected, row))
            used += 1
    for _ in range(TUNING.rounds):
        before, moved = used, False
        for slot in range(used):
            if not math.isnan(bodies[slot].place[X]):
                moved |= _place_again(panoramas, candidates, search, slot, used)
        used = _add_bodies(panoramas, candidates, search, used)
        if used == before and not moved:
            break
    count = 0
    for slot in range(used):
        bodies[count] = bodies[slot]
        for view in range(views):
            outlines[count, view] = outlines[slot, view]
        count += not math.isnan(bodies[slot].place[X])
    return bodies[:count], outlines[:count]


@kernel
def _prior_gain(search: _Search, used: int, place: Place) -> tuple[float, int]:
    """What the prior gives a body at `place`, and the expected body that it would continue."""
    bodies, expected, continued = search.bodies, search.expected, search.continued
    for slot in range(used):
        if _apart_m2(place, bodies[slot].place) < TUNING.spacing_m**2:
            return _FORBIDDEN, NOBODY
    best, least_m2 = NOBODY, TUNING.furthest_prior_m**2
    for row in range(len(expected)):
        away_m2 = _apart_m2(place, _place(expected, row))
        if away_m2 < least_m2 and not continued[row]:
            best, least_m2 = row, away_m2
    return TUNING.prior_gain * (best != NOBODY) / (1 + least_m2 / (2 * TUNING.prior_m**2)), best


@kernel
def _best_candidate(
    sums: Array, candidates: Candidates, search: _Search, used: int, allowed: Array
) -> int:
    """The allowed candidate that gains most; NOBODY if none is worth refining."""
    places, probes = candidates
    best, most = NOBODY, -TUNING.refinable_gain
    for n in range(len(places)):
        if allowed[n]:
            gain = rough_gain(sums, places, probes, n)
            # While bodies are only added, gains only fall.
            allowed[n] = gain + TUNING.prior_gain > -TUNING.refinable_gain
            if gain + TUNING.prior_gain > most:
                gain += _prior_gain(search, used, _place(places, n))[0]
                if gain > most:
                    best, most = n, gain
    return best


@kernel
def _gain(panoramas: Panoramas, search: _Search, slot: int, used: int, place: Place) -> float:
    """The gain of a body at `place`, with the prior's. Its outlines are left in the empty slot."""
    x, y, stature = place
    outline_body(panoramas.viewpoints, x, y, search.floor, stature, search.outlines[slot])
    foreground, background = filled(panoramas.sums, search.outlines, slot)
    return net_gain(foreground, background, stature) + _prior_gain(search, used, place)[0]


@kernel
def _refine(
    panoramas: Panoramas, search: _Search, slot: int, used: int, place: Place
) -> tuple[Place, float]:
    """The local best near `place`, and its gain, by a pattern search along x, y and stature."""
    most = _gain(panoramas, search, slot, used, place)
    shortest, tallest = TUNING.statures_m
    for step_m in TUNING.refinement_steps_m:
        axis = settled = 0
        while settled < 3:
            start = place
            for step in (step_m, -step_m):
                while True:
                    stature = min(max(place[STATURE] + step * (axis == STATURE), shortest), tallest)
                    trial = (place[X] + step * (axis == X), place[Y] + step * (axis == Y), stature)
                    gain = _gain(panoramas, search, slot, used, trial)
                    if gain <= most + 1e-6:
                        break
                    place, most = trial, gain
                if place != start:
                    settled = 0
                    break
            axis, settled = (axis + 1) % 3, settled + 1
    return place, most


@kernel
def _accept(panoramas: Panoramas, search: _Search, slot: int, used: int, place: Place) -> None:
    prior, predecessor = _prior_gain(search, used, place)
    body = search.bodies[slot]
    body.gain, body.predecessor = _gain(panoramas, search, slot, used, place) - prior, predecessor
    for axis in range(3):
        body.place[axis] = place[axis]
    if predecessor != NOBODY:
        search.continued[predecessor] = True
    cover(panoramas, search.outlines[slot], 1)


@inline
def _place(places: Array, row: int) -> Place:
    return places[row, X], places[row, Y], places[row, STATURE]


@inline
def _apart_m2(one: Place, other: Place | Array) -> float:
    """The squared distance over the floor."""
    return (one[X] - other[X]) ** 2 + (one[Y] - other[Y]) ** 2


@kernel
def _add_bodies(panoramas: Panoramas, candidates: Candidates, search: _Search, used: int) -> int:
    """Add bodies for as long as they pay. Returns the number of slots that have been used."""
    places, allowed, failures = candidates.places, np.ones(len(candidates.places), np.bool_), 0
    while used < len(search.bodies) and failures < TUNING.most_failures:
        best = _best_candidate(panoramas.sums, candidates, search, used, allowed)
        if best == NOBODY:
            break
        start = _place(places, best)
        place, gain = _refine(panoramas, search, used, used, start)
        if gain > 0:
            _accept(panoramas, search, used, used, place)
            used += 1
        else:
            failures += 1
            for n in range(len(places)):
                allowed[n] &= _apart_m2(_place(places, n), start) > TUNING.spacing_m**2
    return used


@kernel
def _place_again(
    panoramas: Panoramas, candidates: Candidates, search: _Search, slot: int, used: int
) -> bool:
    """Take a body out, and put it back where it gains most, if it pays. True if it has gone, or
    moved far enough to matter to the others."""
    body, places = search.bodies[slot], candidates.places
    old, body.place[X] = (body.place[X], body.place[Y], body.place[STATURE]), np.nan
    cover(panoramas, search.outlines[slot], -1)
    if body.predecessor != NOBODY:
        search.continued[body.predecessor] = False
    place, gain = _refine(panoramas, search, slot, used, old)
    near = np.empty(len(places), np.bool_)
    for n in range(len(places)):
        near[n] = _apart_m2(_place(places, n), old) < TUNING.search_m**2
    best = _best_candidate(panoramas.sums, candidates, search, used, near)
    if best != NOBODY and _apart_m2(_place(places, best), place) > TUNING.lattice_m**2:
        other, other_gain = _refine(panoramas, search, slot, used, _place(places, best))
        if other_gain > gain:
            place, gain = other, other_gain
    if gain > 0:
        _accept(panoramas, search, slot, used, place)
    return gain <= 0 or _apart_m2(place, old) > TUNING.settled_m**2
