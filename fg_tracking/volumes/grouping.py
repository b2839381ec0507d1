"""Which columns belong together: a standing person's, or else a basin's.

Fusion fits bodies to whatever is upright, and tiles a wardrobe with them. So a body divides the
foreground only if its hull has a head, or if it continues the track of a standing person.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_tracking.volumes.kinds import head_share, is_person
from fg_tracking.volumes.records import NONE
from fg_tracking.volumes.tuning import TUNING


@inline
def squared_m2(one: Array, other: Array) -> float:
    """The squared distance over the floor."""
    return (one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2


@kernel
def group_columns(
    columns: Array, basins: int, bodies: Array, tracks: Array, floor_m: float
) -> tuple[Array, Array]:
    """For each column, the number of its body, or len(bodies) + its basin; and for each body,
    whether it has a head."""
    groups = _nearest_bodies(columns, bodies)
    # For each basin, its peak; and the highest thickness that each body has of it.
    peaks, held, tops = (
        np.zeros(basins),
        np.zeros((basins, len(bodies))),
        np.full(len(bodies), floor_m),
    )
    for n, column in enumerate(columns):
        peaks[column.basin] = max(peaks[column.basin], column.thickness)
        body = groups[n]
        if body != NONE:
            held[column.basin, body] = max(held[column.basin, body], column.thickness)
            crown = floor_m + bodies[body].stature_m + TUNING.above_crown_m
            radius = TUNING.crown_radius * bodies[body].stature_m
            if squared_m2(column.centre, bodies[body].position) < radius**2:
                tops[body] = max(tops[body], min(column.high[2], crown))
    holds = np.empty(held.shape, np.bool_)
    for basin, body in np.ndindex(held.shape):
        holds[basin, body] = held[basin, body] > TUNING.held_share * peaks[basin]
    headed = _headed(head_share(columns, groups, np.full(len(bodies), floor_m), tops), holds)
    accepted = headed | _continuing(bodies, tracks)
    for number, body in enumerate(bodies):
        accepted[number] &= tops[number] - floor_m >= TUNING.least_reached * body.stature_m

    for n, column in enumerate(columns):
        if groups[n] == NONE or not accepted[groups[n]]:
            groups[n] = len(bodies) + column.basin
    for basin, body in np.ndindex(holds.shape):
        holds[basin, body] &= accepted[body]
    _attach_limbs(columns, bodies, holds, groups)
    return groups, headed


@kernel
def _attach_limbs(columns: Array, bodies: Array, holds: Array, groups: Array) -> None:
    """Divide the rest of each basin among the bodies that hold it. Each takes its share unless that
    reaches further than a limb."""
    nearest, far_m3 = np.full(len(columns), NONE, np.int32), np.zeros(holds.shape)
    for n, column in enumerate(columns):
        least = np.inf
        for number in range(len(bodies) if groups[n] >= len(bodies) else 0):
            away = squared_m2(column.centre, bodies[number].position)
            if holds[column.basin, number] and away < least:
                nearest[n], least = number, away
        if nearest[n] != NONE and least > TUNING.limb_reach_m**2:
            far_m3[column.basin, nearest[n]] += column.volume_m3
    for n, column in enumerate(columns):
        if nearest[n] != NONE and far_m3[column.basin, nearest[n]] < TUNING.most_far_m3:
            groups[n] = nearest[n]


@kernel
def _nearest_bodies(columns: Array, bodies: Array) -> Array:
    nearest = np.full(len(columns), NONE, np.int32)
    for n, column in enumerate(columns):
        least = TUNING.body_radius**2
        for number, body in enumerate(bodies):
            away = squared_m2(column.centre, body.position)
            if away < least * body.stature_m**2:
                nearest[n], least = number, away / body.stature_m**2
    return nearest


@kernel
def _headed(shares: Array, holds: Array) -> Array:
    """The bodies that are narrow at the top, as are on average those that share their basins: the
    sloping edge of a large thing's hull can look like a head."""
    headed = shares < TUNING.most_head_share
    for basin in range(len(holds)):
        excess = 0.0
        for body in range(len(shares)):
            excess += holds[basin, body] * (shares[body] - TUNING.most_head_share)
        for body in range(len(shares) if excess > 0 else 0):
            headed[body] &= not holds[basin, body]
    return headed


@kernel
def _continuing(bodies: Array, tracks: Array) -> Array:
    """The bodies that are the nearest to where a standing person is expected."""
    continuing = np.zeros(len(bodies), np.bool_)
    for track in tracks:
        if track.standing and not track.dormant and is_person(track):
            best, least = NONE, TUNING.continuing_m**2
            for number, body in enumerate(bodies):
                away = squared_m2(body.position, track.position)
                if away < least:
                    best, least = number, away
            if best != NONE:
                continuing[best] = True
    return continuing
