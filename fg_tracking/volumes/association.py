"""The cost of pairing each track with each detection: place, height and colour, as in (5.9)."""

import math

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_tracking.volumes.appearance import colour_cost, height_cost, is_upright
from fg_tracking.volumes.motion import measurement_var
from fg_tracking.volumes.tuning import TUNING


@kernel
def pairing_costs(tracks: Array, detections: Array) -> Array:
    """(tracks, detections) costs, infinite outside the gate.

    A track also pays for the width of its gate, or a lost one would take the detections of those
    that are in view.
    """
    costs = np.full((len(tracks), len(detections)), np.inf)
    for row, track in enumerate(tracks):
        track.merged = False
        for column in range(0 if track.dormant else len(detections)):
            detection = detections[column]
            share = detection.volume_m3 / track.volume_m3
            alike = TUNING.least_volume_share < share < 1 / TUNING.least_volume_share
            if not (alike or (track.standing and detection.standing)):
                continue
            away, width = 0.0, 1.0
            for axis in range(2):
                variance = track.position_var[axis] + measurement_var(track)
                away += (detection.position[axis] - track.position[axis]) ** 2 / variance
                width *= variance / measurement_var(track)
            if away > TUNING.gate:
                continue
            cost = away + math.log(width)
            cost += height_cost(track, detection.high[2] - detection.low[2])
            if not detection.standing or is_upright(track.identity, detection):
                cost += colour_cost(
                    track.identity, detection.colours, detection.colour_weights, 1.0
                )
            unproven = max(1 - track.seen_s / TUNING.proven_s, track.identity.id == 0)
            costs[row, column] = cost + TUNING.unproven_cost * unproven
    return costs
