"""The colour model of a track (thesis §8.2), and its size."""

import math
from typing import Any

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_tracking.history import mean_weight
from fg_tracking.volumes.records import COLOURS, WHOLE
from fg_tracking.volumes.tuning import TUNING


@inline
def set_colour(detection: Any, band: int, bgr: Array, weight: float) -> None:
    """Store a colour as log brightness and two log ratios of channels.

    A change of light then moves only the first, which counts least.
    """
    blue, green = math.log(bgr[0] + TUNING.dark_level), math.log(bgr[1] + TUNING.dark_level)
    red = math.log(bgr[2] + TUNING.dark_level)
    for axis, value in enumerate(((blue + green + red) / 3, red - blue, green - (red + blue) / 2)):
        detection.colours[band, axis] = value
    detection.colour_weights[band] = weight


@inline
def is_upright(identity: Any, detection: Any) -> bool:
    """Whether a detection is tall enough for its colours to be compared with the identity's."""
    return bool(detection.high[2] - detection.low[2] > TUNING.upright_share * identity.height_m)


@inline
def colour_cost(identity: Any, colours: Array, weights: Array, full_weight: float) -> float:
    """Below 0 if (COLOURS, 3) `colours` speak for `identity`, above if against, 0 if unseen.

    A band counts in full if its entry in `weights` reaches `full_weight`.
    """
    cost = 0.0
    for band in range(COLOURS):
        squared = 0.0
        for axis in range(3):
            step = colours[band, axis] - identity.colours[band, axis]
            squared += (step / TUNING.colour_spreads[axis]) ** 2
        weight = min(
            weights[band] / full_weight, identity.colour_s[band] / TUNING.known_colour_s, 1.0
        )
        weight *= TUNING.hull_colour_bands if band == WHOLE else 1.0
        # Heavy tails, since a band may show a neighbour or the background.
        cost += weight * math.log(
            (TUNING.colour_tail + squared) / (TUNING.colour_tail + TUNING.same_colour)
        )
    return TUNING.colour_weight * cost


@inline
def height_cost(track: Any, height_m: float) -> float:
    """How unlike the track an object of this height is."""
    cost = (math.log(height_m / track.extent[2]) / TUNING.height_spread) ** 2
    return min(cost, TUNING.most_height_cost)


@inline
def _learn(colours: Array, known_s: Array, detection: Any, dt: float, span_s: float) -> None:
    for band in range(COLOURS):
        step_s = dt * detection.colour_weights[band]
        weight = mean_weight(step_s, span_s, known_s[band])
        known_s[band] = min(known_s[band] + step_s, span_s)
        for axis in range(3):
            colours[band, axis] += weight * (detection.colours[band, axis] - colours[band, axis])


@inline
def learn_height(track: Any, detection: Any, dt: float) -> None:
    """Move a track's height towards a detection's, which holds even for a share of a group."""
    weight = mean_weight(dt, TUNING.height_s, track.seen_s)
    track.extent[2] += weight * (detection.high[2] - detection.low[2] - track.extent[2])
    track.top += weight * (detection.high[2] - track.top)
    track.standing = detection.standing


@kernel
def learn_appearance(track: Any, detection: Any, dt: float, least_scale_m: float) -> None:
    """Move a track's footprint, volume and colours towards a detection that is all its own."""
    weight = mean_weight(dt, TUNING.width_s, track.seen_s)
    for axis in range(2):
        side = detection.high[axis] - detection.low[axis]
        track.extent[axis] += weight * (side - track.extent[axis])
    weight = mean_weight(dt, TUNING.volume_s, track.seen_s)
    track.volume_m3 += weight * (detection.volume_m3 - track.volume_m3)
    track.scale = max(track.extent[0], track.extent[1], track.extent[2], least_scale_m)
    for band in range(COLOURS):
        track.recent_colour_s[band] *= math.exp(-dt / TUNING.recent_colour_s)
    identity = track.identity
    if detection.standing:
        if not is_upright(identity, detection):
            return
        weight = mean_weight(dt, TUNING.colour_s, track.seen_s * (identity.height_m > 0))
        identity.height_m += weight * (track.extent[2] - identity.height_m)
    _learn(track.recent_colours, track.recent_colour_s, detection, dt, TUNING.recent_colour_s)
    _learn(identity.colours, identity.colour_s, detection, dt, TUNING.colour_s)
