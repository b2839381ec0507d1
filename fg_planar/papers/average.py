"""The temporal average."""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_core.settings import CameraSettings
from fg_planar.model import Classification, Shape
from fg_planar.papers.base import PaperModel
from fg_planar.papers.pixels import differs, interleaved, planes


class TemporalAverage(PaperModel):
    """Foreground is what differs from a running mean of all frames. `mean` is (C, H, W)."""

    stored = ("mean",)

    def __init__(self, settings: CameraSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self.mean = np.zeros((shape[2], *shape[:2]), np.float32)

    def train(self, frames: Sequence[Image]) -> None:
        """Start from the mean of the frames."""
        everywhere = np.ones(self.shape[:2], np.float32)
        for seen, frame in enumerate(frames, start=1):
            blend(self.mean, planes(frame), everywhere, 1 / seen)

    def classify(self, image: Image) -> Classification:
        """Threshold the difference."""
        return Classification(image, differs(image, self.reference(), self.options.difference))

    def reference(self) -> Image:
        """The mean, rounded."""
        return interleaved(self.mean)

    def _update(
        self, classification: Classification, feedback: Image | None, elapsed_s: float
    ) -> None:
        weight = self._weight(1.0, classification, feedback)
        blend(self.mean, planes(classification.image), weight, self._rate(elapsed_s))

    def _adopt(self, classification: Classification, where: Array) -> None:
        np.copyto(self.mean, planes(classification.image), where=where)


@kernel
def blend(mean: Array, image: Image, weight: Array, rate: float) -> None:
    """Move (C, H, W) `mean` towards `image` by `rate` times (H, W) `weight`."""
    for c, y in np.ndindex(mean.shape[:2]):
        row, value, share = mean[c, y], image[c, y], weight[y]
        for x in range(len(row)):
            moved = row[x] + np.float32(rate) * share[x] * (np.float32(value[x]) - row[x])
            # A black pixel would otherwise decay into slow denormal numbers.
            row[x] = max(moved, np.float32(1e-6))
