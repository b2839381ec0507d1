"""Where a track is. Noise is in proportion to its scale, so halls and table tops need no tuning."""

import math
from typing import Any

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_tracking.kalman import correct_axis, predict_axis
from fg_tracking.volumes.tuning import TUNING


@kernel
def predict(tracks: Array, dt: float) -> None:
    """Move every track that is not dormant on by `dt` seconds. A lost one slows to a stop."""
    dt = min(dt, TUNING.longest_prediction_s)
    for track in tracks:
        for axis in range(0 if track.dormant else 3):
            track.velocity[axis] *= 1.0 if track.seen else math.exp(-dt / TUNING.slowing_s)
            predict_axis(track, axis, dt, (TUNING.agility_per_s * track.scale) ** 2 * dt)


@inline
def measurement_var(track: Any) -> float:
    """The variance of a detection's position as a measure of the track's, in m²."""
    return float((TUNING.jitter * track.scale) ** 2)


@inline
def correct(track: Any, detection: Any) -> None:
    """Take in a detection's position."""
    for axis in range(3):
        innovation = detection.position[axis] - track.position[axis]
        correct_axis(track, axis, innovation, measurement_var(track))
