"""Where a track is: Kalman prediction, the gate, and correction.

Noise is in proportion to the track's scale, so the same figures serve a near car and a far person.
"""

import math
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_tracking.blobs.templates import NONE, X, Y
from fg_tracking.blobs.tuning import TUNING
from fg_tracking.history import mean_weight
from fg_tracking.kalman import correct_axis, limit_speed_spread, predict_axis

Size = tuple[float, float]
"""The image's width and height."""


@inline
def _innovation(track: Any, shape: Any, axis: int) -> tuple[float, float]:
    """How far the shape puts the track from its prediction, and how loosely, in pixels.

    A shape of the wrong size holds part of the object, or more than the object. Then it only
    bounds the position: the smaller must lie within the larger (§5.6.3).
    """
    misfit = abs(shape.high[axis] - shape.low[axis] - track.extent[axis])
    slack = max(misfit - TUNING.usual_misfit[axis] * track.extent[axis], 0.0) / 2
    offset = shape.centre[axis] - track.position[axis]
    return math.copysign(max(abs(offset) - slack, 0.0), offset), slack


@kernel
def predict(tracks: Array, dt: float) -> None:
    """Move on at constant velocity. A lost track follows its long-term trend, and slows."""
    dt = min(dt, TUNING.longest_prediction_s)
    for track in tracks:
        for axis in range(0 if track.dormant else 2):
            if not track.seen:
                swerve = track.velocity[axis] - track.trend[axis]
                track.trend[axis] *= math.exp(-dt / TUNING.lost_trend_s)
                track.velocity[axis] = track.trend[axis] + swerve * math.exp(-dt / TUNING.swerve_s)
            noise = (TUNING.agility_per_s[axis] * track.scale) ** 2
            noise += (TUNING.perspective_per_s * track.velocity[axis]) ** 2
            predict_axis(track, axis, dt, noise * dt)
            if not track.seen:
                limit_speed_spread(track, axis, (TUNING.lost_speed_per_s * track.scale) ** 2)


@kernel
def motion_costs(tracks: Array, shapes: Array) -> Array:
    """(tracks, shapes) the velocity term of distance (5.9), squared; infinite outside the gate.

    The velocity that a match implies differs from the predicted one by the position's innovation
    over the time step, so the term is the innovation over its variance. A track also pays for the
    width of its gate, or a lost one would take the detections of those that are in view.
    """
    costs = np.full((len(tracks), len(shapes)), np.inf)
    for row, track in enumerate(tracks):
        jitter = (TUNING.jitter * track.scale) ** 2
        reach = math.sqrt(TUNING.gate * (track.position_var[X] + jitter)) + track.extent[X]
        for column in range(0 if track.dormant else len(shapes)):
            shape = shapes[column]
            if not shape.low[X] - reach < track.position[X] < shape.high[X] + reach:
                continue
            shortfall = min(math.log(shape.mass / track.mass / TUNING.fragment_share), 0.0)
            gated, total, width = TUNING.fragment_cost * shortfall**2, 0.0, 1.0
            for axis in range(2):
                offset, slack = _innovation(track, shape, axis)
                variance = track.position_var[axis] + jitter + (slack / 2) ** 2
                variance += (TUNING.centre_spread * track.extent[axis]) ** 2
                gated += offset**2 / variance
                total += (shape.centre[axis] - track.position[axis]) ** 2 / variance
                width *= variance / jitter
            if gated < TUNING.gate:
                costs[row, column] = total + math.log(width)
    return costs


@inline
def _note_edges(track: Any, shape: Any, size: Size) -> None:
    track.cut_off = track.leaving = False
    for axis in range(2):
        at_low = shape.low[axis] <= TUNING.border_px
        at_high = shape.high[axis] >= size[axis] - TUNING.border_px
        track.cut_off |= track.partner == NONE and (at_low or at_high)
        track.leaving |= at_low if track.velocity[axis] < 0 else at_high


@kernel
def _measure(track: Any, shape: Any, axis: int) -> tuple[float, float, float]:
    """The innovation on one axis, its measurement variance, and its slack."""
    jitter = (TUNING.jitter * track.scale) ** 2
    if track.cut_off:
        return shape.centre[axis] - track.position[axis], jitter, 0.0
    offset, slack = _innovation(track, shape, axis)
    noise = jitter + (slack / 2) ** 2
    if track.partner == NONE:
        return offset, noise, slack
    # Only an edge on the outside of the group is the object's own.
    margin = TUNING.outer_edge * track.extent[axis]
    at_low = shape.low[axis] <= track.group_low[axis] + margin
    at_high = shape.high[axis] >= track.group_high[axis] - margin
    if at_low != at_high:
        half = track.extent[axis] / 2
        offset = shape.low[axis] + half if at_low else shape.high[axis] - half
        offset -= track.position[axis]
        return offset, TUNING.shared_variance * jitter + offset**2, slack
    return offset, noise * (TUNING.shared_variance if track.seen else TUNING.hidden_variance), slack


@kernel
def correct(tracks: Array, shapes: Array, dt: float, size: Size) -> None:
    """Update each track's filters from the shape in the same row."""
    for index, track in enumerate(tracks):
        shape = shapes[index]
        if shape.mass == 0:
            continue
        _note_edges(track, shape, size)
        for axis in range(2):
            offset, noise, slack = _measure(track, shape, axis)
            if axis == Y and slack / 2 > TUNING.jitter * track.scale:
                # With its head or feet hidden, nothing would check a drift up or down.
                track.velocity[axis] *= math.exp(-dt / TUNING.swerve_s)
            elif track.partner == NONE and not track.broken:
                # A surprise means that the object is faster than was thought possible.
                excess = max(offset**2 - TUNING.surprise * (track.position_var[axis] + noise), 0.0)
                span_s = max(2 * dt, TUNING.least_surprise_s)
                track.position_var[axis] += excess
                track.cross_var[axis] += excess / span_s
                track.velocity_var[axis] += excess / span_s**2
            correct_axis(track, axis, offset, noise)
            if track.seen:
                weight = mean_weight(dt, TUNING.trend_s, track.age_s)
                track.trend[axis] += weight * (track.velocity[axis] - track.trend[axis])
