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
    """Between two points of three coordinates."""
    return math.sqrt((one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2 + (one[2] - other[2]) ** 2)


@inline
def time_stillness(track: Any, dt: float, resolution: float) -> None:
    """Advance or restart `still_s`, and `rest`, the place where it has been for that long.

    `resolution` is the size of a pixel or voxel, by which any position may jitter.
    """
    size = max(track.extent[0], track.extent[1], track.extent[2])
    speed = distance(track.velocity, (0.0, 0.0, 0.0))
    moving = track.still_s < TUNING.settled_s and speed > TUNING.stopped_per_s * size
    track.still_s += dt
    if moving or distance(track.position, track.rest) > TUNING.sway * size + resolution:
        track.still_s = 0
        for axis in range(3):
            track.rest[axis] = track.position[axis]
