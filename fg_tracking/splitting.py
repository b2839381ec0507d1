"""Dividing a candidate that holds several tracks among them, by place and colour."""

import math
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_tracking.association import Claims
from fg_tracking.samples import Space

VISIBLE = 0.25
"""A track is hidden if those that it shares a candidate with leave it less of its mass."""
ROUNDS = 3


@kernel
def _log_likelihood(sample: Any, track: Any, centre: Array, coloured: bool) -> float:
    """Of a sample under a track: a soft upright box, with heavy-tailed colours by height."""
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
        total -= 0.5 * math.log(variance) + math.log(1 + gap / (3 * variance))
    return total


@kernel
def _note_groups(candidates: Array, tracks: Array, claims: Claims) -> Array:
    """Set each track's `partner` and group. Returns the candidate that is all of it, or -1."""
    whole, parts = np.empty(len(tracks), np.int32), np.zeros(len(tracks), np.int32)
    for track in tracks:
        track.partner = -1
    for hill in range(len(candidates)):
        for slot in range(claims.counts[hill]):
            index = claims.tracks[hill, slot]
            whole[index] = hill
            parts[index] += claims.counts[hill]
            if claims.counts[hill] > 1:
                track = tracks[index]
                for axis in range(3):
                    low, high = candidates[hill].low[axis], candidates[hill].high[axis]
                    if track.partner >= 0:
                        low = min(low, track.group_low[axis])
                        high = max(high, track.group_high[axis])
                    track.group_low[axis], track.group_high[axis] = low, high
                track.partner = claims.tracks[hill, 0 if slot else 1]
    for index in range(len(tracks)):
        if parts[index] != 1:
            whole[index] = -1
    return whole


@kernel
def _divide(
    samples: Array,
    hills: Array,
    tracks: Array,
    claims: Claims,
    whole: Array,
    coloured: bool,
    owners: Array,
) -> Array:
    """Give each sample to its likeliest claimant, then move the centres of the tracks that share to
    what they got. Returns the mass that each got."""
    masses, sums = np.zeros(len(tracks)), np.zeros((len(tracks), 2))
    for index in range(len(samples)):
        sample, hill = samples[index], hills[index]
        owner = claims.tracks[hill, 0] if claims.counts[hill] else -1
        if owner < 0 or whole[owner] >= 0:
            owners[index] = -1
            continue
        if claims.counts[hill] > 1:
            in_colour, best = coloured, -1e30
            for slot in range(claims.counts[hill]):
                in_colour &= tracks[claims.tracks[hill, slot]].colour_s > 0
            for slot in range(claims.counts[hill]):
                other = claims.tracks[hill, slot]
                score = _log_likelihood(sample, tracks[other], claims.centres[other], in_colour)
                if score > best:
                    best, owner = score, other
        owners[index] = owner
        masses[owner] += sample.mass
        for axis in range(2):
            sums[owner, axis] += sample.mass * sample.centre[axis]
    for index in range(len(tracks)):
        if tracks[index].partner >= 0 and masses[index] > 0:
            # The less of a track is found, the more it keeps to its prediction.
            pull = min(masses[index] / tracks[index].mass, 1.0) ** 2
            for axis in range(2):
                found = sums[index, axis] / masses[index]
                claims.centres[index, axis] += pull * (found - claims.centres[index, axis])
    return masses


@kernel
def _exposed(
    samples: Array, hills: Array, tracks: Array, matches: Array, claims: Claims, owners: Array
) -> Array:
    """The mass of each track without a match that lies outside the boxes of those with one."""
    exposed = np.zeros(len(tracks))
    for index in range(len(samples)):
        if owners[index] < 0 or matches[owners[index]] >= 0:
            continue
        sample, hill, covered = samples[index], hills[index], False
        for slot in range(claims.counts[hill]):
            other = claims.tracks[hill, slot]
            within = matches[other] >= 0
            for axis in range(3):
                away = abs(sample.centre[axis] - claims.centres[other, axis])
                within &= away <= tracks[other].extent[axis] / 2
            covered |= within
        exposed[owners[index]] += 0 if covered else sample.mass
    return exposed


@kernel
def share(
    samples: Array,
    hills: Array,
    candidates: Array,
    tracks: Array,
    matches: Array,
    claims: Claims,
    space: Space,
) -> tuple[Array, Array]:
    """Hand out the samples, and set each track's `seen`, `partner` and group.

    Most tracks are just one whole candidate: the second result names it, or is -1. The first is
    the track of each sample for the others, and -1 for any other sample.
    """
    whole = _note_groups(candidates, tracks, claims)
    contested = False
    for track in tracks:
        contested |= track.partner >= 0
    owners = np.empty(len(samples), np.int32)
    masses = _divide(samples, hills, tracks, claims, whole, space.coloured, owners)
    for _ in range(ROUNDS - 1 if contested else 0):
        masses = _divide(samples, hills, tracks, claims, whole, space.coloured, owners)
    for index in range(len(tracks)):
        mass = masses[index] if whole[index] < 0 else candidates[whole[index]].mass
        tracks[index].seen = mass > (0 if matches[index] >= 0 else 0.1 * tracks[index].mass)
    if not contested:
        return owners, whole

    # A track that has lost its object must not live on by taking half of another's. So one
    # without a match is seen only if those with one leave it room, or mass.
    exposed = _exposed(samples, hills, tracks, matches, claims, owners)
    for hill in range(len(candidates)):
        count, spare = claims.counts[hill] if claims.counts[hill] > 1 else 0, 0.0
        for slot in range(count):
            index = claims.tracks[hill, slot]
            spare += masses[index] - (tracks[index].mass if matches[index] >= 0 else 0)
        for slot in range(count):
            index = claims.tracks[hill, slot]
            if matches[index] < 0 and max(spare, exposed[index]) < VISIBLE * tracks[index].mass:
                tracks[index].seen = False
    return owners, whole
