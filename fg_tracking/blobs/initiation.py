"""New tracks: how they start, are confirmed, and get an earlier id back."""

import math
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_tracking.blobs.shapes import BANDS, colour_gap
from fg_tracking.blobs.templates import FEATURES, NONE, X, Y
from fg_tracking.blobs.tuning import TUNING
from fg_tracking.history import distance


@kernel
def start(tracks: Array, shapes: Array, least_scale_px: float) -> None:
    """Fill the last of `tracks`, which are zeroed, from the shapes that they are first seen as."""
    came_first = True
    for track in tracks:
        came_first &= track.id == 0 or not track.seen
    for index, shape in enumerate(shapes):
        track = tracks[len(tracks) - len(shapes) + index]
        track.seen, track.came_first, track.partner = True, came_first, NONE
        track.mass, track.ratio, track.scale = shape.mass, shape.ratio, least_scale_px
        for axis in range(2):
            track.position[axis] = track.rest[axis] = track.origin[axis] = shape.centre[axis]
            track.extent[axis] = shape.high[axis] - shape.low[axis]
            track.axis[axis], track.scale = shape.axis[axis], max(track.scale, track.extent[axis])
        for axis in range(2):
            track.position_var[axis] = (TUNING.jitter * track.scale) ** 2
            track.velocity_var[axis] = (TUNING.first_speed_per_s * track.scale) ** 2
        for channel in range(3):
            track.dominant[channel] = shape.dominant[channel]
        for feature in range(FEATURES):
            track.feature_var[feature] = TUNING.first_spreads[feature] ** 2


@inline
def _beside(one: Any, other: Any, gap_in_y: float) -> bool:
    """Whether two tracks' boxes nearly touch in x, and are within `gap_in_y` scales in y."""
    near = True
    for axis in range(2):
        apart = abs(other.position[axis] - one.position[axis])
        gap = apart - (other.extent[axis] + one.extent[axis]) / 2
        near &= gap <= (gap_in_y if axis == Y else TUNING.beside_gap) * max(one.scale, other.scale)
    return near


@kernel
def reidentify(tracks: Array, row: int) -> int:
    """The row of the lost track that a new one continues, or NONE."""
    new, best, least = tracks[row], NONE, TUNING.same_cost
    for other, old in enumerate(tracks):
        if old.id == 0 or old.seen:
            continue
        reach = old.scale * min(TUNING.return_reach * (1 + old.lost_s), TUNING.most_return_reach)
        away = min(distance(new.origin, old.position), distance(new.origin, old.last_seen))
        cost = min((away / reach) ** 2, TUNING.blind_cost if old.was_blind else TUNING.same_cost)
        cost += (math.log(new.mass / old.mass) / TUNING.return_mass_spread) ** 2
        cost += (math.log(new.extent[Y] / old.extent[Y]) / TUNING.return_height_spread) ** 2
        for band in range(BANDS if new.colour_s > 0 and old.colour_s > 0 else 0):
            gap = colour_gap(new.bands, band, old.bands, band)
            cost += gap / (BANDS * TUNING.return_colour_spread**2)
        if cost < least:
            best, least = other, cost
    return best


@inline
def _steadiness(track: Any, shape: Any) -> float:
    """From 1 for an object that keeps its size and height, down to −1."""
    change = (math.log(shape.mass / track.mass) / TUNING.steady_mass) ** 2
    height = shape.high[Y] - shape.low[Y]
    change += (math.log(height / track.extent[Y]) / TUNING.steady_height) ** 2
    return min(max(1 + TUNING.steady_allowance - change, -1.0), 1.0)


@kernel
def gather_evidence(tracks: Array, shapes: Array, dt: float) -> None:
    """Add to the evidence for each unconfirmed track that was seen as the shape in its row.

    Fragments and shadows are smaller than the objects that cause them, stay beside them, and change
    size from one frame to the next. Each of those slows confirmation.
    """
    total = squares = 0.0
    for track in tracks:
        if not track.dormant:
            total, squares = total + track.mass, squares + track.mass**2
    for index, track in enumerate(tracks):
        if track.id or not track.seen:
            continue
        # Its mass over that of the object to which a typical pixel belongs.
        share, size = track.mass * total / squares, max(track.extent[X], track.extent[Y])
        track.came_first &= share > TUNING.first_share
        rate = min(share / TUNING.typical_share, size / track.scale / TUNING.full_size, 1.0)
        rate = max(rate, TUNING.least_rate)
        for other in tracks:
            established = other.id and other.seen and not track.came_first
            if established and _beside(track, other, TUNING.beside_gap):
                rate = min(rate, TUNING.beside_rate * track.mass / other.mass)
        if distance(track.position, track.origin) > size:
            rate = max(rate, TUNING.travelling_rate)
        elif not track.cut_off:
            rate *= _steadiness(track, shapes[index])
        track.evidence_s = max(track.evidence_s + rate * min(dt, TUNING.longest_sighting_s), 0.0)


@kernel
def ready(tracks: Array, confirm_s: float) -> Array:
    """The rows of the unconfirmed tracks that have enough evidence."""
    found, count = np.empty(len(tracks), np.int64), 0
    for row, track in enumerate(tracks):
        found[count] = row
        count += track.id == 0 and track.evidence_s >= confirm_s - 1e-6
    return found[:count]


@kernel
def largest_neighbour(tracks: Array, row: int) -> int:
    """The id of the largest track that a new one is beside, above or below; or 0."""
    found, largest = 0, 0.0
    for other in tracks:
        larger = other.id and other.seen and other.mass > largest
        if larger and _beside(tracks[row], other, TUNING.stacked_gap):
            found, largest = other.id, other.mass
    return found


@kernel
def merge_pieces(tracks: Array, dt: float) -> None:
    """End a track that was only ever a piece of another, once the two have joined up for good."""
    for track in tracks:
        if track.id == 0 or track.neighbour == 0 or not track.seen:
            continue
        for row, other in enumerate(tracks):
            if other.id != track.neighbour:
                continue
            if other.dormant or not _beside(track, other, TUNING.stacked_gap):
                track.neighbour = 0
            # Two whole people who touch stand side by side, and are of a size.
            step = abs(track.position[Y] - other.position[Y])
            stacked = step > TUNING.stacked_share * max(track.extent[Y], other.extent[Y])
            piece = stacked or track.mass < TUNING.small_piece_share * other.mass
            track.joined_s = track.joined_s + dt if piece and track.partner == row else 0.0
            if track.joined_s > TUNING.joined_s:
                track.dormant, track.seen = True, False
                other.mass += track.mass
                halves = track.extent[Y] / 2, other.extent[Y] / 2
                top = min(track.position[Y] - halves[0], other.position[Y] - halves[1])
                bottom = max(track.position[Y] + halves[0], other.position[Y] + halves[1])
                other.position[Y], other.extent[Y] = (top + bottom) / 2, bottom - top
