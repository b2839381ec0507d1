"""New tracks, and how fast each gathers the evidence that confirms it."""

import math
from typing import Any

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_tracking.history import distance
from fg_tracking.volumes.appearance import learn_appearance, learn_height
from fg_tracking.volumes.kinds import is_person
from fg_tracking.volumes.records import Bounds
from fg_tracking.volumes.tuning import TUNING


@kernel
def start(track: Any, detection: Any, dt: float, bounds: Bounds) -> None:
    """Give a zeroed track the place and size of its first detection."""
    learn_height(track, detection, dt)
    learn_appearance(track, detection, dt, bounds.least_scale_m)
    for axis in range(3):
        track.position[axis] = track.origin[axis] = track.rest[axis] = detection.position[axis]
        track.position_var[axis] = (TUNING.jitter * track.scale) ** 2
        track.velocity_var[axis] = (TUNING.first_speed_per_s * track.scale) ** 2


@inline
def _solidity(track: Any, detection: Any, bounds: Bounds) -> float:
    """From 1 down: ghosts hang in the air, and light lies on floors and walls."""
    if track.extent[2] < TUNING.flat_share * max(track.extent[0], track.extent[1]):
        return TUNING.patch_rate
    if detection.low[2] - bounds.floor_m < TUNING.floor_gap * track.scale:
        return 1.0
    for axis in range(2):
        gap = min(detection.low[axis] - bounds.low[axis], bounds.high[axis] - detection.high[axis])
        if gap < 2 * bounds.voxel_m:
            return TUNING.patch_rate
    return TUNING.floating_rate


@kernel
def evidence_rate(track: Any, detection: Any, tracks: Array, bounds: Bounds) -> float:
    """Seconds of evidence for each second of this sighting, from 1 down to −1.

    Ghosts need an established track, are smaller than it, and change their size from set to set.
    """
    largest_m3, beside = 0.0, False
    for other in tracks:
        if other.identity.id and not other.dormant:
            largest_m3 = max(largest_m3, other.volume_m3)
            beside |= distance(detection.position, other.position) < TUNING.beside * other.scale
            within = not is_person(other) and other.volume_m3 > detection.volume_m3
            for axis in range(3):
                away = abs(detection.position[axis] - other.position[axis])
                within &= away < other.extent[axis] / 2
            if within:
                return TUNING.within_thing_rate
    if detection.standing:
        return min(detection.support / TUNING.sure_support, TUNING.beside_rate if beside else 1.0)
    change = (math.log(detection.volume_m3 / track.volume_m3) / TUNING.steady_volume) ** 2
    rate = _solidity(track, detection, bounds) * max(1 - change, -1.0)
    if largest_m3 > 0:
        share = detection.volume_m3 / (TUNING.small_share * largest_m3)
        rate *= TUNING.unfitted_rate * min(max(share, TUNING.least_size_rate), 1.0)
    return rate
