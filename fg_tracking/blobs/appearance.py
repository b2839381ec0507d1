"""What a track looks like: its features, their variances, and distance (5.9)."""

import math
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_tracking.blobs.shapes import BANDS, colour_gap
from fg_tracking.blobs.templates import FEATURES, NONE, Y
from fg_tracking.blobs.tuning import TUNING
from fg_tracking.history import mean_weight

_LONGEST_GROWTH_S = 10.0
"""By then every variance has reached its limit, and a longer power would overflow."""


@inline
def _dot(one: Array, other: Array) -> float:
    total = 0.0
    for i in range(len(one)):
        total += one[i] * other[i]
    return total


@inline
def _angle(one: Array, other: Array) -> float:
    """Radians between two unit vectors whose signs mean nothing."""
    return math.acos(min(abs(_dot(one, other)), 1.0))


@inline
def _turn(direction: Array, towards: Array, weight: float) -> None:
    """Blend two such vectors."""
    signed = weight if _dot(direction, towards) >= 0 else -weight
    for i in range(len(direction)):
        direction[i] = (1 - weight) * direction[i] + signed * towards[i]
    length = math.sqrt(_dot(direction, direction))
    for i in range(len(direction)):
        direction[i] /= length


@kernel
def _colour_error(track: Any, shape: Any) -> float:
    """The mean squared difference from the colours that the track has at the same heights.

    The shape may be a part of the object, so the track is moved only as far as it must.
    """
    height = shape.high[Y] - shape.low[Y]
    slack = abs(height - track.extent[Y]) / 2
    middle = min(max(track.position[Y], shape.centre[Y] - slack), shape.centre[Y] + slack)
    total = 0.0
    for band in range(BANDS):
        down = (shape.low[Y] + (band + 0.5) / BANDS * height - middle) / track.extent[Y]
        own = min(max(int((down + 0.5) * BANDS), 0), BANDS - 1)
        total += shape.band_mass[band] * colour_gap(shape.bands, band, track.bands, own)
    return total / shape.mass


@kernel
def feature_errors(track: Any, shape: Any, coloured: bool) -> tuple[float, ...]:
    """The squared difference in each of the FEATURES."""
    coloured = coloured and track.colour_s > 0
    return (
        math.log(shape.mass / track.mass) ** 2,
        math.log(shape.ratio / track.ratio) ** 2,
        # The axis of a round thing has no meaning.
        _angle(shape.axis, track.axis) ** 2 * min(track.ratio - 1, 1.0),
        _angle(shape.dominant, track.dominant) ** 2 if coloured else 0.0,
        math.log((shape.high[Y] - shape.low[Y]) / track.extent[Y]) ** 2,
        _colour_error(track, shape) if coloured else 0.0,
    )


@kernel
def add_feature_costs(costs: Array, tracks: Array, shapes: Array, coloured: bool) -> None:
    """Add the other terms of distance (5.9) to the pairs that are within the gate."""
    for row, track in enumerate(tracks):
        for column, shape in enumerate(shapes):
            if math.isinf(costs[row, column]):
                continue
            errors = feature_errors(track, shape, coloured)
            total = 0.0 if track.id else TUNING.unconfirmed_cost
            for n in range(FEATURES):
                total += min(errors[n] / track.feature_var[n], TUNING.most_costs[n])
            costs[row, column] += total if shape.mass < TUNING.most_growth * track.mass else np.inf


@kernel
def _learn_features(track: Any, shape: Any, dt: float, coloured: bool) -> None:
    """Move the features and their variances towards a clear sight of the object."""
    errors = feature_errors(track, shape, coloured)
    for n in range(FEATURES):
        variance = track.feature_var[n]
        error = min(errors[n], TUNING.outlier_variances * variance)
        variance += mean_weight(dt, TUNING.feature_s, np.inf) * (error - variance)
        track.feature_var[n] = max(variance, TUNING.least_spreads[n] ** 2)
    weight = mean_weight(dt, TUNING.feature_s, track.clear_s)
    track.clear_s += dt
    track.ratio += weight * (shape.ratio - track.ratio)
    _turn(track.axis, shape.axis, weight)
    if coloured:
        weight = mean_weight(dt, TUNING.colour_s, track.colour_s)
        track.colour_s += dt
        _turn(track.dominant, shape.dominant, weight)
        for band in range(BANDS):
            track.band_spread[band] += weight * (shape.band_spread[band] - track.band_spread[band])
            for i in range(3):
                track.bands[band, i] += weight * (shape.bands[band, i] - track.bands[band, i])


@inline
def _learn_size(track: Any, shape: Any, whole: bool, dt: float, least_scale_px: float) -> None:
    alone, track.scale = track.partner == NONE, least_scale_px
    known_s = track.age_s + dt if track.age_s < TUNING.settling_s else np.inf
    for axis in range(2):
        change = shape.high[axis] - shape.low[axis] - track.extent[axis]
        # Pieces that drift apart are different objects, so the box lets them go.
        change = min(change, 0.0) if track.broken else change
        follow_s = TUNING.extent_s[axis]
        if track.cut_off:
            follow_s = TUNING.cut_off_s
        elif track.id and not (alone and whole):
            follow_s = TUNING.growing_s if alone and change > 0 else TUNING.occluded_s
        track.extent[axis] += mean_weight(dt, follow_s, known_s) * change
        track.scale = max(track.scale, track.extent[axis])
    follow_s = TUNING.mass_s
    if track.cut_off:
        follow_s = TUNING.cut_off_s
    elif not alone or shape.mass < TUNING.whole_share * track.mass:
        follow_s = TUNING.occluded_s
    track.mass += mean_weight(dt, follow_s, known_s) * (shape.mass - track.mass)


@kernel
def adapt(tracks: Array, shapes: Array, dt: float, coloured: bool, least_scale_px: float) -> None:
    """Update each track's size and features from its own shape. Lost, its variances grow (5.10)."""
    for index, track in enumerate(tracks):
        shape = shapes[index]
        if not track.seen:
            for n in range(FEATURES):
                grown = track.feature_var[n] * TUNING.growth_per_s ** min(dt, _LONGEST_GROWTH_S)
                limit = max(track.feature_var[n], TUNING.first_spreads[n] ** 2)
                track.feature_var[n] = min(grown, limit)
            continue
        height = shape.high[Y] - shape.low[Y]
        whole = abs(math.log(height / track.extent[Y])) < TUNING.whole_height
        if track.cut_off and not whole:
            track.colour_s = min(track.colour_s, TUNING.entering_colour_s)
        if track.partner == NONE and (whole or track.cut_off or track.age_s < TUNING.settling_s):
            _learn_features(track, shape, dt, coloured)
        _learn_size(track, shape, whole, dt, least_scale_px)
