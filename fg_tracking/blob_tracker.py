"""Tracks in one image."""

import numpy as np

from fg_core.blobs import Blobs
from fg_core.tracks import Track2D
from fg_tracking.samples import scene_of_blobs
from fg_tracking.tracker import TemplateTracker


class BlobTracker(TemplateTracker):
    """Follows one camera's blobs."""

    def update(self, blobs: Blobs, time_s: float) -> list[Track2D]:
        """The confirmed tracks, coasting ones included, in order of id."""
        scene = scene_of_blobs(blobs, self.settings.min_area)
        tracks = self._step(scene, time_s, lambda tracks: np.full(len(tracks), blobs.blind))
        fields = ("id", "position", "extent", "velocity", "age_s", "still_s", "seen")
        rows = sorted(zip(*(tracks[field].tolist() for field in fields), strict=True))
        return [
            Track2D(id, (x - w / 2, -up - h / 2, w, h), (vx, -rise), age_s, still_s, not seen)
            for id, (x, _, up), (w, _, h), (vx, _, rise), age_s, still_s, seen in rows
            if 0 <= x <= blobs.width and 0 <= -up <= blobs.height
        ]
