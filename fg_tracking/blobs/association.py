"""Which tracks have a part in which detections.

Matching pairs one track with one detection. Beyond that, a track is associated with the other
pieces of its object, and one that is left without a detection with the one that it has merged into.
"""

from typing import Any, NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_tracking.blobs.templates import NONE, X, Y
from fg_tracking.blobs.tuning import TUNING


class Associations(NamedTuple):
    """The tracks of detection `d` are `rows[d, : counts[d]]`."""

    rows: Array
    counts: Array
    centres: Array
    """(tracks, 2) where each track is thought to be, given its match."""


@kernel
def _centres(tracks: Array, detections: Array, matches: Array) -> Array:
    """Each prediction, moved the least that puts the smaller of track and match in the larger."""
    centres = np.empty((len(tracks), 2))
    for row, track in enumerate(tracks):
        for axis in range(2):
            at = track.position[axis]
            if matches[row] != NONE:
                shape = detections[matches[row]]
                slack = abs(shape.high[axis] - shape.low[axis] - track.extent[axis]) / 2
                middle = (shape.high[axis] + shape.low[axis]) / 2
                at = min(max(at, middle - slack), middle + slack)
            centres[row, axis] = at
    return centres


@inline
def _two_people(one: Any, other: Any) -> bool:
    """Whether two detections are upright figures side by side, too stout to be halves of one."""
    height = min(one.high[Y], other.high[Y]) - max(one.low[Y], other.low[Y])
    span = max(one.high[Y], other.high[Y]) - min(one.low[Y], other.low[Y])
    widths = one.high[X] - one.low[X], other.high[X] - other.low[X]
    least, most = TUNING.person_widths
    alike = min(one.mass, other.mass) > TUNING.alike_share * max(one.mass, other.mass)
    upright = min(widths) > least * height and max(widths) < most * height
    return bool(alike and upright and height > TUNING.level_share * span)


@inline
def _apart(one: Any, other: Any) -> bool:
    gap = 0.0
    for axis in range(2):
        gap = max(gap, one.low[axis] - other.high[axis], other.low[axis] - one.high[axis])
    return gap > 1


@kernel
def _overlaps(
    samples: Array, groups: Array, detections: Array, tracks: Array, matches: Array, centres: Array
) -> tuple[Array, Array, Array]:
    """For each detection: the tracks but its match whose boxes it meets, how many those are, and
    its mass within each of their boxes."""
    near = np.empty((len(detections), len(tracks) + 1), np.int32)
    counts = np.zeros(len(detections), np.int32)
    for row, track in enumerate(tracks):
        if track.dormant or (track.id == 0 and matches[row] == NONE):
            continue
        for group, detection in enumerate(detections):
            meets = group != matches[row]
            for axis in range(2):
                reach = TUNING.box_reach * track.extent[axis]
                meets &= detection.low[axis] < centres[row, axis] + reach
                meets &= detection.high[axis] > centres[row, axis] - reach
            if meets:
                near[group, counts[group]] = row
                counts[group] += 1
    masses = np.zeros(near.shape, np.float32)
    for index, sample in enumerate(samples):
        group = groups[index]
        for slot in range(counts[group]):
            row, within = near[group, slot], True
            for axis in range(2):
                away = abs(sample.centre[axis] - centres[row, axis])
                within &= away <= TUNING.box_reach * tracks[row].extent[axis]
            masses[group, slot] += within * sample.mass
    return near, counts, masses


@kernel
def associate(
    samples: Array, groups: Array, detections: Array, tracks: Array, matches: Array
) -> Associations:
    """`groups` is the detection of each sample, and `matches` of each track. Sets each `broken`."""
    centres = _centres(tracks, detections, matches)
    rows, counts, masses = _overlaps(samples, groups, detections, tracks, matches, centres)
    holders = np.full(len(detections), NONE, np.int32)
    for row, track in enumerate(tracks):
        track.broken = False
        if matches[row] != NONE:
            holders[matches[row]] = row
    for group, detection in enumerate(detections):
        holder, count = int(holders[group]), 0
        for slot in range(counts[group]):
            row, found = rows[group, slot], masses[group, slot]
            track, own = tracks[row], 0.0
            if matches[row] != NONE:
                own = detections[matches[row]].mass
                if _two_people(detection, detections[matches[row]]):
                    continue
            available = holder == NONE or tracks[holder].id == 0
            if available and found > TUNING.piece_share * detection.mass:
                joins = holder == NONE or own + detection.mass < TUNING.most_mass_share * track.mass
                if joins and track.id:
                    holder = NONE
            else:
                joins = track.id > 0 and found > TUNING.inside_share * track.mass
                joins &= own < TUNING.whole_share * track.mass
            if joins and holder == NONE and matches[row] != NONE:
                track.broken |= _apart(detection, detections[matches[row]])
            rows[group, count] = row
            count += joins
        rows[group, count] = holder
        counts[group] = count + (holder != NONE)
    return Associations(rows, counts, centres)
