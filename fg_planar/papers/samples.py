"""The models that keep past frames: the temporal median, and the kernel density (thesis 2.9)."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_core.settings import CameraSettings
from fg_planar.median import medians
from fg_planar.model import Classification, Shape
from fg_planar.papers import classifiers
from fg_planar.papers.base import PaperModel
from fg_planar.papers.densities import sample_density
from fg_planar.papers.error_rates import ErrorRates
from fg_planar.papers.pixels import differs, evenly, median_image, planes
from fg_planar.tuning import TUNING

SIGMA_PER_STEP = 1 / (0.6745 * math.sqrt(2))
"""σ of Gaussian noise over the median size of the step from one sample to the next."""


class SampleModel(PaperModel):
    """`samples` is (H, N, C, W), the newest first. They are spread over `memory_s`."""

    stored = ("samples", "credit", "waited_s")

    def __init__(self, settings: CameraSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        height, width, channels = shape
        self.samples = np.zeros((height, self.options.samples, channels, width), np.uint8)
        self.credit = np.zeros((height, width), np.float32)
        """Learning weight that has not yet added up to a whole sample."""
        self.waited_s = np.zeros(1)
        self._median = np.zeros(shape, np.uint8)

    def train(self, frames: Sequence[Image]) -> None:
        """Sample the frames evenly, and go round again if there are too few."""
        count = self.samples.shape[1]
        chosen = evenly(frames, count)[::-1]
        for n in range(count):
            self.samples[:, n] = planes(chosen[n % len(chosen)]).transpose(1, 0, 2)
        self._summarise()

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take over saved samples."""
        super().restore(state)
        self._summarise()

    def reference(self) -> Image:
        """The median of the samples."""
        return self._median

    @abstractmethod
    def _own_weight(self, classification: Classification) -> Array | float:
        """Where the model, left alone, takes a sample."""

    def _summarise(self) -> None:
        self._median = median_image(self.samples)

    def _update(
        self, classification: Classification, feedback: Image | None, elapsed_s: float
    ) -> None:
        interval_s = self.options.memory_s / self.samples.shape[1]
        self.waited_s += elapsed_s
        if self.waited_s[0] < interval_s - 1e-9:
            return
        self.waited_s[0] = min(self.waited_s[0] - interval_s, interval_s)
        self.credit += self._weight(self._own_weight(classification), classification, feedback)
        taken = self.credit >= 1
        self.credit -= taken
        _push(self.samples, planes(classification.image), taken, 1)
        self._summarise()

    def _adopt(self, classification: Classification, where: Array) -> None:
        _push(self.samples, planes(classification.image), where, self.samples.shape[1] // 2 + 1)
        self._median = np.where(where[..., None], classification.image, self._median)


class TemporalMedian(SampleModel):
    """Foreground is what differs from the median of the samples."""

    def classify(self, image: Image) -> Classification:
        """Threshold the difference."""
        return Classification(image, differs(image, self._median, self.options.difference))

    def _own_weight(self, classification: Classification) -> float:
        return 1.0


class KernelDensity(SampleModel):
    """A Gaussian on every sample, with a bandwidth for each pixel and channel."""

    def classify(self, image: Image) -> Classification:
        """Classify by the density, or by the nearest sample."""
        measure, options = np.empty(self.shape[:2], np.float32), self.options
        nearest = options.classifier == "exception"
        sample_density(self.samples, self._precisions, planes(image), nearest, measure)
        return Classification(image, classifiers.classify(measure, measure, self.shape[2], options))

    def error_rates(self) -> ErrorRates:
        """Those of the classifier at a typical pixel."""
        pitch = TUNING.typical_pitch_px
        sigmas = (self._precisions[::pitch, :, ::pitch] ** -0.5).mean(axis=(0, 2))
        return classifiers.classifier_rates(sigmas.tolist(), self.options)

    def _own_weight(self, classification: Classification) -> Array | float:
        # One sample of a passer-by would hide everything of that colour for all of `memory_s`.
        return 1.0 if self.options.renew else classification.probability < 128

    def _summarise(self) -> None:
        super()._summarise()
        sigmas = np.maximum(SIGMA_PER_STEP * np.arange(256), self.options.min_sigma)
        self._precisions = (sigmas**-2).astype(np.float32)[medians(self.samples, True)]


@kernel
def _push(samples: Image, image: Image, where: Array, copies: int) -> None:
    """Put `copies` of the (C, H, W) image in front, where `where` is true, and drop the oldest."""
    height, count, channels, width = samples.shape
    for y in range(height):
        taken = where[y]
        if not taken.any():
            continue
        for n in range(count - 1, -1, -1):
            for c in range(channels):
                source = samples[y, n - copies, c] if n >= copies else image[c, y]
                target = samples[y, n, c]
                for x in range(width):
                    keep = np.uint8(np.uint8(taken[x]) - 1)
                    target[x] = (target[x] & keep) | (source[x] & ~keep)
