"""Tracks in the room."""

from functools import partial

import numpy as np

from fg_core.arrays import Array
from fg_core.grid import Grid
from fg_core.tracks import Track3D
from fg_core.volume import Volume
from fg_tracking.kinds import looks_like_a_person
from fg_tracking.samples import scene_of_volume
from fg_tracking.tracker import TemplateTracker

_DIAGONAL = np.eye(3)


class VolumeTracker(TemplateTracker):
    """Follows the objects in fused volumes."""

    _grid: Grid | None = None

    def update(self, volume: Volume, time_s: float) -> list[Track3D]:
        """The confirmed tracks, coasting ones included, in order of id."""
        if self._grid != volume.grid:
            self._grid, self._tracks = volume.grid, self._tracks[:0]
        scene = scene_of_volume(volume, self.settings.min_voxels)
        tracks = self._step(scene, time_s, partial(_blind, volume.known))
        size = volume.grid.voxel_size
        for track in tracks:
            if looks_like_a_person(track["extent"] * size, track["mass"] * size**3):
                track["person"] = True
                self._tracks["person"][self._tracks["id"] == track["id"]] = True
        positions = tracks["position"] * size + volume.grid.origin
        extents = tracks["extent"] * size
        return list(
            map(
                Track3D,
                tracks["id"].tolist(),
                map(tuple, positions.tolist()),
                map(tuple, (tracks["velocity"] * size).tolist()),
                map(tuple, extents.tolist()),
                (positions[:, 2] + extents[:, 2] / 2).tolist(),
                tracks["position_var"][:, None] * (_DIAGONAL * size**2),
                tracks["age_s"].tolist(),
                tracks["still_s"].tolist(),
                (~tracks["seen"]).tolist(),
                np.where(tracks["person"], "person", "thing").tolist(),
                (tracks["person"] | (extents.max(axis=1) >= 0.6)).tolist(),
            )
        )


def _blind(known: Array, tracks: Array) -> Array:
    """Which tracks were last seen where the cameras now cannot see."""
    if tracks["seen"].all():
        return np.zeros(len(tracks), bool)
    return ~known.flat[np.ravel_multi_index(tracks["last_seen"].astype(int).T, known.shape, "clip")]
