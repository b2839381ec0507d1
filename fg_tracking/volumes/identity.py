"""Who is who: ids for new tracks, for those who return, and for those who were confused."""

import math
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_tracking.history import distance
from fg_tracking.volumes.appearance import colour_cost, height_cost
from fg_tracking.volumes.records import IDENTITY, NONE, Bounds
from fg_tracking.volumes.tuning import TUNING


@inline
def _recent_cost(track: Any, identity: Any) -> float:
    return colour_cost(identity, track.recent_colours, track.recent_colour_s, TUNING.known_colour_s)


@kernel
def _swap_gain(one: Any, other: Any) -> float:
    """How much better two tracks' recent colours fit each other's identity than their own.

    An identity that is much the younger has only its own track's colours, and may be a double of
    the older, so it counts for little.
    """
    ages_s = one.identity.age_s, other.identity.age_s
    mature_s = min(max(ages_s), TUNING.recognising_s) + 1e-9
    own_weight, others_weight = min(ages_s[0] / mature_s, 1.0), min(ages_s[1] / mature_s, 1.0)
    gain = own_weight**2 * _recent_cost(one, one.identity)
    gain -= others_weight**2 * _recent_cost(one, other.identity)
    if gain > 0 and other.seen:
        gain += others_weight**2 * _recent_cost(other, other.identity)
        gain -= own_weight**2 * _recent_cost(other, one.identity)
    return gain


@kernel
def _return_cost(new: Any, old: Any, memory_s: float, bounds: Bounds) -> float:
    """The cost of taking a new track for a lost one."""
    away = min(distance(new.origin, old.position), distance(new.origin, old.last_seen))
    together_s = new.identity.age_s - old.absent_s
    growth = 1 + max(-together_s, 0.0)
    cost = (away / (TUNING.return_reach * old.scale * growth)) ** 2 + 2 * math.log(growth)
    if together_s < 0:
        inside = old.absent_s < memory_s
        for axis in range(2):
            gap = min(new.origin[axis] - bounds.low[axis], bounds.high[axis] - new.origin[axis])
            inside &= gap > TUNING.edge * new.scale
        if inside or old.uncovered:
            # Nobody comes from nowhere: one who did not walk in was in the volume, however far off.
            cost = min(cost, TUNING.far_cost)
        elif away < TUNING.fastest_per_s * old.scale * -together_s:
            cost = min(cost, TUNING.returning_cost)
    elif together_s > min(TUNING.overlap_s, old.identity.age_s - new.identity.age_s):
        return np.inf
    return cost + height_cost(old, new.extent[2]) + _recent_cost(new, old.identity)


@kernel
def identify(tracks: Array, last_id: int, confirm_s: float, memory_s: float, bounds: Bounds) -> int:
    """Give each track that has enough evidence the identity of a lost one, or else a new id.

    A lost track that has given its identity away is left dormant without one. Returns the highest
    id that has been used.
    """
    for track in tracks:
        young = track.identity.age_s < TUNING.recognising_s
        if not (
            track.seen
            and (young or track.identity.id == 0)
            and track.evidence_s >= confirm_s - 1e-6
        ):
            continue
        best, least = NONE, TUNING.same_cost
        for row, old in enumerate(tracks):
            if old.identity.id and not old.seen:
                cost = _return_cost(track, old, memory_s, bounds)
                if cost < least:
                    best, least = row, cost
        if best != NONE:
            track.identity, track.seen_s = (
                tracks[best].identity,
                max(track.seen_s, tracks[best].seen_s),
            )
            tracks[best].identity.id, tracks[best].dormant = 0, True
        elif track.identity.id == 0:
            last_id += 1
            track.identity.id = last_id
    return last_id


@kernel
def undo_swaps(tracks: Array) -> None:
    """Exchange the identities of two tracks near each other if each has the other's colours."""
    spare = np.empty(1, IDENTITY)
    for row, one in enumerate(tracks):
        if not (one.identity.id and one.seen):
            continue
        best, most = NONE, TUNING.swap_cost
        for column, other in enumerate(tracks):
            reported = other.identity.id > 0 and not other.dormant
            near = distance(one.position, other.position) < TUNING.parted_m
            if column != row and reported and near:
                gain = _swap_gain(one, other)
                if gain > most:
                    best, most = column, gain
        if best != NONE:
            spare[0] = one.identity
            one.identity = tracks[best].identity
            tracks[best].identity = spare[0]
