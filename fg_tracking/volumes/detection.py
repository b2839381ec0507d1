"""Detections: the place, size and colours of each group of a volume's columns."""

from typing import Any, NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.bodies import COLOUR_BANDS
from fg_core.jit import inline, kernel
from fg_tracking.volumes.appearance import set_colour
from fg_tracking.volumes.kinds import has_person_size, head_share
from fg_tracking.volumes.records import DETECTION, WHOLE, Bounds
from fg_tracking.volumes.tuning import TUNING


class Foreground(NamedTuple):
    """One volume as groups of columns."""

    columns: Array
    """(N,) COLUMN."""
    groups: Array
    """(N,) int32 the group of each. Group b is body b, for as many bodies as there are."""
    group_count: int
    """Some groups are empty."""
    bodies: Array
    """(B,) STANDING_BODY."""
    headed: Array
    """(B,) bool: its hull has a head."""
    colour_weight: float
    """The number of sets that the columns' colours stand for; 0 if they have none."""


@kernel
def describe(foreground: Foreground, bounds: Bounds) -> Array:
    """The DETECTION of each group."""
    columns, groups, count, bodies, headed, colour_weight = foreground
    detections: Array = np.zeros(count, DETECTION)
    weights, colours = np.zeros(count), np.zeros((count, 3))
    for n, column in enumerate(columns):
        group = groups[n]
        detection, first = detections[group], detections[group].volume_m3 == 0
        # Weighting by thickness keeps arms, shadows and ghosts from pulling the centre.
        weight = np.float64(column.volume_m3) * column.thickness
        for axis in range(3):
            low, high = column.low[axis], column.high[axis]
            detection.low[axis] = low if first else min(detection.low[axis], low)
            detection.high[axis] = high if first else max(detection.high[axis], high)
            colours[group, axis] += column.volume_m3 * column.colour[axis]
        for axis in range(2):
            detection.position[axis] += weight * column.centre[axis]
        detection.volume_m3 += column.volume_m3
        weights[group] += weight

    bottoms, tops = np.empty(count), np.empty(count)
    for group, detection in enumerate(detections):
        bottoms[group], tops[group] = detection.low[2], detection.high[2]
    heads = head_share(columns, groups, bottoms, tops)
    for group, detection in enumerate(detections):
        if detection.volume_m3 == 0:
            continue
        for axis in range(2):
            detection.position[axis] /= weights[group]
        for channel in range(3):
            colours[group, channel] /= detection.volume_m3
        if group < len(bodies):
            _add_body(detection, bodies[group], bounds)
            detection.person_like = headed[group]
        else:
            set_colour(detection, WHOLE, colours[group], colour_weight)
            detection.person_like = heads[group] < TUNING.most_head_share and has_person_size(
                detection
            )
        detection.position[2] = (detection.low[2] + detection.high[2]) / 2
    return detections


@inline
def _add_body(detection: Any, body: Any, bounds: Bounds) -> None:
    """Improve a detection with what fusion knows from the images."""
    detection.standing, detection.support = True, body.support
    for band in range(COLOUR_BANDS):
        set_colour(detection, band, body.colours[band], min(body.colour_views[band], 1.0))
    crown = bounds.floor_m + body.stature_m + TUNING.above_crown_m
    detection.high[2] = max(min(detection.high[2], crown), detection.low[2] + bounds.voxel_m)
    for axis in range(2):
        offset = body.position[axis] - detection.position[axis]
        detection.position[axis] += TUNING.axis_weight * offset
