"""Tracks in the room."""

import numpy as np

from fg_core.arrays import Array
from fg_core.tracks import Track3D
from fg_core.volume import Volume
from fg_tracking.samples import scene_of_volume
from fg_tracking.tracker import TemplateTracker


class VolumeTracker(TemplateTracker):
    """Follows the objects in fused volumes."""

    _known: Array | None = None
    _ever_known: Array | None = None

    def update(self, volume: Volume, time_s: float) -> list[Track3D]:
        """The confirmed tracks, coasting ones included, in order of id."""
        if volume.known is not self._known:
            self._known = volume.known
            before = volume.known if self._ever_known is None else self._ever_known
            self._ever_known = before | volume.known
        tracks = self._step(scene_of_volume(volume, self.settings.min_voxels), time_s, self._blind)
        tracks = tracks[np.argsort(tracks["id"])]
        size = volume.grid.voxel_size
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
                tracks["position_var"][:, None] * (np.eye(3) * size**2),
                tracks["age_s"].tolist(),
                tracks["still_s"].tolist(),
                (~tracks["seen"]).tolist(),
            )
        )

    def _blind(self, tracks: Array) -> Array:
        """Which tracks are where the cameras used to see, and now do not."""
        assert self._known is not None and self._ever_known is not None
        if tracks["seen"].all():
            return np.zeros(len(tracks), bool)
        at = tuple(np.clip(tracks["position"].astype(int), 0, np.subtract(self._known.shape, 1)).T)
        return self._ever_known[at] & ~self._known[at]
