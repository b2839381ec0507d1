"""Which voxels a track has, if the user may accept it into the background."""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_core.tracks import Track3D
from fg_core.volume import Volume
from fg_volumetric.robots.tuning import TUNING


def voxels_to_accept(
    volume: Volume, tracks: Sequence[Track3D], track_id: int, force: bool
) -> Array:
    """(N, 3) the indices of the track's objects, or `InputError` with the reason against it.

    Whatever is accepted is no longer reported, so nobody may be in it or touch it. With `force`, a
    track is accepted although it has the shape of a person.
    """
    track = next((each for each in tracks if each.id == track_id), None)
    if track is None:
        raise InputError(f"there is no track {track_id}")
    if track.kind == "person" and not force:
        raise InputError(f"track {track_id} has been a person: if it is none, accept it with force")
    if track.coasting or track.still_s < TUNING.still_s:
        raise InputError(f"track {track_id} is moving or hidden: wait until it stands in view")
    points = volume.points

    def inside(box: Track3D) -> Array:
        reach = np.divide(box.extent, 2) + volume.grid.voxel_size
        return (np.abs(points - box.position) - reach).max(axis=1) <= 0

    own = np.isin(volume.labels, volume.labels[inside(track)])
    if not own.any():
        raise InputError(f"track {track_id} is not seen now: wait until it stands in view")
    for other in tracks:
        if other is not track and (own & inside(other)).any():
            raise InputError(f"track {other.id} is next to track {track_id}: wait until they part")
    return volume.indices[own]
