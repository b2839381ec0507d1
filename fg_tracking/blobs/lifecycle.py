"""How long a track has lived, been lost and stood still, and when it ends."""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_tracking.blobs.motion import Size
from fg_tracking.blobs.templates import NONE
from fg_tracking.blobs.tuning import TUNING
from fg_tracking.history import time_stillness


@kernel
def age(
    tracks: Array, blind: bool, dt: float, size: Size, max_coast_s: float, memory_s: float
) -> Array:
    """Advance every track's times by `dt` seconds. Returns which tracks to keep."""
    keep = np.empty(len(tracks), np.bool_)
    for row, track in enumerate(tracks):
        track.age_s += dt
        if track.seen:
            track.lost_s, track.was_blind = 0, False
            for axis in range(2):
                track.last_seen[axis] = track.position[axis]
            time_stillness(track, dt, 1.0)
        else:
            proven = 1.0 if blind else min(track.clear_s / TUNING.proven_s, 1.0)
            patience = TUNING.least_patience + (1 - TUNING.least_patience) * proven
            if track.dormant:
                patience = TUNING.blind_patience if blind else 1.0
            elif track.partner != NONE:
                patience += (TUNING.hidden_patience - 1) * proven**2
            track.was_blind |= blind
            track.lost_s += dt / patience
            track.dormant |= track.lost_s > max_coast_s

        gone = track.leaving and track.partner == NONE
        for axis in range(2):
            gone |= not 0 <= track.position[axis] <= size[axis]
        if gone and not (track.seen or blind):
            keep[row] = False
        elif track.id:
            keep[row] = track.lost_s <= max_coast_s + memory_s
        else:
            keep[row] = not track.dormant and (track.seen or track.lost_s < TUNING.tentative_s)
    return keep
