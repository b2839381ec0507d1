"""What a track looks like: its features, their variances, and distance (5.9)."""

import math
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_tracking.samples import Space
from fg_tracking.shapes import BANDS, colour_gap
from fg_tracking.templates import FEATURES

FIRST_SPREAD = (0.4, 0.4, 0.4, 0.5, 0.15, 20.0)
LEAST_SPREAD = (0.2, 0.2, 0.2, 0.3, 0.04, 6.0)
"""Standard deviations: of logarithms for size, ratio and height, of radians, of grey levels."""
FEATURE_CAP = (6.0, 3.0, 3.0, 3.0, 6.0, 12.0)
"""No feature adds more to the squared distance: a merged or broken blob is wrong in all of them."""
UNCONFIRMED_COST = 6.0
GROWTH_PER_S = 1.05**25
"""Equation 5.10 with δ = 0.05 at 25 fps."""
FAINT = 0.35
"""The share of its mass below which a sighting is a scrap."""
SETTLING_S = 0.5


@kernel
def _blend(dt: float, time_constant_s: float, known_s: float) -> float:
    """The weight of a new value in a running mean that so far covers `known_s`."""
    return max(1 - math.exp(-dt / time_constant_s), dt / (known_s + dt + 1e-12))


@kernel
def _dot(one: Array, other: Array) -> float:
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2]


@kernel
def _turn(direction: Array, towards: Array, weight: float) -> None:
    """Blend two unit vectors whose signs mean nothing."""
    signed = weight if _dot(direction, towards) >= 0 else -weight
    for i in range(3):
        direction[i] = (1 - weight) * direction[i] + signed * towards[i]
    length = math.sqrt(_dot(direction, direction))
    for i in range(3):
        direction[i] /= length


@kernel
def _colour_error(track: Any, shape: Any, middle: float) -> float:
    """The mean squared difference from the colours that the track has at the same heights.

    The shape may be a part of the object, so the track's `middle` is moved only as far as it must.
    """
    height = shape.high[2] - shape.low[2]
    slack = abs(height - track.extent[2]) / 2
    middle = min(max(middle, shape.centre[2] - slack), shape.centre[2] + slack)
    total = 0.0
    for band in range(BANDS):
        up = (shape.low[2] + (band + 0.5) / BANDS * height - middle) / track.extent[2]
        own = min(max(int((up + 0.5) * BANDS), 0), BANDS - 1)
        total += shape.band_mass[band] * colour_gap(shape.bands, band, track.bands, own)
    return total / shape.mass


@kernel
def feature_errors(track: Any, shape: Any, coloured: bool) -> tuple[float, ...]:
    """The squared difference in each feature."""
    coloured = coloured and track.colour_s > 0
    return (
        math.log(shape.mass / track.mass) ** 2,
        math.log(shape.ratio / track.ratio) ** 2,
        # Axes have no sign, and that of a round thing has no meaning.
        math.acos(min(abs(_dot(shape.axis, track.axis)), 1.0)) ** 2 * min(track.ratio - 1, 1.0),
        math.acos(min(abs(_dot(shape.dominant, track.dominant)), 1.0)) ** 2 if coloured else 0.0,
        math.log((shape.high[2] - shape.low[2]) / track.extent[2]) ** 2,
        _colour_error(track, shape, track.position[2]) if coloured else 0.0,
    )


@kernel
def add_feature_costs(costs: Array, tracks: Array, shapes: Array, coloured: bool) -> None:
    """Add the other terms of distance (5.9) to the pairs that are within the gate."""
    for row in range(len(tracks)):
        track = tracks[row]
        for column in range(len(shapes)):
            if costs[row, column] > 1e30:
                continue
            errors = feature_errors(track, shapes[column], coloured)
            total = 0.0 if track.id else UNCONFIRMED_COST
            for feature in range(FEATURES):
                total += min(errors[feature] / track.feature_var[feature], FEATURE_CAP[feature])
            costs[row, column] += total if shapes[column].mass < 12 * track.mass else np.inf


@kernel
def _learn(track: Any, shape: Any, dt: float, coloured: bool) -> None:
    """Move the features and their variances towards a clear sight of the object."""
    errors = feature_errors(track, shape, coloured)
    for feature in range(FEATURES):
        variance = track.feature_var[feature]
        variance += _blend(dt, 1.0, np.inf) * (min(errors[feature], 9 * variance) - variance)
        track.feature_var[feature] = max(variance, LEAST_SPREAD[feature] ** 2)
    weight = _blend(dt, 1.0, track.clear_s)
    track.clear_s += dt
    track.ratio += weight * (shape.ratio - track.ratio)
    _turn(track.axis, shape.axis, weight)
    if coloured:
        weight = _blend(dt, 2.0, track.colour_s)
        track.colour_s += dt
        _turn(track.dominant, shape.dominant, weight)
        for band in range(BANDS):
            track.band_spread[band] += weight * (shape.band_spread[band] - track.band_spread[band])
            for i in range(3):
                track.bands[band, i] += weight * (shape.bands[band, i] - track.bands[band, i])


@kernel
def adapt(tracks: Array, shapes: Array, dt: float, space: Space) -> None:
    """Update each track's size and features from its own shape. Lost, its variances grow (5.10)."""
    for index in range(len(tracks)):
        track, shape = tracks[index], shapes[index]
        if not track.seen:
            for feature in range(FEATURES):
                grown = track.feature_var[feature] * GROWTH_PER_S ** min(dt, 10.0)
                limit = max(track.feature_var[feature], FIRST_SPREAD[feature] ** 2)
                track.feature_var[feature] = min(grown, limit)
            continue
        alone, cut_off = track.partner < 0, track.cut_off
        track.faint = shape.mass < FAINT * track.mass and not (cut_off or space.flat)
        whole = abs(math.log((shape.high[2] - shape.low[2]) / track.extent[2])) < 0.15
        if cut_off and not whole:
            track.colour_s = min(track.colour_s, 0.1)
        if alone and not track.faint and (whole or cut_off or track.age_s < SETTLING_S):
            _learn(track, shape, dt, space.coloured)

        # An object that seems to shrink is more often hidden in part than smaller.
        known_s = track.age_s + dt if track.age_s < SETTLING_S else np.inf
        track.scale = space.min_scale
        for axis in range(3):
            change = shape.high[axis] - shape.low[axis] - track.extent[axis]
            follow_s = 0.3 if axis == 2 else 0.6
            if space.flat and track.broken:
                # Pieces that drift apart are different objects, so the box lets them go.
                change = min(change, 0.0)
            if cut_off:
                follow_s = 0.03
            elif track.faint:
                follow_s = 3.0
            elif space.flat and track.id and not (alone and whole):
                follow_s = 0.5 if alone and change > 0 else 6.0
            track.extent[axis] += _blend(dt, follow_s, known_s) * change
            track.scale = max(track.scale, track.extent[axis])
        follow_s = 0.7
        if cut_off:
            follow_s = 0.03
        elif not alone or shape.mass < (0.7 if space.flat else 0.5) * track.mass:
            follow_s = 6.0 if space.flat else 3.0
        track.mass += _blend(dt, follow_s, known_s) * (shape.mass - track.mass)
