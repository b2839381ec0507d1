"""Which voxels may belong to a person."""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array
from fg_core.tracks import Track3D
from fg_core.volume import Volume
from fg_tracking.events.tuning import TUNING


def within_box(volume: Volume, track: Track3D) -> Array:
    """(N,) bool: which of the volume's voxels lie in the track's box, with a margin."""
    grid = volume.grid
    centre = np.subtract(track.position, grid.origin) / grid.voxel_size - 0.5
    reach = (np.divide(track.extent, 2) + TUNING.thing_margin_m) / grid.voxel_size
    inside = np.ones(len(volume.indices), bool)
    for axis, column in enumerate(volume.indices.T):
        inside &= column >= int(np.ceil(centre[axis] - reach[axis]))
        inside &= column <= int(np.floor(centre[axis] + reach[axis]))
    return inside


def possible_person_voxels(volume: Volume, tracks: Sequence[Track3D]) -> Array:
    """(M, 3) indices of the occupied voxels, but for those that surely belong to a thing.

    Those lie in the box of a thing that is seen, and in the box of no other track. A voxel with no
    track may be a hand that reaches in, or someone who has no track yet.
    """
    things = [track for track in tracks if not (track.may_be_person or track.coasting)]
    if not things:
        return volume.indices
    possible = ~np.any([within_box(volume, track) for track in things], axis=0)
    for track in tracks:
        if track.may_be_person:
            possible |= within_box(volume, track)
    return volume.indices[possible]
