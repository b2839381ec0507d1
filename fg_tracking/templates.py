"""A track's temporal template (thesis §5.6.1): how it is predicted, compared and corrected.

Lengths are voxels or pixels. Noise is in proportion to the object's own size, so the same figures
serve a person in a hall, a toy on a table and a car in an image.
"""

import math
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_tracking.shapes import BANDS

SIZE, RATIO, ORIENTATION, DOMINANT, HEIGHT, COLOUR = range(6)
FEATURES = 6
FIRST_SPREAD = (0.4, 0.4, 0.4, 0.5, 0.15, 20.0)
LEAST_SPREAD = (0.2, 0.2, 0.2, 0.3, 0.04, 6.0)
"""Standard deviations: of logarithms for size, ratio and height, of radians, of grey levels."""
FEATURE_CAP = (6.0, 3.0, 3.0, 3.0, 6.0, 12.0)
"""No feature adds more to the squared distance: a merged or broken blob is wrong in all of them."""

TRACK = np.dtype(
    [
        ("id", "i8"),  # 0 until it is confirmed
        ("position", "f8", 3),
        ("velocity", "f8", 3),
        ("trend", "f8", 3),  # long-term velocity (§5.6.3)
        ("position_var", "f8", 3),
        ("cross_var", "f8", 3),
        ("velocity_var", "f8", 3),
        ("extent", "f8", 3),
        ("scale", "f8"),  # the length that its motion is in proportion to
        ("mass", "f8"),
        ("ratio", "f8"),
        ("axis", "f8", 3),
        ("dominant", "f8", 3),
        ("bands", "f8", (BANDS, 3)),
        ("band_spread", "f8", BANDS),
        ("feature_var", "f8", FEATURES),
        ("clear_s", "f8"),  # time seen whole and alone
        ("colour_s", "f8"),  # the same, in colour
        ("age_s", "f8"),
        ("evidence_s", "f8"),  # towards confirmation
        ("lost_s", "f8"),
        ("still_s", "f8"),
        ("rest", "f8", 3),  # where it has been for still_s
        ("seen", "?"),
        ("shared", "?"),  # its candidate holds another track too
        ("at_edge", "?"),  # it was last seen cut off by the edge of the view
        ("dormant", "?"),  # no longer reported or matched, but its id may be given back
    ],
    align=True,
)

AGILITY = 0.5
"""The velocity wanders by this many scales per second in one second."""
FLAT_AGILITY = (0.6, 0.0, 0.25)
FIRST_SPEED = 1.2
JITTER = 0.03
"""The error of a measured position, in scales."""
GATE = 16.0
"""Squared standard deviations from the prediction past which a candidate is not considered."""
GROWTH_PER_S = 1.05**25
"""Equation 5.10 with δ = 0.05 at 25 fps."""
TREND_S = 1.0
FOLLOW_S = 0.3
REMEMBER_S = 2.0


@inline
def _blend(dt: float, time_constant_s: float, known_s: float) -> float:
    """The weight of a new value in a running mean that so far covers `known_s`."""
    return max(1 - math.exp(-dt / time_constant_s), dt / (known_s + dt + 1e-12))


@inline
def _dot(one: Array, other: Array) -> float:
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2]


@inline
def _turn(direction: Array, towards: Array, weight: float) -> None:
    signed = weight if _dot(direction, towards) >= 0 else -weight
    for i in range(3):
        direction[i] = (1 - weight) * direction[i] + signed * towards[i]
    length = math.sqrt(_dot(direction, direction))
    for i in range(3):
        direction[i] /= length


@inline
def _colour_step(one: Array, other: Array) -> float:
    """A squared difference in which brightness, which changes with place, counts less than hue."""
    blue, green, red = one[0] - other[0], one[1] - other[1], one[2] - other[2]
    grey = (blue + green + red) / 3
    return (blue - grey) ** 2 + (green - grey) ** 2 + (red - grey) ** 2 + 0.25 * grey**2


@kernel
def colour_gap(one: Array, other: Array) -> float:
    """The mean squared difference of two sets of colour bands."""
    total = 0.0
    for band in range(BANDS):
        total += _colour_step(one[band], other[band])
    return total / BANDS


@kernel
def _colour_error(track: Any, shape: Any) -> float:
    """As `colour_gap`, for a shape that may be a part of the object: each of its bands is compared
    with the band that the track has at that height."""
    height = shape.high[2] - shape.low[2]
    slack = abs(height - track.extent[2]) / 2
    middle = min(max(track.position[2], shape.centre[2] - slack), shape.centre[2] + slack)
    total = 0.0
    for band in range(BANDS):
        up = (shape.low[2] + (band + 0.5) / BANDS * height - middle) / track.extent[2]
        own = min(max(int((up + 0.5) * BANDS), 0), BANDS - 1)
        total += shape.band_mass[band] * _colour_step(shape.bands[band], track.bands[own])
    return total / shape.mass


@kernel
def _errors(track: Any, shape: Any, coloured: bool) -> tuple[float, ...]:
    """The squared difference in each feature."""
    coloured = coloured and track.colour_s > 0
    return (
        math.log(shape.mass / track.mass) ** 2,
        math.log(shape.ratio / track.ratio) ** 2,
        # Axes have no sign, and that of a round thing has no meaning.
        math.acos(min(abs(_dot(shape.axis, track.axis)), 1.0)) ** 2 * min(track.ratio - 1, 1.0),
        math.acos(min(abs(_dot(shape.dominant, track.dominant)), 1.0)) ** 2 if coloured else 0.0,
        math.log((shape.high[2] - shape.low[2]) / track.extent[2]) ** 2,
        _colour_error(track, shape) if coloured else 0.0,
    )


@kernel
def _innovation(track: Any, shape: Any, axis: int) -> tuple[float, float]:
    """How far the shape puts the track from its prediction, and the variance of that reading.

    A shape of the wrong size holds part of the object, or more than the object. Then it only
    bounds the position: the smaller must lie within the larger (§5.6.3).
    """
    misfit = abs(shape.high[axis] - shape.low[axis] - track.extent[axis])
    slack = max(misfit - (0.05 if axis == 2 else 0.3) * track.extent[axis], 0.0) / 2
    offset = shape.centre[axis] - track.position[axis]
    excess = math.copysign(max(abs(offset) - slack, 0.0), offset)
    return excess, (JITTER * track.scale) ** 2 + (0.5 * slack) ** 2


@kernel
def predict(tracks: Array, dt: float, flat: bool) -> None:
    """The Kalman prediction at constant velocity. A lost track follows its trend, and slows."""
    for track in tracks:
        track.age_s += dt
        if track.dormant:
            continue
        # Nobody keeps a straight line for long.
        moving_s = min(dt, 1.0)
        for axis in range(3):
            if not track.seen:
                track.velocity[axis] += (track.trend[axis] - track.velocity[axis]) * _blend(
                    dt, 0.5, 1e9
                )
                track.trend[axis] *= math.exp(-dt / (3.0 if flat else 0.5))
            agility = FLAT_AGILITY[axis] if flat else AGILITY
            noise = (agility * track.scale) ** 2 * moving_s
            track.position[axis] += track.velocity[axis] * moving_s
            track.position_var[axis] += moving_s * (
                2 * track.cross_var[axis] + moving_s * (track.velocity_var[axis] + noise / 3)
            )
            track.cross_var[axis] += moving_s * (track.velocity_var[axis] + noise / 2)
            track.velocity_var[axis] += noise
            # Speeds are bounded, so doubt about them is too.
            excess = track.velocity_var[axis] / (FIRST_SPEED * track.scale) ** 2
            if not track.seen and excess > 0.25:
                track.velocity_var[axis] *= 0.25 / excess
                track.cross_var[axis] *= math.sqrt(0.25 / excess)


@kernel
def costs(tracks: Array, shapes: Array, coloured: bool) -> Array:
    """(tracks, shapes) the square of distance (5.9), infinite outside the gate.

    The velocity that a match implies differs from the predicted one by the position's innovation
    over the time step, so that term is the innovation over its variance. Each track also pays for
    the width of its gate, or a lost one would take the candidates of those that are in view.
    """
    result = np.full((len(tracks), len(shapes)), np.inf)
    for row in range(len(tracks)):
        track = tracks[row]
        if track.dormant:
            continue
        reach = 4 * math.sqrt(track.position_var[0]) + track.extent[0] + 0.2 * track.scale
        for column in range(len(shapes)):
            shape = shapes[column]
            if not shape.low[0] - reach < track.position[0] < shape.high[0] + reach:
                continue
            gated = total = 0.0
            width = 1.0
            for axis in range(3):
                excess, noise = _innovation(track, shape, axis)
                variance = track.position_var[axis] + noise + (0.15 * track.extent[axis]) ** 2
                gated += excess**2 / variance
                total += (shape.centre[axis] - track.position[axis]) ** 2 / variance
                width *= variance / (JITTER * track.scale) ** 2
            if gated > GATE or not 0.08 < shape.mass / track.mass < 12:
                continue
            errors = _errors(track, shape, coloured)
            for feature in range(FEATURES):
                total += min(errors[feature] / track.feature_var[feature], FEATURE_CAP[feature])
            result[row, column] = total + math.log(width) + (0 if track.id else 6)
    return result


@kernel
def start(tracks: Array, shapes: Array, min_scale: float) -> None:
    """Fill zeroed `tracks` from the shapes that they are first seen as."""
    for index in range(len(tracks)):
        track, shape = tracks[index], shapes[index]
        track.seen, track.mass, track.ratio, track.scale = True, shape.mass, shape.ratio, min_scale
        for i in range(3):
            track.position[i] = track.rest[i] = shape.centre[i]
            track.extent[i] = shape.high[i] - shape.low[i]
            track.axis[i], track.dominant[i] = shape.axis[i], shape.dominant[i]
            track.scale = max(track.scale, track.extent[i])
        for i in range(3):
            track.position_var[i] = (JITTER * track.scale) ** 2
            track.velocity_var[i] = (FIRST_SPEED * track.scale) ** 2
        for feature in range(FEATURES):
            track.feature_var[feature] = FIRST_SPREAD[feature] ** 2


@kernel
def _learn(track: Any, shape: Any, dt: float, coloured: bool) -> None:
    """Move the features and their variances towards a clear sight of the object."""
    errors = _errors(track, shape, coloured)
    for feature in range(FEATURES):
        variance = track.feature_var[feature]
        variance += _blend(dt, 1.0, 1e9) * (min(errors[feature], 9 * variance) - variance)
        track.feature_var[feature] = max(variance, LEAST_SPREAD[feature] ** 2)
    weight = _blend(dt, 1.0, track.clear_s)
    track.clear_s += dt
    track.ratio += weight * (shape.ratio - track.ratio)
    _turn(track.axis, shape.axis, weight)
    if coloured:
        weight = _blend(dt, REMEMBER_S, track.colour_s)
        track.colour_s += dt
        _turn(track.dominant, shape.dominant, weight)
        for band in range(BANDS):
            if shape.band_mass[band] > 0:
                spread = shape.band_spread[band]
                track.band_spread[band] += weight * (spread - track.band_spread[band])
                for i in range(3):
                    track.bands[band, i] += weight * (shape.bands[band, i] - track.bands[band, i])


@kernel
def correct(
    tracks: Array,
    shapes: Array,
    dt: float,
    flat: bool,
    coloured: bool,
    min_scale: float,
    low: Array,
    high: Array,
) -> None:
    """Update each track from its own shape, or note that it has none."""
    for index in range(len(tracks)):
        track, shape = tracks[index], shapes[index]
        if not track.seen:
            for feature in range(FEATURES):
                grown = track.feature_var[feature] * GROWTH_PER_S ** min(dt, 10.0)
                limit = max(track.feature_var[feature], FIRST_SPREAD[feature] ** 2)
                track.feature_var[feature] = min(grown, limit)
        if shape.mass == 0:
            continue
        track.at_edge = False
        for axis in range(3):
            cut = shape.low[axis] <= low[axis] + 2 or shape.high[axis] >= high[axis] - 2
            track.at_edge |= cut and axis != (1 if flat else 2)
        if track.at_edge and not track.shared:
            for axis in range(3):
                extent = shape.high[axis] - shape.low[axis]
                track.extent[axis] += _blend(dt, 0.1, 1e9) * (extent - track.extent[axis])
            track.mass += _blend(dt, 0.1, 1e9) * (shape.mass - track.mass)
            track.colour_s = min(track.colour_s, 0.1)
            track.clear_s = min(track.clear_s, 0.1)
        for axis in range(3):
            excess, noise = _innovation(track, shape, axis)
            if flat and axis == 2 and noise > 2 * (JITTER * track.scale) ** 2:
                track.velocity[axis] *= math.exp(-dt / 0.5)
            if track.shared:
                noise *= 4 if track.seen else 25
            total = track.position_var[axis] + noise
            gain, velocity_gain = track.position_var[axis] / total, track.cross_var[axis] / total
            track.position[axis] += gain * excess
            track.velocity[axis] += velocity_gain * excess
            track.velocity_var[axis] -= velocity_gain * track.cross_var[axis]
            track.position_var[axis] *= 1 - gain
            track.cross_var[axis] *= 1 - gain
        if not track.seen:
            continue

        whole = abs(math.log((shape.high[2] - shape.low[2]) / track.extent[2])) < 0.15
        if not track.shared and (whole or track.clear_s < 0.3):
            _learn(track, shape, dt, coloured)
        track.scale = min_scale
        for axis in range(3):
            extent = shape.high[axis] - shape.low[axis]
            follow_s = FOLLOW_S if axis == 2 else 2 * FOLLOW_S
            if flat and track.id and (track.shared or not whole):
                follow_s = 6.0 if track.shared or extent < track.extent[axis] else 0.5
            weight = _blend(dt, follow_s, track.age_s if track.age_s < 0.5 else 1e9)
            track.extent[axis] += weight * (extent - track.extent[axis])
            track.scale = max(track.scale, track.extent[axis])
            track.trend[axis] += _blend(dt, TREND_S, track.age_s - dt) * (
                track.velocity[axis] - track.trend[axis]
            )
        follow_s = 6.0 if track.shared or (flat and shape.mass < 0.7 * track.mass) else 0.7
        track.mass += _blend(dt, follow_s, track.age_s if track.age_s < 0.5 else 1e9) * (
            shape.mass - track.mass
        )
