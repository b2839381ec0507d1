"""What the models that keep weighted Gaussians for each pixel share."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_core.settings import CameraSettings
from fg_planar.model import Classification, Shape
from fg_planar.papers.base import PaperModel
from fg_planar.papers.pixels import interleaved, median_of, planes
from fg_planar.tuning import TUNING


class ModeModel(PaperModel):
    """`modes` is (H, K, 1 + C + V, W): the weight, the means, and V variances.

    V is C, or 1 for the sum over the channels. A mode of weight 0 is not in use.
    """

    stored = ("modes",)

    def __init__(self, settings: CameraSettings, shape: Shape, count: int, variances: int) -> None:
        super().__init__(settings, shape)
        height, width, channels = shape
        self.modes = np.zeros((height, count, 1 + channels + variances, width), np.float32)
        self._pooled = channels // variances

    def train(self, frames: Sequence[Image]) -> None:
        """Start one mode at the median, then learn every frame at the rate 1 / t (thesis 4.61)."""
        channels = self.shape[2]
        self.modes[:] = 0
        self.modes[:, 0, 0] = 1
        self.modes[:, 0, 1 : 1 + channels] = median_of(frames).transpose(0, 2, 1)
        self.modes[:, :, 1 + channels :] = self._variance(
            max(TUNING.first_sigma_levels, self.options.min_sigma)
        )
        for seen, frame in enumerate(frames[1:], start=2):
            self._train_on(planes(frame), 1 / seen)

    def reference(self) -> Image:
        """The mean of each pixel's heaviest mode."""
        means = np.empty((self.shape[2], *self.shape[:2]), np.uint8)
        _heaviest_means(self.modes, means)
        return interleaved(means)

    @abstractmethod
    def _train_on(self, image: Image, rate: float) -> None:
        """Learn a (C, H, W) frame of the empty scene."""

    def _variance(self, sigma: float) -> float:
        return self._pooled * sigma**2

    def _typical_sigmas(self) -> list[float]:
        """For each channel, over a sparse lattice of pixels and weighted by mode."""
        lattice = self.modes[:: TUNING.typical_pitch_px, :, :, :: TUNING.typical_pitch_px]
        variances = (lattice[:, :, :1] * lattice[:, :, 1 + self.shape[2] :]).sum(axis=1)
        return np.sqrt(variances.mean(axis=(0, 2)) / self._pooled).repeat(self._pooled).tolist()

    def _renew(self, image: Image, where: Array, weight: float) -> None:
        """Replace the lightest mode by a broad one at the colour of the (C, H, W) image."""
        variance = self._variance(max(TUNING.new_sigma_levels, self.options.min_sigma))
        _replace_lightest(self.modes, image, where, weight, variance)

    def _adopt(self, classification: Classification, where: Array) -> None:
        variance = self._variance(self.options.min_sigma)
        _replace_lightest(
            self.modes, planes(classification.image), where, TUNING.adopted_weight, variance
        )


@kernel
def _replace_lightest(
    modes: Array, image: Image, where: Array, weight: float, variance: float
) -> None:
    channels, height, width = image.shape
    for y in range(height):
        for x in range(width):
            if not where[y, x]:
                continue
            lightest, total = 0, 0.0
            for k in range(modes.shape[1]):
                total += modes[y, k, 0, x]
                if modes[y, k, 0, x] < modes[y, lightest, 0, x]:
                    lightest = k
            rest = total - modes[y, lightest, 0, x]
            for k in range(modes.shape[1]):
                modes[y, k, 0, x] *= (1 - weight) / max(rest, 1e-9)
            modes[y, lightest, 0, x] = weight if rest > 0 else 1.0
            for field in range(1, modes.shape[2]):
                modes[y, lightest, field, x] = (
                    image[field - 1, y, x] if field <= channels else variance
                )


@kernel
def _heaviest_means(modes: Array, out: Image) -> None:
    channels, height, width = out.shape
    heaviest, takes = np.empty(width, np.float32), np.empty(width, np.float32)
    chosen = np.zeros((channels, width), np.float32)
    for y in range(height):
        heaviest[:] = -1
        for k in range(modes.shape[1]):
            weight = modes[y, k, 0]
            for x in range(width):
                takes[x] = weight[x] > heaviest[x]
                heaviest[x] = max(heaviest[x], weight[x])
            for c in range(channels):
                mean, best = modes[y, k, 1 + c], chosen[c]
                for x in range(width):
                    best[x] = takes[x] * mean[x] + (np.float32(1) - takes[x]) * best[x]
        for c in range(channels):
            for x in range(width):
                out[c, y, x] = np.int32(chosen[c, x] + np.float32(0.5))
