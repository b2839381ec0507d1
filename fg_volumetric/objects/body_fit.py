"""Which few standing bodies together explain all the silhouettes best.

The question is that of Fleuret et al.'s probabilistic occupancy map. The answer here is a local
search: add the body that gains most until none pays, then take each out and place it again.
"""

import math
from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.bodies import MAX_BODIES
from fg_core.jit import inline, kernel
from fg_volumetric.objects.body_model import OUTLINE, cover, filled, outline_body
from fg_volumetric.objects.panorama import Panoramas
from fg_volumetric.objects.tuning import TUNING

X, Y, STATURE, GAIN, SPREAD = range(5)
"""The columns of places (the first three), of fitted bodies (four) and of expected bodies."""
NOBODY = -1
_FORBIDDEN = -1e9

Place = tuple[float, float, float]


class _Search(NamedTuple):
    """The state of one fit. Rows of the last three are slots, each empty or holding a body."""

    floor: float
    expected: Array
    """(E, 5) the prior: where bodies are expected, what one gains there, and within what spread."""
    continued: Array
    """(E,) bool: a fitted body has taken that gain, which is given only once."""
    bodies: Array
    """(slots, 4); x is NaN in an empty slot. The gain is without the prior's."""
    predecessors: Array
    """(slots,) the row of `expected` that each continues, or NOBODY."""
    outlines: Array
    """(slots, V) OUTLINE."""


class _Candidates(NamedTuple):
    places: Array
    outlines: Array
    costs: Array
    """The part of each one's gain that does not depend on the other bodies, negated."""


@kernel
def fit_bodies(
    panoramas: Panoramas, places: Array, floor: float, expected: Array
) -> tuple[Array, Array, Array]:
    """Fit bodies, starting from (N, 3) `places`, and leave them covering `panoramas`.

    Returns (B, 4) x, y, stature and gain; the row of (E, 5) `expected` that each continues, or
    NOBODY; and their (B, V) outlines.
    """
    views, slots = len(panoramas.viewpoints), min(len(places) + 1, MAX_BODIES)
    search = _Search(
        floor,
        expected,
        np.zeros(len(expected), np.bool_),
        np.full((slots, 4), np.nan),
        np.full(slots, NOBODY),
        np.empty((slots, views), OUTLINE),
    )
    candidates = _promising(panoramas, places, floor)
    used = _add_bodies(panoramas, candidates, search, 0)
    for _ in range(TUNING.rounds):
        moved = False
        for slot in range(used):
            if not math.isnan(search.bodies[slot, X]):
                moved |= _place_again(panoramas, candidates, search, slot, used)
        if not moved:
            break
        used = _add_bodies(panoramas, candidates, search, used)
    count = 0
    for slot in range(used):
        if not math.isnan(search.bodies[slot, X]):
            for column in range(4):
                search.bodies[count, column] = search.bodies[slot, column]
            for view in range(views):
                search.outlines[count, view] = search.outlines[slot, view]
            search.predecessors[count] = search.predecessors[slot]
            count += 1
    return search.bodies[:count], search.predecessors[:count], search.outlines[:count]


@inline
def _cost(background: Array, outlines: Array, row: int, stature: float) -> float:
    price = TUNING.body_cost + TUNING.stature_cost_per_m2 * (stature - TUNING.adult_m) ** 2
    return price + TUNING.background_weight * filled(background, outlines, row)


@kernel
def _promising(panoramas: Panoramas, places: Array, floor: float) -> _Candidates:
    """The places that might pay if there were no other body."""
    outlines = np.empty((len(places), len(panoramas.viewpoints)), OUTLINE)
    kept, costs, count = np.empty_like(places), np.empty(len(places)), 0
    for n in range(len(places)):
        x, y, stature = places[n, X], places[n, Y], places[n, STATURE]
        outline_body(panoramas.viewpoints, x, y, floor, stature, outlines[count])
        kept[count, X], kept[count, Y], kept[count, STATURE] = x, y, stature
        costs[count] = _cost(panoramas.background, outlines, count, stature)
        gain = filled(panoramas.unexplained, outlines, count) - costs[count]
        count += gain > -TUNING.refinable_gain
    return _Candidates(kept[:count], outlines[:count], costs[:count])


@inline
def _prior_gain(search: _Search, used: int, x: float, y: float) -> tuple[float, int]:
    """What the prior gives a body at (x, y), and the expected body that it would continue."""
    bodies, expected = search.bodies, search.expected
    best, most = NOBODY, 0.0
    for row in range(len(expected)):
        away = ((x - expected[row, X]) ** 2 + (y - expected[row, Y]) ** 2) / expected[
            row, SPREAD
        ] ** 2
        share = 1 / (1 + away / 2)
        is_free = share > TUNING.least_prior_share and not search.continued[row]
        if is_free and share * expected[row, GAIN] > most:
            best, most = row, share * expected[row, GAIN]
    for slot in range(used):
        if (x - bodies[slot, X]) ** 2 + (y - bodies[slot, Y]) ** 2 < TUNING.spacing_m**2:
            most = _FORBIDDEN
    return most, best


@kernel
def _best_candidate(
    unexplained: Array, candidates: _Candidates, search: _Search, used: int, allowed: Array
) -> tuple[int, float]:
    """The allowed candidate that gains most, and its gain; NOBODY if none is worth refining."""
    places, outlines, costs = candidates
    best, most = NOBODY, -TUNING.refinable_gain
    for n in range(len(places)):
        if allowed[n]:
            gain = filled(unexplained, outlines, n) - costs[n]
            # While bodies are only added, gains only fall.
            allowed[n] = gain + TUNING.prior_gain > -TUNING.refinable_gain
            if gain + TUNING.prior_gain > most:
                gain += _prior_gain(search, used, places[n, X], places[n, Y])[0]
                if gain > most:
                    best, most = n, gain
    return best, most


@kernel
def _gain(panoramas: Panoramas, search: _Search, slot: int, used: int, place: Place) -> float:
    """The gain of a body at `place`, with the prior's. Its outlines are left in the empty slot."""
    x, y, stature = place
    outlines = search.outlines
    outline_body(panoramas.viewpoints, x, y, search.floor, stature, outlines[slot])
    cost = _cost(panoramas.background, outlines, slot, stature)
    return filled(panoramas.unexplained, outlines, slot) - cost + _prior_gain(search, used, x, y)[0]


@kernel
def _refine(
    panoramas: Panoramas, search: _Search, slot: int, used: int, place: Place
) -> tuple[Place, float]:
    """The local best near `place`, and its gain, by a pattern search along x, y and stature."""
    most = _gain(panoramas, search, slot, used, place)
    shortest, tallest = TUNING.statures_m
    for step_m in TUNING.refinement_steps_m:
        move = failures = 0
        while failures < 6:
            axis, step = move // 2, step_m if move % 2 else -step_m
            stature = min(max(place[STATURE] + step * (axis == STATURE), shortest), tallest)
            trial = (place[X] + step * (axis == X), place[Y] + step * (axis == Y), stature)
            gain = _gain(panoramas, search, slot, used, trial)
            if gain > most + 1e-6:
                place, most, failures = trial, gain, 0
            else:
                move, failures = (move + 1) % 6, failures + 1
    return place, most


@kernel
def _accept(panoramas: Panoramas, search: _Search, slot: int, used: int, place: Place) -> None:
    prior, predecessor = _prior_gain(search, used, place[X], place[Y])
    search.bodies[slot, GAIN] = _gain(panoramas, search, slot, used, place) - prior
    for axis in range(3):
        search.bodies[slot, axis] = place[axis]
    search.predecessors[slot] = predecessor
    if predecessor != NOBODY:
        search.continued[predecessor] = True
    cover(panoramas, search.outlines[slot], 1)


@inline
def _place(places: Array, row: int) -> Place:
    return places[row, X], places[row, Y], places[row, STATURE]


@inline
def _apart_m(one: Place, other: Place) -> float:
    return math.sqrt((one[X] - other[X]) ** 2 + (one[Y] - other[Y]) ** 2)


@kernel
def _add_bodies(panoramas: Panoramas, candidates: _Candidates, search: _Search, used: int) -> int:
    """Add bodies for as long as they pay. Returns the number of slots that have been used."""
    places, allowed, failures = candidates.places, np.ones(len(candidates.places), np.bool_), 0
    while used < len(search.bodies) and failures < TUNING.most_failures:
        best, _ = _best_candidate(panoramas.unexplained, candidates, search, used, allowed)
        if best == NOBODY:
            break
        place, gain = _refine(panoramas, search, used, used, _place(places, best))
        if gain > 0:
            _accept(panoramas, search, used, used, place)
            used += 1
        else:
            failures += 1
            for n in range(len(places)):
                allowed[n] &= _apart_m(_place(places, n), _place(places, best)) > TUNING.spacing_m
    return used


@kernel
def _place_again(
    panoramas: Panoramas, candidates: _Candidates, search: _Search, slot: int, used: int
) -> bool:
    """Take a body out, and put it back where it gains most, if it pays. True if it changed."""
    old, places = _place(search.bodies, slot), candidates.places
    cover(panoramas, search.outlines[slot], -1)
    search.bodies[slot, X] = np.nan
    if search.predecessors[slot] != NOBODY:
        search.continued[search.predecessors[slot]] = False
    place, gain = _refine(panoramas, search, slot, used, old)
    near = np.empty(len(places), np.bool_)
    for n in range(len(places)):
        near[n] = _apart_m(_place(places, n), old) < TUNING.search_m
    best, _ = _best_candidate(panoramas.unexplained, candidates, search, used, near)
    if best != NOBODY and _apart_m(_place(places, best), place) > TUNING.lattice_m:
        other, other_gain = _refine(panoramas, search, slot, used, _place(places, best))
        if other_gain > gain:
            place, gain = other, other_gain
    if gain > 0:
        _accept(panoramas, search, slot, used, place)
    return gain <= 0 or place != old
