"""Dividing a detection that holds several tracks among them, by place and colour."""

import math
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_tracking.blobs.association import Associations
from fg_tracking.blobs.shapes import BANDS
from fg_tracking.blobs.templates import NONE, X, Y
from fg_tracking.blobs.tuning import TUNING


@inline
def _log_likelihood(sample: Any, track: Any, x: float, y: float, coloured: bool) -> float:
    """Of a sample under a track at (x, y): a soft box, with heavy-tailed colours by height."""
    total = -TUNING.falloff * ((sample.centre[X] - x) / track.extent[X]) ** 2
    down = (sample.centre[Y] - y) / track.extent[Y]
    total -= (max(abs(down) - TUNING.half_height, 0.0) / TUNING.end_spread) ** 2 / 2
    if coloured:
        band = min(max(int((down + 0.5) * BANDS), 0), BANDS - 1)
        variance, gap = track.band_spread[band] + TUNING.colour_noise, 0.0
        for channel in range(3):
            gap += (sample.colour[channel] - track.bands[band, channel]) ** 2
        total -= math.log(variance) / 2 + math.log(1 + gap / (3 * variance))
    return total


@kernel
def _note_groups(detections: Array, tracks: Array, associations: Associations) -> Array:
    """Set each track's `partner` and group. Returns the detection that is all of it, or NONE."""
    rows, counts, _ = associations
    whole, parts = np.empty(len(tracks), np.int32), np.zeros(len(tracks), np.int32)
    for track in tracks:
        track.partner = NONE
    for group, detection in enumerate(detections):
        for slot in range(counts[group]):
            row = rows[group, slot]
            whole[row] = group
            parts[row] += counts[group]
            if counts[group] > 1:
                track = tracks[row]
                for axis in range(2):
                    low, high = detection.low[axis], detection.high[axis]
                    if track.partner != NONE:
                        low = min(low, track.group_low[axis])
                        high = max(high, track.group_high[axis])
                    track.group_low[axis], track.group_high[axis] = low, high
                track.partner = rows[group, 0 if slot else 1]
    for row in range(len(tracks)):
        if parts[row] != 1:
            whole[row] = NONE
    return whole


@kernel
def _divide(
    samples: Array,
    groups: Array,
    tracks: Array,
    associations: Associations,
    whole: Array,
    coloured: bool,
    owners: Array,
) -> Array:
    """Give each sample to its likeliest track, then move the tracks that share towards what they
    got. Returns the mass that each got."""
    rows, counts, centres = associations
    masses, sums = np.zeros(len(tracks)), np.zeros(len(tracks))
    for index, sample in enumerate(samples):
        group = groups[index]
        owner = rows[group, 0] if counts[group] else NONE
        if owner == NONE or whole[owner] != NONE:
            owners[index] = NONE
            continue
        if counts[group] > 1:
            in_colour, best = coloured, -np.inf
            for slot in range(counts[group]):
                in_colour &= tracks[rows[group, slot]].colour_s > 0
            for slot in range(counts[group]):
                row = rows[group, slot]
                score = _log_likelihood(
                    sample, tracks[row], centres[row, X], centres[row, Y], in_colour
                )
                if score > best:
                    best, owner = score, row
        owners[index] = owner
        masses[owner] += sample.mass
        sums[owner] += sample.mass * sample.centre[X]
    for row, track in enumerate(tracks):
        if track.partner != NONE and masses[row] > 0:
            # The less of a track is found, the more it keeps to its prediction.
            pull = min(masses[row] / track.mass, 1.0) ** 2
            centres[row, X] += pull * (sums[row] / masses[row] - centres[row, X])
    return masses


@kernel
def _exposed(
    samples: Array,
    groups: Array,
    tracks: Array,
    matches: Array,
    associations: Associations,
    owners: Array,
) -> Array:
    """The mass of each track without a match that lies outside the boxes of those with one."""
    rows, counts, centres = associations
    exposed = np.zeros(len(tracks))
    for index, sample in enumerate(samples):
        if owners[index] == NONE or matches[owners[index]] != NONE:
            continue
        group, covered = groups[index], False
        for slot in range(counts[group]):
            row = rows[group, slot]
            within = matches[row] != NONE
            for axis in range(2):
                within &= (
                    abs(sample.centre[axis] - centres[row, axis]) <= tracks[row].extent[axis] / 2
                )
            covered |= within
        exposed[owners[index]] += 0 if covered else sample.mass
    return exposed


@kernel
def split(
    samples: Array,
    groups: Array,
    detections: Array,
    tracks: Array,
    matches: Array,
    associations: Associations,
    coloured: bool,
) -> tuple[Array, Array]:
    """Hand out the samples, and set each track's `seen`, `partner` and group.

    Most tracks are just one whole detection: the second result names it, or is NONE. The first is
    the track of each sample for the others, and NONE for any other sample.
    """
    whole, shared = _note_groups(detections, tracks, associations), False
    for track in tracks:
        shared |= track.partner != NONE
    owners = np.empty(len(samples), np.int32)
    masses = _divide(samples, groups, tracks, associations, whole, coloured, owners)
    for _ in range(TUNING.splitting_rounds - 1 if shared else 0):
        masses = _divide(samples, groups, tracks, associations, whole, coloured, owners)
    for row, track in enumerate(tracks):
        mass = masses[row] if whole[row] == NONE else detections[whole[row]].mass
        track.seen = mass > (0 if matches[row] != NONE else TUNING.seen_share * track.mass)
    if not shared:
        return owners, whole

    # A track that has lost its object must not live on by taking half of another's. So one
    # without a match is seen only if those with one leave it room, or mass.
    exposed = _exposed(samples, groups, tracks, matches, associations, owners)
    for group in range(len(detections)):
        count = associations.counts[group]
        sharers, spare = associations.rows[group, : count if count > 1 else 0], 0.0
        for row in sharers:
            spare += masses[row] - (tracks[row].mass if matches[row] != NONE else 0)
        for row in sharers:
            hidden = max(spare, exposed[row]) < TUNING.visible_share * tracks[row].mass
            if hidden and matches[row] == NONE:
                tracks[row].seen = False
    return owners, whole
