"""Updating, starting, losing and ending tracks."""

from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_core.tracks import MAX_TRACKS
from fg_tracking.history import time_stillness
from fg_tracking.volumes.appearance import learn_appearance, learn_height
from fg_tracking.volumes.initiation import evidence_rate, start
from fg_tracking.volumes.kinds import is_person, learn_kind
from fg_tracking.volumes.motion import correct
from fg_tracking.volumes.records import NONE, TRACK, Bounds
from fg_tracking.volumes.tuning import TUNING


@kernel
def update(
    tracks: Array, detections: Array, matches: Array, dt: float, least_m3: float, bounds: Bounds
) -> Array:
    """The tracks after taking in their detections, and a new one for each other detection that
    holds at least `least_m3`."""
    is_new = np.empty(len(detections), np.bool_)
    for group, detection in enumerate(detections):
        is_new[group] = detection.volume_m3 >= least_m3
    for row, track in enumerate(tracks):
        track.identity.age_s += dt
        track.seen = matches[row] != NONE and detections[matches[row]].volume_m3 > 0
        if track.seen:
            is_new[matches[row]] = False
    new = np.flatnonzero(is_new)[: MAX_TRACKS - len(tracks)]
    tracks, known = np.concatenate((tracks, np.zeros(len(new), TRACK))), len(tracks)
    for row, track in enumerate(tracks):
        if row < known and not track.seen:
            continue
        detection = detections[matches[row] if row < known else new[row - known]]
        if row >= known:
            start(track, detection, min(dt, TUNING.longest_sighting_s), bounds)
        if track.identity.id == 0:
            rate = evidence_rate(track, detection, tracks, bounds)
            track.evidence_s = max(
                track.evidence_s + rate * min(dt, TUNING.longest_sighting_s), 0.0
            )
        if row < known:
            correct(track, detection)
            learn_height(track, detection, dt)
            if not track.merged:
                learn_appearance(track, detection, dt, bounds.least_scale_m)
            time_stillness(track, dt, bounds.voxel_m)
        if not track.merged:
            learn_kind(track.identity, detection, dt)
        track.seen, track.uncovered, track.lost_s, track.absent_s = True, False, 0.0, 0.0
        track.seen_s += dt * (not track.merged)
        # The filter overshoots a turn by more than the error of a body's own position.
        place = detection.position if detection.standing else track.position
        for axis in range(3):
            track.last_seen[axis] = place[axis]
    return tracks


@inline
def _is_covered(point: Any, coverage: Array, bounds: Bounds) -> bool:
    x = min(max(int((point[0] - bounds.low[0]) / bounds.voxel_m), 0), coverage.shape[0] - 1)
    y = min(max(int((point[1] - bounds.low[1]) / bounds.voxel_m), 0), coverage.shape[1] - 1)
    z = min(max(int((point[2] - bounds.low[2]) / bounds.voxel_m), 0), coverage.shape[2] - 1)
    return bool(coverage[x, y, z])


@kernel
def age_lost(
    tracks: Array,
    coverage: Array,
    dt: float,
    max_coast_s: float,
    memory_s: float,
    recognition_s: float,
    bounds: Bounds,
) -> Array:
    """The tracks that go on, after advancing the clocks of those that were not seen."""
    count = 0
    for row in range(len(tracks)):
        track, keep = tracks[row], True
        if not track.seen:
            uncovered = not _is_covered(track.last_seen, coverage, bounds)
            patience = TUNING.blind_patience if track.dormant and uncovered else 1.0
            track.uncovered |= uncovered
            track.lost_s, track.absent_s = track.lost_s + dt / patience, track.absent_s + dt
            track.dormant |= track.lost_s > max_coast_s
            for axis in range(2):
                track.dormant |= not bounds.low[axis] <= track.position[axis] <= bounds.high[axis]
            if track.identity.id == 0:
                keep = not track.dormant and track.absent_s < TUNING.tentative_s
            else:
                knowable = is_person(track) and track.identity.colour_s.sum() > TUNING.proven_s
                keep = track.lost_s <= max_coast_s + max(memory_s, recognition_s * knowable)
        tracks[count] = tracks[row]
        count += keep
    return tracks[:count]
