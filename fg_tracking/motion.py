"""Where a track is: Kalman prediction, the gate, and correction.

Noise is in proportion to the object's `scale`, so the same figures serve a person in a hall, a toy
on a table and a car in an image.
"""

import math
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_tracking.samples import Space

AGILITY = (0.5, 0.5, 0.5)
FLAT_AGILITY = (0.6, 0.0, 0.25)
"""On each axis, the velocity wanders by this many scales per second in one second."""
FIRST_SPEED = 1.2
"""The spread of a new object's speed, in scales per second."""
LOST_SPEED = 0.6
"""Speeds are bounded, so the doubt about a lost object's speed is too."""
JITTER = 0.03
"""The error of a measured position, in scales."""
GATE = 16.0
"""Squared standard deviations from the prediction past which a candidate is not considered."""
SURPRISE = 6.0
"""Squared standard deviations past which a clear sighting overrules the filter."""
TREND_S = 1.0
LONGEST_STRIDE_S = 1.0
"""Nobody keeps a straight line for longer, so a longer gap between frames predicts no further."""


@kernel
def _reading(track: Any, shape: Any, axis: int) -> tuple[float, float]:
    """How far the shape puts the track from its prediction, and the slack in that reading.

    A shape of the wrong size holds part of the object, or more than the object. Then it only
    bounds the position: the smaller must lie within the larger (§5.6.3).
    """
    misfit = abs(shape.high[axis] - shape.low[axis] - track.extent[axis])
    # Limbs make the width vary far more than the height.
    slack = max(misfit - (0.05 if axis == 2 else 0.3) * track.extent[axis], 0.0) / 2
    offset = shape.centre[axis] - track.position[axis]
    return math.copysign(max(abs(offset) - slack, 0.0), offset), slack


@kernel
def predict(tracks: Array, dt: float, flat: bool) -> None:
    """Move on at constant velocity. A lost track follows its long-term trend, and slows."""
    dt = min(dt, LONGEST_STRIDE_S)
    for track in tracks:
        if track.dormant:
            continue
        for axis in range(3):
            if not track.seen:
                swerve = track.velocity[axis] - track.trend[axis]
                # What is lost in an image is passing behind something; in a room, it may be idling.
                track.trend[axis] *= math.exp(-dt / (3.0 if flat else 0.5))
                track.velocity[axis] = track.trend[axis] + swerve * math.exp(-dt / 0.5)
            noise = ((FLAT_AGILITY if flat else AGILITY)[axis] * track.scale) ** 2 * dt
            if flat:  # Perspective speeds things up and slows them down.
                noise += (0.5 * track.velocity[axis]) ** 2 * dt
            track.position[axis] += track.velocity[axis] * dt
            track.position_var[axis] += dt * (
                2 * track.cross_var[axis] + dt * (track.velocity_var[axis] + noise / 3)
            )
            track.cross_var[axis] += dt * (track.velocity_var[axis] + noise / 2)
            track.velocity_var[axis] += noise
            excess = track.velocity_var[axis] / (LOST_SPEED * track.scale) ** 2
            if not track.seen and excess > 1:
                track.velocity_var[axis] /= excess
                track.cross_var[axis] /= math.sqrt(excess)


@kernel
def motion_costs(tracks: Array, shapes: Array) -> Array:
    """(tracks, shapes) the velocity term of distance (5.9), squared; infinite outside the gate.

    The velocity that a match implies differs from the predicted one by the position's innovation
    over the time step, so the term is the innovation over its variance. A track also pays for the
    width of its gate, or a lost one would take the candidates of those that are in view.
    """
    costs = np.full((len(tracks), len(shapes)), np.inf)
    for row in range(len(tracks)):
        track = tracks[row]
        if track.dormant:
            continue
        jitter = (JITTER * track.scale) ** 2
        reach = math.sqrt(GATE * (track.position_var[0] + jitter)) + track.extent[0]
        for column in range(len(shapes)):
            shape = shapes[column]
            if not shape.low[0] - reach < track.position[0] < shape.high[0] + reach:
                continue
            # A scrap is taken for the object only if it is just where the object should be.
            gated = 4 * min(math.log(2 * shape.mass / track.mass), 0.0) ** 2
            total, width = 0.0, 1.0
            for axis in range(3):
                offset, slack = _reading(track, shape, axis)
                variance = track.position_var[axis] + jitter + (0.15 * track.extent[axis]) ** 2
                variance += (slack / 2) ** 2
                gated += offset**2 / variance
                total += (shape.centre[axis] - track.position[axis]) ** 2 / variance
                width *= variance / jitter
            if gated < GATE:
                costs[row, column] = total + math.log(width)
    return costs


@kernel
def _note_edges(track: Any, shape: Any, space: Space) -> None:
    track.cut_off = track.leaving = False
    for axis in range(0, 3 if space.flat else 0, 2):
        at_low = shape.low[axis] <= space.low[axis] + 2
        at_high = shape.high[axis] >= space.high[axis] - 2
        track.cut_off |= track.partner < 0 and (at_low or at_high)
        track.leaving |= at_low if track.velocity[axis] < 0 else at_high


@kernel
def _measure(track: Any, shape: Any, axis: int, flat: bool) -> tuple[float, float, float]:
    """The innovation on one axis, its measurement variance, and the slack in it."""
    jitter = (JITTER * track.scale) ** 2
    if track.cut_off:
        return shape.centre[axis] - track.position[axis], jitter, 0.0
    offset, slack = _reading(track, shape, axis)
    noise = jitter + (slack / 2) ** 2
    if track.partner < 0:
        return offset, noise, slack
    # In an image, only an edge on the outside of the group is the object's own.
    at_low = shape.low[axis] <= track.group_low[axis] + 0.05 * track.extent[axis]
    at_high = shape.high[axis] >= track.group_high[axis] - 0.05 * track.extent[axis]
    if flat and at_low != at_high:
        half = track.extent[axis] / 2
        offset = shape.low[axis] + half if at_low else shape.high[axis] - half
        offset -= track.position[axis]
        return offset, 4 * jitter + offset**2, slack
    return offset, noise * (4 if track.seen else 25), slack


@kernel
def correct(tracks: Array, shapes: Array, dt: float, space: Space) -> None:
    """Update each track's filters from its own shape."""
    for index in range(len(tracks)):
        track, shape = tracks[index], shapes[index]
        if shape.mass == 0:
            continue
        _note_edges(track, shape, space)
        for axis in range(3):
            offset, noise, slack = _measure(track, shape, axis, space.flat)
            if space.flat and axis == 2 and slack > 2 * JITTER * track.scale:
                # With its head or feet hidden, nothing would check a drift up or down.
                track.velocity[axis] *= math.exp(-dt / 0.5)
            elif track.partner < 0 and not track.broken and (space.flat or track.id == 0):
                # A surprise means that the object is faster than was thought possible.
                surprise = max(offset**2 - SURPRISE * (track.position_var[axis] + noise), 0.0)
                span_s = max(2 * dt, 0.05)
                track.position_var[axis] += surprise
                track.cross_var[axis] += surprise / span_s
                track.velocity_var[axis] += surprise / span_s**2
            total = track.position_var[axis] + noise
            gain, velocity_gain = track.position_var[axis] / total, track.cross_var[axis] / total
            track.position[axis] += gain * offset
            track.velocity[axis] += velocity_gain * offset
            track.velocity_var[axis] -= velocity_gain * track.cross_var[axis]
            track.position_var[axis] *= 1 - gain
            track.cross_var[axis] *= 1 - gain
            if track.seen:
                weight = max(1 - math.exp(-dt / TREND_S), dt / (track.age_s + dt + 1e-12))
                track.trend[axis] += weight * (track.velocity[axis] - track.trend[axis])
