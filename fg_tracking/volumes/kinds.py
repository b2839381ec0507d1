"""Whether a track is a person or a thing: from its shape now, and from what it has been."""

from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_tracking.volumes.records import NONE
from fg_tracking.volumes.tuning import TUNING


@kernel
def head_share(columns: Array, groups: Array, bottoms: Array, tops: Array) -> Array:
    """For each group of columns, its cross-section at a head's height over that at a chest's.

    It is about 0.4 for a person, seated or standing, and 0.9 for a door, a box or a chair's back.
    `bottoms` and `tops` are the z that each group's heights are measured between.
    """
    sections = np.zeros((len(tops), 2))
    for n, column in enumerate(columns):
        group = groups[n]
        if group != NONE:
            bottom, height = bottoms[group], tops[group] - bottoms[group]
            area_m2 = column.volume_m3 / (column.high[2] - column.low[2])
            for level, (low, high) in enumerate((TUNING.head_heights, TUNING.chest_heights)):
                inside = min(column.high[2], bottom + high * height) - max(
                    column.low[2], bottom + low * height
                )
                sections[group, level] += area_m2 * max(inside, 0.0) / (high - low)
    shares = np.empty(len(tops))
    for group in range(len(tops)):
        # Clothes that match the background leave the chest too thin.
        chest_m2 = max(sections[group, 1], TUNING.least_chest * (tops[group] - bottoms[group]) ** 2)
        shares[group] = min((sections[group, 0] + 1e-12) / (chest_m2 + 1e-12), 1.0)
    return shares


@inline
def has_person_size(detection: Any) -> bool:
    """Whether a detection is as tall and as slender as someone who stands or sits."""
    height = detection.high[2] - detection.low[2]
    width = max(detection.high[0] - detection.low[0], detection.high[1] - detection.low[1])
    tall = TUNING.person_height_m[0] <= height <= TUNING.person_height_m[1]
    return bool(tall and width < TUNING.person_width * height)


@inline
def learn_kind(identity: Any, detection: Any, dt: float) -> None:
    """Count a sighting for or against being a person, unless that is settled."""
    if identity.person_s >= TUNING.person_s:
        return
    step_s = min(dt, TUNING.longest_sighting_s)
    is_low = detection.high[2] - detection.low[2] < TUNING.person_height_m[0]
    if detection.person_like:
        identity.person_s += step_s
    elif not (is_low and identity.person_s > TUNING.longest_sighting_s):
        # Being low says nothing against someone who has stood.
        identity.person_s = max(
            identity.person_s - TUNING.headless_weight * step_s, -TUNING.thing_s
        )


@inline
def is_person(track: Any) -> bool:
    """Whether a track has looked like a person more often than not."""
    return bool(track.identity.person_s > 0)


@inline
def may_be_person(track: Any) -> bool:
    """Whether a track is a person, or large enough to be one in some posture."""
    longest_m = max(track.extent[0], track.extent[1], track.extent[2])
    return bool(is_person(track) or longest_m >= TUNING.smallest_person_m)
