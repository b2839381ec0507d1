"""Tracks in one image."""

import numpy as np

from fg_core.blobs import Blobs
from fg_core.tracks import Track2D
from fg_tracking.samples import scene_of_blobs
from fg_tracking.tracker import TemplateTracker


class BlobTracker(TemplateTracker):
    """Follows one camera's blobs."""

    _size = (0, 0)

    def update(self, blobs: Blobs, time_s: float) -> list[Track2D]:
        """The confirmed tracks, coasting ones included, in order of id."""
        if self._size != (blobs.width, blobs.height):
            self._size, self._tracks = (blobs.width, blobs.height), self._tracks[:0]
        scene = scene_of_blobs(blobs, self.settings.min_area)
        tracks = self._step(scene, time_s, lambda tracks: np.full(len(tracks), blobs.blind))
        centres, sizes = tracks["position"][:, ::2] * (1, -1), tracks["extent"][:, ::2]
        found = map(
            Track2D,
            tracks["id"].tolist(),
            map(tuple, np.hstack([centres - sizes / 2, sizes]).tolist()),
            map(tuple, (tracks["velocity"][:, ::2] * (1, -1)).tolist()),
            tracks["age_s"].tolist(),
            tracks["still_s"].tolist(),
            (~tracks["seen"]).tolist(),
        )
        return list(found)
