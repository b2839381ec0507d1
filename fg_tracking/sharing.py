"""Which samples belong to which track.

Matching pairs one track with one candidate. Here a track also gathers the other pieces of its
body, and a candidate that holds several tracks is divided among them by place and colour.
"""

import math
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel

PIECE = 0.5
"""A candidate with this share of its mass in a track's box is a piece of that track."""
INSIDE = 0.2
"""A track with this share of its mass found in a candidate is in that candidate."""
VISIBLE = 0.25
"""A track with less than this share of its mass outside the others' boxes is hidden."""
ROUNDS = 3


@inline
def _in_box(sample: Any, centre: Array, extent: Array, margin: float) -> bool:
    return (
        abs(sample.centre[0] - centre[0]) <= margin * extent[0]
        and abs(sample.centre[1] - centre[1]) <= margin * extent[1]
        and abs(sample.centre[2] - centre[2]) <= margin * extent[2]
    )


@kernel
def _settle(track: Any, shape: Any, centre: Array) -> None:
    """Move `centre` the least that puts the smaller of track and shape inside the larger."""
    for axis in range(3):
        slack = abs(shape.high[axis] - shape.low[axis] - track.extent[axis]) / 2
        middle = (shape.high[axis] + shape.low[axis]) / 2
        centre[axis] = min(max(centre[axis], middle - slack), middle + slack)


@kernel
def _two_bodies(one: Any, other: Any) -> bool:
    """Whether two candidates are upright figures side by side, too stout to be halves of one."""
    height = min(one.high[2], other.high[2]) - max(one.low[2], other.low[2])
    span = max(one.high[2], other.high[2]) - min(one.low[2], other.low[2])
    narrower = min(one.high[0] - one.low[0], other.high[0] - other.low[0])
    wider = max(one.high[0] - one.low[0], other.high[0] - other.low[0])
    alike = min(one.mass, other.mass) > 0.4 * max(one.mass, other.mass)
    return bool(alike and height > 0.7 * span and narrower > 0.22 * height and wider < 0.7 * height)


@kernel
def _claims(
    samples: Array, hills: Array, candidates: Array, tracks: Array, matches: Array, centres: Array
) -> Array:
    """(candidates, tracks) which tracks have a part in which candidates."""
    near = np.empty((len(candidates), len(tracks)), np.int32)
    near_count = np.zeros(len(candidates), np.int32)
    claims = np.zeros((len(candidates), len(tracks)), np.bool_)
    matched_to = np.full(len(candidates), -1, np.int32)
    for index in range(len(tracks)):
        track = tracks[index]
        if matches[index] >= 0:
            claims[matches[index], index] = True
            matched_to[matches[index]] = index
        if track.dormant or (track.id == 0 and matches[index] < 0):
            continue
        for hill in range(len(candidates)):
            touches = hill != matches[index]
            for axis in range(3):
                reach = 0.6 * track.extent[axis]
                touches &= candidates[hill].low[axis] < centres[index, axis] + reach
                touches &= candidates[hill].high[axis] > centres[index, axis] - reach
            if touches:
                near[hill, near_count[hill]] = index
                near_count[hill] += 1

    inside = np.zeros((len(candidates), len(tracks)), np.float32)
    for index in range(len(samples)):
        hill = hills[index]
        for slot in range(near_count[hill]):
            other = near[hill, slot]
            if _in_box(samples[index], centres[other], tracks[other].extent, 0.55):
                inside[hill, slot] += samples[index].mass
    for hill in range(len(candidates)):
        holder = matched_to[hill]
        for slot in range(near_count[hill]):
            index = near[hill, slot]
            track, found = tracks[index], inside[hill, slot]
            own = candidates[matches[index]].mass if matches[index] >= 0 else 0.0
            if matches[index] >= 0 and _two_bodies(candidates[hill], candidates[matches[index]]):
                continue
            if found > PIECE * candidates[hill].mass and (holder < 0 or tracks[holder].id == 0):
                if own + candidates[hill].mass < 1.6 * track.mass or holder < 0:
                    claims[hill, index] = True
                    if holder >= 0 and track.id:
                        claims[hill, holder] = False
            elif track.id and found > INSIDE * track.mass and own < 0.7 * track.mass:
                claims[hill, index] = True
    return claims


@inline
def _log_likelihood(sample: Any, track: Any, centre: Array, coloured: bool) -> float:
    total = 0.0
    for axis in range(2):
        total -= 6 * ((sample.centre[axis] - centre[axis]) / track.extent[axis]) ** 2
    up = (sample.centre[2] - centre[2]) / track.extent[2]
    total -= 0.5 * (max(abs(up) - 0.42, 0.0) / 0.05) ** 2
    if coloured:
        band = min(max(int((up + 0.5) * len(track.band_spread)), 0), len(track.band_spread) - 1)
        variance = track.band_spread[band] + 150
        gap = 0.0
        for channel in range(3):
            gap += (sample.colour[channel] - track.bands[band, channel]) ** 2
        total -= 0.5 * math.log(variance) + 1.0 * math.log(1 + gap / (3 * variance))
    return total


@kernel
def _mark_seen(
    samples: Array,
    hills: Array,
    owners: Array,
    tracks: Array,
    matches: Array,
    centres: Array,
    claimants: Array,
    counts: Array,
) -> None:
    """A track that has lost its object must not live on by taking half of another's.

    So one with no match is seen only if the matched tracks leave room or mass over for it.
    """
    owned, exposed = np.zeros(len(tracks)), np.zeros(len(tracks))
    for index in range(len(samples)):
        sample, hill, owner = samples[index], hills[index], owners[index]
        if owner < 0:
            continue
        owned[owner] += sample.mass
        if matches[owner] < 0:
            covered = False
            for slot in range(counts[hill]):
                other = claimants[hill, slot]
                if matches[other] >= 0:
                    covered |= _in_box(sample, centres[other], tracks[other].extent, 0.5)
            exposed[owner] += 0 if covered else sample.mass
    for index in range(len(tracks)):
        tracks[index].seen = owned[index] > (0 if matches[index] >= 0 else 0.1 * tracks[index].mass)
    for hill in range(len(counts)):
        spare = 0.0
        for slot in range(counts[hill]):
            index = claimants[hill, slot]
            spare += owned[index] - (tracks[index].mass if matches[index] >= 0 else 0)
        for slot in range(counts[hill] if counts[hill] > 1 else 0):
            index = claimants[hill, slot]
            if matches[index] < 0 and max(spare, exposed[index]) < VISIBLE * tracks[index].mass:
                tracks[index].seen = False


@kernel
def share(
    samples: Array,
    hills: Array,
    candidates: Array,
    tracks: Array,
    matches: Array,
    coloured: bool,
) -> tuple[Array, Array]:
    """The track of each sample or -1, and which candidates no track has a part in.

    Sets each track's `seen`, `partner` and `group_low` and `group_high`.
    """
    centres = np.empty((len(tracks), 3))
    for index in range(len(tracks)):
        for axis in range(3):
            centres[index, axis] = tracks[index].position[axis]
        if matches[index] >= 0:
            _settle(tracks[index], candidates[matches[index]], centres[index])
        tracks[index].partner = -1
    claims = _claims(samples, hills, candidates, tracks, matches, centres)

    claimants = np.empty((len(candidates), len(tracks)), np.int32)
    counts = np.zeros(len(candidates), np.int32)
    in_colour = np.full(len(candidates), coloured)
    for hill in range(len(candidates)):
        for index in range(len(tracks)):
            if claims[hill, index]:
                claimants[hill, counts[hill]] = index
                counts[hill] += 1
                in_colour[hill] &= tracks[index].colour_s > 0
        if counts[hill] > 1:
            for slot in range(counts[hill]):
                track = tracks[claimants[hill, slot]]
                for axis in range(3):
                    low, high = candidates[hill].low[axis], candidates[hill].high[axis]
                    if track.partner >= 0:
                        low = min(low, track.group_low[axis])
                        high = max(high, track.group_high[axis])
                    track.group_low[axis], track.group_high[axis] = low, high
                track.partner = claimants[hill, 0 if slot else 1]
    contested = len(counts) > 0 and counts.max() > 1

    owners = np.empty(len(samples), np.int32)
    sums = np.zeros((len(tracks), 3))
    for _ in range(ROUNDS if contested else 1):
        sums[:] = 0
        for index in range(len(samples)):
            sample, hill = samples[index], hills[index]
            owner = claimants[hill, 0] if counts[hill] else -1
            if counts[hill] > 1:
                best = -np.inf
                for slot in range(counts[hill]):
                    other = claimants[hill, slot]
                    score = _log_likelihood(sample, tracks[other], centres[other], in_colour[hill])
                    if score > best:
                        best, owner = score, other
            owners[index] = owner
            if owner >= 0:
                sums[owner, 0] += sample.mass * sample.centre[0]
                sums[owner, 1] += sample.mass * sample.centre[1]
                sums[owner, 2] += sample.mass
        for index in range(len(tracks)):
            # The less of a track is found, the more it keeps to its prediction.
            pull = min(sums[index, 2] / tracks[index].mass, 1.0) ** 2
            if tracks[index].partner >= 0 and pull > 0:
                for axis in range(2):
                    found = sums[index, axis] / sums[index, 2]
                    centres[index, axis] += pull * (found - centres[index, axis])

    _mark_seen(samples, hills, owners, tracks, matches, centres, claimants, counts)
    return owners, counts == 0
