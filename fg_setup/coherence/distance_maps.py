"""Signed distances from the silhouettes' outlines, made for the frames that are asked for."""

from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_setup.coherence.kernels import IGNORED, LEVELS_PER_PX
from fg_setup.silhouettes import Clip
from fg_setup.tuning import TUNING


class DistanceMaps:
    """All cameras' maps in one (M, H, W) `stack`, each at its top left."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        self._clips = clips
        scales = [min(1, TUNING.map_side_px / max(clip.size)) for clip in clips]
        self.sizes = np.round([np.multiply(c.size, s) for c, s in zip(clips, scales, strict=True)])
        self.sizes = self.sizes.astype(int)
        """(C, 2) width and height."""
        self.stack = np.zeros((0, *self.sizes.max(axis=0)[::-1]), np.int8)
        # One more than the frames, so that frame -1 keeps slot -1.
        self._slots = [np.full(len(clip) + 1, -1) for clip in clips]
        self._used = 0

    def slots(self, camera: int, frames: Array) -> Array:
        """The places in `stack` of a camera's frames; -1 for frame -1. This may replace `stack`."""
        slots = self._slots[camera]
        new = np.unique(frames[(frames >= 0) & (slots[frames] < 0)])
        if self._used + len(new) > len(self.stack):
            larger = np.zeros((2 * (self._used + len(new)), *self.stack.shape[1:]), np.int8)
            larger[: self._used] = self.stack[: self._used]
            self.stack = larger
        width, height = self.sizes[camera].tolist()
        for frame in new:
            self.stack[self._used, :height, :width] = self._map(camera, frame, (width, height))
            slots[frame], self._used = self._used, self._used + 1
        return slots[frames]

    def _map(self, camera: int, frame: int, size: tuple[int, int]) -> Array:
        clip = self._clips[camera]
        inside = (cv2.resize(clip.mask(frame), size) > 127).view(np.uint8)
        outward, inward = (cv2.distanceTransform(m, cv2.DIST_L2, 5) for m in (1 - inside, inside))
        # The outline runs between the last pixel inside and the first outside.
        distances = np.minimum(outward, 99) - np.minimum(inward, 99) + inside - 0.5
        levels = np.clip(distances * LEVELS_PER_PX, -127, 127).round().astype(np.int8)
        if clip.ignored is not None:
            levels[cv2.resize(clip.ignored, size) > 0] = IGNORED
        return levels
