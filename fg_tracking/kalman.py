"""A constant-velocity Kalman filter for each axis of a track.

A track is a record with the `motion_fields`.
"""

from typing import Any

from fg_core.jit import inline


def motion_fields(axes: int) -> list[tuple[str, str, tuple[int]]]:
    """The filter's state and covariance, as fields of a NumPy record."""
    names = ("position", "velocity", "position_var", "cross_var", "velocity_var")
    return [(name, "f8", (axes,)) for name in names]


@inline
def predict_axis(track: Any, axis: int, dt: float, noise: float) -> None:
    """Move on by `dt` seconds, in which acceleration adds `noise` to the velocity's variance."""
    track.position[axis] += track.velocity[axis] * dt
    track.position_var[axis] += dt * (
        2 * track.cross_var[axis] + dt * (track.velocity_var[axis] + noise / 3)
    )
    track.cross_var[axis] += dt * (track.velocity_var[axis] + noise / 2)
    track.velocity_var[axis] += noise


@inline
def limit_speed_spread(track: Any, axis: int, most_var: float) -> None:
    """Cap the velocity's variance: speeds are bounded, so the doubt about one is too."""
    excess = track.velocity_var[axis] / most_var
    if excess > 1:
        track.velocity_var[axis] /= excess
        track.cross_var[axis] /= excess**0.5


@inline
def correct_axis(track: Any, axis: int, innovation: float, variance: float) -> None:
    """Take in a measured position that lies `innovation` from the prediction."""
    total = track.position_var[axis] + variance
    gain, velocity_gain = track.position_var[axis] / total, track.cross_var[axis] / total
    track.position[axis] += gain * innovation
    track.velocity[axis] += velocity_gain * innovation
    track.velocity_var[axis] -= velocity_gain * track.cross_var[axis]
    track.position_var[axis] *= 1 - gain
    track.cross_var[axis] *= 1 - gain
