"""Which tracks have a part in which candidates.

Matching pairs one track with one candidate. Beyond that, a track claims the other pieces of its
body, and a track that is left without a candidate claims the one that it has merged into.
"""

from typing import Any, NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel

MARGIN = 0.55
"""How far a track's box reaches from its centre, as a share of its extent."""
PIECE = 0.5
"""A candidate with this share of its mass in a track's box is a piece of that track."""
INSIDE = 0.2
"""A track with this share of its mass found in a candidate is in that candidate."""


class Claims(NamedTuple):
    """The claimants of candidate `c` are `tracks[c, : counts[c]]`."""

    tracks: Array
    counts: Array
    centres: Array
    """(tracks, 3) where each track is thought to be, given its match."""


@kernel
def _centres(tracks: Array, candidates: Array, matches: Array) -> Array:
    """Each prediction, moved the least that puts the smaller of track and match in the larger."""
    centres = np.empty((len(tracks), 3))
    for index in range(len(tracks)):
        for axis in range(3):
            at = tracks[index].position[axis]
            if matches[index] >= 0:
                shape = candidates[matches[index]]
                slack = abs(shape.high[axis] - shape.low[axis] - tracks[index].extent[axis]) / 2
                middle = (shape.high[axis] + shape.low[axis]) / 2
                at = min(max(at, middle - slack), middle + slack)
            centres[index, axis] = at
    return centres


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
def _apart(one: Any, other: Any) -> bool:
    gap = 0.0
    for axis in range(3):
        gap = max(gap, one.low[axis] - other.high[axis], other.low[axis] - one.high[axis])
    return gap > 1


@kernel
def _overlaps(
    samples: Array, hills: Array, candidates: Array, tracks: Array, matches: Array, centres: Array
) -> tuple[Array, Array, Array]:
    """For each candidate: the tracks but its match whose boxes it meets, how many those are, and
    its mass within each of their boxes."""
    near = np.empty((len(candidates), len(tracks) + 1), np.int32)
    counts = np.zeros(len(candidates), np.int32)
    for index in range(len(tracks)):
        track = tracks[index]
        if track.dormant or (track.id == 0 and matches[index] < 0):
            continue
        for hill in range(len(candidates)):
            meets = hill != matches[index]
            for axis in range(3):
                reach = MARGIN * track.extent[axis]
                meets &= candidates[hill].low[axis] < centres[index, axis] + reach
                meets &= candidates[hill].high[axis] > centres[index, axis] - reach
            if meets:
                near[hill, counts[hill]] = index
                counts[hill] += 1
    masses = np.zeros(near.shape, np.float32)
    for sample in range(len(samples)):
        hill = hills[sample]
        for slot in range(counts[hill]):
            index, within = near[hill, slot], True
            for axis in range(3):
                away = abs(samples[sample].centre[axis] - centres[index, axis])
                within &= away <= MARGIN * tracks[index].extent[axis]
            masses[hill, slot] += within * samples[sample].mass
    return near, counts, masses


@kernel
def find_claims(
    samples: Array, hills: Array, candidates: Array, tracks: Array, matches: Array
) -> tuple[Array, Array, Array]:
    """The fields of `Claims`. `hills` is the candidate of each sample, `matches` of each track.

    Sets each track's `broken`.
    """
    centres = _centres(tracks, candidates, matches)
    claimants, counts, masses = _overlaps(samples, hills, candidates, tracks, matches, centres)
    holders = np.zeros(len(candidates), np.int32)
    for index in range(len(tracks)):
        tracks[index].broken = False
        if matches[index] >= 0:
            holders[matches[index]] = index + 1
    for hill in range(len(candidates)):
        candidate, holder, count = candidates[hill], holders[hill] - 1, 0
        for slot in range(counts[hill]):
            index, found = claimants[hill, slot], masses[hill, slot]
            track, own = tracks[index], 0.0
            if matches[index] >= 0:
                own = candidates[matches[index]].mass
                if _two_bodies(candidate, candidates[matches[index]]):
                    continue
            if found > PIECE * candidate.mass and (holder < 0 or tracks[holder].id == 0):
                claims = holder < 0 or own + candidate.mass < 1.6 * track.mass
                if claims and track.id:
                    holder = -1
            else:
                claims = track.id > 0 and found > INSIDE * track.mass and own < 0.7 * track.mass
            if claims and holder < 0 and matches[index] >= 0:
                track.broken |= _apart(candidate, candidates[matches[index]])
            claimants[hill, count] = index
            count += claims
        claimants[hill, count] = holder
        counts[hill] = count + (holder >= 0)
    return claimants, counts, centres
