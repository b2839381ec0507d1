"""New tracks: how they start, earn an id, and get an earlier one back."""

import math
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_tracking.appearance import FIRST_SPREAD
from fg_tracking.motion import FIRST_SPEED, JITTER
from fg_tracking.samples import Space
from fg_tracking.shapes import BANDS, colour_gap
from fg_tracking.templates import FEATURES

LONGEST_GLIMPSE_S = 0.25
"""One frame is worth no more than this, however long after the last it comes."""
BESIDE = 0.15
"""A gap between boxes, in the larger track's scale."""
SAME = 12.0
"""The squared distance within which a newcomer is a lost track come back."""


@kernel
def start(tracks: Array, shapes: Array, min_scale: float) -> None:
    """Fill the last of `tracks`, which are zeroed, from the shapes that they are first seen as."""
    founder = True
    for track in tracks:
        founder &= track.id == 0 or not track.seen
    for index in range(len(shapes)):
        track, shape = tracks[len(tracks) - len(shapes) + index], shapes[index]
        track.seen, track.founder, track.partner = True, founder, -1
        track.mass, track.ratio, track.scale = shape.mass, shape.ratio, min_scale
        for i in range(3):
            track.position[i] = track.rest[i] = track.origin[i] = shape.centre[i]
            track.extent[i] = shape.high[i] - shape.low[i]
            track.axis[i], track.dominant[i] = shape.axis[i], shape.dominant[i]
            track.scale = max(track.scale, track.extent[i])
        for i in range(3):
            track.position_var[i] = (JITTER * track.scale) ** 2
            track.velocity_var[i] = (FIRST_SPEED * track.scale) ** 2
        for feature in range(FEATURES):
            track.feature_var[feature] = FIRST_SPREAD[feature] ** 2


@kernel
def _beside(one: Any, other: Any, above: float) -> bool:
    """Whether two tracks' boxes nearly touch, or one is up to `above` scales over the other."""
    for axis in range(3):
        apart = abs(other.position[axis] - one.position[axis])
        gap = apart - (other.extent[axis] + one.extent[axis]) / 2
        if gap > (above if axis == 2 else BESIDE) * max(one.scale, other.scale):
            return False
    return True


@kernel
def _distance(one: Array, other: Array) -> float:
    return math.sqrt((one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2 + (one[2] - other[2]) ** 2)


@kernel
def earlier_self(tracks: Array, index: int, space: Space) -> int:
    """The lost track that a newcomer continues, or -1."""
    new, flat = tracks[index], space.flat
    # Nobody comes from nowhere: one who did not walk into a room was in it, however far off.
    was_inside = not flat
    for axis in range(2):
        room = min(new.origin[axis] - space.low[axis], space.high[axis] - new.origin[axis])
        was_inside &= room > 0.3 * new.scale
    best, least = -1, SAME
    for other in range(len(tracks)):
        old = tracks[other]
        if old.id == 0 or (old.seen and not old.faint):
            continue
        reach = old.scale * (min(0.2 + 0.2 * old.lost_s, 0.6) if flat else 0.3 + 0.3 * old.lost_s)
        away = min(_distance(new.origin, old.position), _distance(new.origin, old.last_seen))
        most = SAME * (0.5 if old.was_blind else 0.75 if was_inside and old.lost_s > 0.3 else 1.0)
        cost = min((away / reach) ** 2, most)
        cost += (math.log(new.mass / old.mass) / 0.6) ** 2
        cost += (math.log(new.extent[2] / old.extent[2]) / (0.4 if flat else 0.2)) ** 2
        if new.colour_s > 0 and old.colour_s > 0:
            for band in range(BANDS):
                cost += colour_gap(new.bands, band, old.bands, band) / (BANDS * 12.0**2)
        if cost < least:
            best, least = other, cost
    return best


@kernel
def _steadiness(track: Any, shape: Any) -> float:
    """From 1 for an object that keeps its size and height, down to -1."""
    change = (math.log(shape.mass / track.mass) / 0.4) ** 2
    change += (math.log((shape.high[2] - shape.low[2]) / track.extent[2]) / 0.15) ** 2
    return min(max(1.2 - change, -1.0), 1.0)


@kernel
def _solidity(track: Any, shape: Any, space: Space) -> float:
    """From 1 down, for a volume: ghosts hang in the air, and light lies on floors and walls."""
    if track.extent[2] < 0.1 * max(track.extent[0], track.extent[1]):
        return 0.02
    on_wall = False
    for axis in range(2):
        on_wall |= shape.low[axis] < space.low[axis] + 2 or shape.high[axis] > space.high[axis] - 2
    if shape.low[2] - space.low[2] < 0.15 * track.scale:
        return 0.25 if on_wall and not track.founder else 1.0
    moved = _distance(track.position, track.origin) > max(track.extent[0], track.extent[1])
    return 0.02 if on_wall else 0.5 if moved else 0.25


@kernel
def weigh(tracks: Array, shapes: Array, dt: float, space: Space) -> None:
    """Add to the evidence for each unconfirmed track that was seen.

    Ghosts and scraps are smaller than the objects that cause them, stay beside them, and change
    size from one frame to the next. Each of those slows confirmation.
    """
    total = squares = 0.0
    for track in tracks:
        if not track.dormant:
            total, squares = total + track.mass, squares + track.mass**2
    for index in range(len(tracks)):
        track, shape = tracks[index], shapes[index]
        if track.id or not track.seen:
            continue
        # Its mass over that of the object to which a typical pixel or voxel belongs.
        share = track.mass * total / squares
        track.founder &= share > 0.3
        size = max(track.extent[0], track.extent[1], track.extent[2])
        rate = min(3 * share if space.flat else (2 * share) ** 2, 1.5 * size / track.scale, 1.0)
        rate = max(rate, 0.15)
        for other in tracks:
            if other.id and other.seen and not track.founder and _beside(track, other, BESIDE):
                rate = min(rate, 0.3 * track.mass / other.mass)
        if space.flat:
            # Leaves and ripples go nowhere.
            if _distance(track.position, track.origin) > size:
                rate = max(rate, 0.7)
            elif not track.cut_off:
                rate *= _steadiness(track, shape)
        else:
            if not track.founder:
                # With objects in the room there are cones to cross, unless one has gone missing.
                rate = 1.0 if earlier_self(tracks, index, space) >= 0 else min(rate, 0.35)
                rate *= _steadiness(track, shape)
            rate *= _solidity(track, shape, space)
        track.evidence_s = max(track.evidence_s + rate * min(dt, LONGEST_GLIMPSE_S), 0.0)


@kernel
def ready(tracks: Array, confirm_s: float) -> Array:
    """The indices of the unconfirmed tracks that have enough evidence."""
    found, count = np.empty(len(tracks), np.int64), 0
    for index in range(len(tracks)):
        found[count] = index
        count += tracks[index].id == 0 and tracks[index].evidence_s >= confirm_s - 1e-6
    return found[:count]


@kernel
def sibling(tracks: Array, index: int) -> int:
    """The id of the largest track that a newcomer is beside, or 0."""
    found, largest = 0, 0.0
    for other in tracks:
        if other.id and other.seen and other.mass > largest and _beside(tracks[index], other, 1.0):
            found, largest = other.id, other.mass
    return found


@kernel
def rejoin(tracks: Array, dt: float) -> None:
    """End a track that was only ever a piece of another, once the two have joined up for good."""
    for track in tracks:
        if track.id == 0 or track.sibling == 0 or not track.seen:
            continue
        for index in range(len(tracks)):
            other = tracks[index]
            if other.id != track.sibling:
                continue
            if other.dormant or not _beside(track, other, 1.0):
                track.sibling = 0
            # Two whole bodies that touch stand side by side, and are of a size.
            step = abs(track.position[2] - other.position[2])
            stacked = step > 0.4 * max(track.extent[2], other.extent[2])
            piece = stacked or track.mass < 0.3 * other.mass
            track.joined_s = track.joined_s + dt if piece and track.partner == index else 0.0
            if track.joined_s > 0.5:
                track.dormant, track.seen = True, False
                other.mass += track.mass
                top = max(
                    track.position[2] + track.extent[2] / 2, other.position[2] + other.extent[2] / 2
                )
                bottom = min(
                    track.position[2] - track.extent[2] / 2, other.position[2] - other.extent[2] / 2
                )
                other.position[2], other.extent[2] = (top + bottom) / 2, top - bottom
