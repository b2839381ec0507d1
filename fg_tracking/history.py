"""What both trackers keep about a track's past: running means, and how long it has stood still."""

import math
from typing import Any, NamedTuple

from fg_core.jit import inline


class StillnessTuning(NamedTuple):
    """Lengths are shares of the object's longest side."""

    stopped_per_s: float = 0.15
    """An object has stopped once it is slower than this..."""
    settled_s: float = 0.5
    """...and after this long only its distance counts, so that a gesture restarts nothing."""
    sway: float = 0.12
    """How far it may then stray."""


TUNING = StillnessTuning()


@inline
def mean_weight(dt: float, time_constant_s: float, known_s: float) -> float:
    """The weight of a new value in a running mean that so far covers `known_s`."""
    return max(1 - math.exp(-dt / time_constant_s), dt / (known_s + dt + 1e-12))


@inline
def distance(one: Any, other: Any) -> float:
    """Between two points."""
    total = 0.0
    for axis in range(len(one)):
        total += (one[axis] - other[axis]) ** 2
    return math.sqrt(total)


@inline
def time_stillness(track: Any, dt: float, resolution: float) -> None:
    """Advance or restart `still_s`, and `rest`, the place where it has been for that long.

    `resolution` is the size of a pixel or voxel, by which any position may jitter.
    """
    size = squared_speed = 0.0
    for axis in range(len(track.position)):
        size = max(size, track.extent[axis])
        squared_speed += track.velocity[axis] ** 2
    speed = math.sqrt(squared_speed)
    moving = track.still_s < TUNING.settled_s and speed > TUNING.stopped_per_s * size
    track.still_s += dt
    if moving or distance(track.position, track.rest) > TUNING.sway * size + resolution:
        track.still_s = 0
        for axis in range(len(track.position)):
            track.rest[axis] = track.position[axis]
