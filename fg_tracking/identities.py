"""When a track is confirmed, reported, forgotten, and given its id back."""

import math

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_tracking.templates import colour_gap

BLIND_PATIENCE = 10.0
HIDDEN_PATIENCE = 3.0
"""How many times longer a lost track is kept if the cameras are blind, or it is behind another."""
SLOWEST = 0.1
"""The least rate at which a doubtful object gains evidence."""
STILL_SPEED = 0.15
STILL_RADIUS = 0.12
"""In the object's own sizes, per second and from where it stopped."""


@kernel
def weigh_newcomers(tracks: Array, shapes: Array, dt: float) -> None:
    """Add to the evidence for each unconfirmed track that was seen.

    Ghosts and scraps are smaller than the objects that cause them, stay beside them, and change
    size from one frame to the next. Each of those slows confirmation.
    """
    largest = 0.0
    for track in tracks:
        if not track.dormant:
            largest = max(largest, track.mass)
    for index in range(len(tracks)):
        track = tracks[index]
        if track.id or not track.seen:
            continue
        rate = min(3 * track.mass / largest, 1.0)
        for other in tracks:
            if other.id and not other.dormant and other.seen:
                gap = 0.0
                for axis in range(3):
                    apart = abs(other.position[axis] - track.position[axis])
                    gap = max(gap, apart - (other.extent[axis] + track.extent[axis]) / 2)
                if gap < 0.15 * other.scale:
                    rate = min(rate, 0.3 * track.mass / other.mass)
        track.evidence_s += dt * max(rate, SLOWEST)


@kernel
def keep_time(
    tracks: Array, blind: Array, dt: float, flat: bool, max_coast_s: float, memory_s: float
) -> Array:
    """Count time lost and time standing still. Returns which tracks to keep."""
    keep = np.empty(len(tracks), np.bool_)
    for index in range(len(tracks)):
        track = tracks[index]
        if track.seen:
            track.lost_s = 0
            size = max(track.extent[0], track.extent[1], track.extent[2])
            speed = strayed = 0.0
            for axis in range(3):
                speed += track.velocity[axis] ** 2
                strayed += (track.position[axis] - track.rest[axis]) ** 2
            moving = track.still_s < 0.5 and math.sqrt(speed) > STILL_SPEED * size
            track.still_s += dt
            if moving or math.sqrt(strayed) > STILL_RADIUS * size + 1:
                track.still_s = 0
                for axis in range(3):
                    track.rest[axis] = track.position[axis]
        else:
            hidden = HIDDEN_PATIENCE if flat and track.shared else 1.0
            track.lost_s += dt / (BLIND_PATIENCE if blind[index] else hidden)
            track.dormant |= track.lost_s > max_coast_s
        if flat and track.at_edge and not (track.seen or track.shared or blind[index]):
            keep[index] = False
        elif track.id:
            keep[index] = track.lost_s <= max_coast_s + memory_s
        else:
            keep[index] = track.seen or (not track.shared and track.lost_s < 0.1)
    return keep


def earlier_self(tracks: Array, index: int) -> int:
    """The lost track that a newly confirmed one continues, or -1."""
    new = tracks[index]
    best, least = -1, 12.0
    for other in np.flatnonzero((tracks["id"] > 0) & ~tracks["seen"]).tolist():
        old = tracks[other]
        reach = old["scale"] * min(0.2 + 0.2 * old["lost_s"], 0.6)
        cost = float(np.sum((new["position"] - old["position"]) ** 2)) / reach**2
        cost += (math.log(new["mass"] / old["mass"]) / 0.6) ** 2
        if new["colour_s"] and old["colour_s"]:
            cost += colour_gap(new["bands"], old["bands"]) / 12.0**2
        if cost < least:
            best, least = other, cost
    return best
