"""Objects that have merged into one detection, and objects that have fallen into pieces."""

from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_tracking.volumes.detection import Foreground
from fg_tracking.volumes.records import NONE
from fg_tracking.volumes.tuning import TUNING


@inline
def _holds(detection: Any, track: Any) -> bool:
    """Whether a track's predicted centre is over a detection's footprint."""
    inside = detection.volume_m3 > 0
    for axis in range(2):
        inside &= detection.low[axis] <= track.position[axis] <= detection.high[axis]
    return bool(inside)


@inline
def _is_piece(detection: Any, track: Any, own: Any) -> bool:
    """Whether a detection is part of the same object as a track's `own` detection.

    It is if it lies in the track's box centred on that, or touches that within the predicted box.
    Pieces that drift apart soon meet neither condition. Someone who lies is longer than their box
    was, and often in two pieces.
    """
    inside = detection.volume_m3 < own.volume_m3
    touching = detection.volume_m3 + own.volume_m3 < TUNING.most_merged_share * track.volume_m3
    for axis in range(2):
        reach = TUNING.box_reach * track.extent[axis]
        inside &= abs(detection.position[axis] - own.position[axis]) <= reach
        gap = max(detection.low[axis] - own.high[axis], own.low[axis] - detection.high[axis])
        touching &= gap < TUNING.touching * track.scale
        touching &= abs(detection.position[axis] - track.position[axis]) <= reach
    belongs = inside or touching or _lie_together(detection, own, track.identity.height_m)
    return bool(belongs and detection.volume_m3 > 0 and not detection.standing)


@inline
def _lie_together(one: Any, other: Any, stature_m: float) -> bool:
    """Whether two detections are as low and, together, as short as someone who lies."""
    height = max(one.high[2], other.high[2]) - min(one.low[2], other.low[2])
    squared = 0.0
    for axis in range(2):
        squared += (
            max(one.high[axis], other.high[axis]) - min(one.low[axis], other.low[axis])
        ) ** 2
    low, short = TUNING.lying_height * stature_m, TUNING.lying_length * stature_m
    return bool(height < low and squared < short**2)


@kernel
def regroup(foreground: Foreground, detections: Array, tracks: Array, matches: Array) -> int:
    """Change the groups, and `matches`, for what matching one to one cannot express.

    A detection without a track joins the track whose box it lies in. A track without a detection is
    `merged` if it lies in another's, and gets a share of it if that is large enough for both.
    Returns the new number of groups, or NONE if the groups are as they were.
    """
    holders, count, changed = np.full(len(detections), NONE), foreground.group_count, False
    for row in range(len(tracks)):
        if matches[row] != NONE:
            holders[matches[row]] = row
    for group, detection in enumerate(detections):
        for row in range(len(tracks) if holders[group] == NONE else 0):
            track, own = tracks[row], matches[row]
            if own != NONE and track.identity.id and _is_piece(detection, track, detections[own]):
                for n in range(len(foreground.groups)):
                    foreground.groups[n] = (
                        own if foreground.groups[n] == group else foreground.groups[n]
                    )
                changed = True
                break

    sharers = np.empty(len(tracks), np.int64)
    for group, detection in enumerate(detections):
        if holders[group] == NONE or tracks[holders[group]].identity.id == 0:
            continue
        sharers[0], found, expected_m3 = holders[group], 1, tracks[holders[group]].volume_m3
        for row, track in enumerate(tracks):
            lost = matches[row] == NONE and track.identity.id and not track.dormant
            if not (lost and _holds(detection, track)) or (track.standing and detection.standing):
                continue
            track.merged = True
            tracks[holders[group]].merged |= not detection.standing
            surplus_m3 = detection.volume_m3 - expected_m3
            if surplus_m3 > TUNING.surplus_share * track.volume_m3:
                sharers[found], expected_m3 = row, expected_m3 + track.volume_m3
                found += 1
        if found > 1:
            for row in sharers[1:found]:
                matches[row] = count
                count += 1
            _divide(foreground, group, tracks, sharers[:found], matches)
            tracks[holders[group]].merged = changed = True
    return count if changed else NONE


@kernel
def _divide(
    foreground: Foreground, group: int, tracks: Array, sharers: Array, matches: Array
) -> None:
    """Give each of a group's columns to the track whose predicted box it is nearest to."""
    for n, column in enumerate(foreground.columns):
        least = np.inf
        for row in sharers[: len(sharers) if foreground.groups[n] == group else 0]:
            track = tracks[row]
            # A column that is higher than a track is not part of it.
            away = (max(column.high[2] - track.top, 0.0) / track.extent[2]) ** 2
            for axis in range(2):
                away += ((column.centre[axis] - track.position[axis]) / track.extent[axis]) ** 2
            if away < least:
                foreground.groups[n], least = matches[row], away
