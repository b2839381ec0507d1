"""How long a track has lived, been lost and stood still, and when it ends."""

import math

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_tracking.samples import Space

BLIND_PATIENCE = 10.0
"""How many times longer an id is remembered while the cameras cannot see where it was."""
HIDDEN_PATIENCE = 3.0
"""How many times longer a track is reported if it is within or behind another, or only a scrap."""
PROVEN_S = 1.5
"""A track that has been seen clearly for less is given up sooner, in proportion."""
STILL_SPEED = 0.15
STILL_RADIUS = 0.12
"""In the object's own sizes: the speed at which it stops, and how far it may then sway."""


@kernel
def keep_time(
    tracks: Array, blind: Array, dt: float, space: Space, max_coast_s: float, memory_s: float
) -> Array:
    """Advance every track's clocks. Returns which tracks to keep."""
    keep = np.empty(len(tracks), np.bool_)
    for index in range(len(tracks)):
        track = tracks[index]
        track.age_s += dt
        if track.seen and not track.faint:
            track.lost_s, track.was_blind = 0, False
            size = max(track.extent[0], track.extent[1], track.extent[2])
            speed = strayed = 0.0
            for axis in range(3):
                track.last_seen[axis] = track.position[axis]
                speed += track.velocity[axis] ** 2
                strayed += (track.position[axis] - track.rest[axis]) ** 2
            moving = track.still_s < 0.5 and math.sqrt(speed) > STILL_SPEED * size
            track.still_s += dt
            if moving or math.sqrt(strayed) > STILL_RADIUS * size + 1:
                track.still_s = 0
                for axis in range(3):
                    track.rest[axis] = track.position[axis]
        else:
            proven = 1.0 if blind[index] else min(track.clear_s / PROVEN_S, 1.0)
            patience = 0.3 + 0.7 * proven
            if track.dormant:
                patience = BLIND_PATIENCE if blind[index] else 1.0
            elif track.partner >= 0 or track.seen:
                patience += (HIDDEN_PATIENCE - 1) * proven**2
            track.was_blind |= blind[index]
            track.lost_s += dt / patience
            track.dormant |= track.lost_s > max_coast_s
            track.seen &= not track.dormant

        gone = track.leaving and track.partner < 0
        for axis in range(0, 3 if space.flat else 0, 2):
            gone |= not space.low[axis] <= track.position[axis] <= space.high[axis]
        if gone and not (track.seen or blind[index]):
            keep[index] = False
        elif track.id:
            keep[index] = track.lost_s <= max_coast_s + memory_s
        else:
            keep[index] = not track.dormant and (track.seen or track.lost_s < 0.3)
    return keep


@kernel
def reported(tracks: Array) -> Array:
    """The indices of the tracks to report, in order of id, which they are nearly in already."""
    order, count = np.empty(len(tracks), np.int64), 0
    for index in range(len(tracks)):
        if tracks[index].id and not tracks[index].dormant:
            slot = count
            while slot and tracks[order[slot - 1]].id > tracks[index].id:
                order[slot] = order[slot - 1]
                slot -= 1
            order[slot] = index
            count += 1
    return order[:count]
