"""Eigen-backgrounds: Rymel et al.'s adaptive ones, and the static one of Oliver et al."""

from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import NO_OPINION
from fg_core.jit import kernel
from fg_core.settings import CameraSettings
from fg_planar.model import Classification, Shape
from fg_planar.papers import subspace
from fg_planar.papers.base import PaperModel
from fg_planar.papers.error_rates import ErrorRates, cube_rates
from fg_planar.papers.pixels import differs
from fg_planar.tuning import TUNING


class EigenModel(PaperModel):
    """An eigenspace for each block. A classification's `details` are its hypothesis."""

    stored: tuple[str, ...] = ("mean", "basis", "hypothesis")

    def __init__(self, settings: CameraSettings, shape: Shape, block: tuple[int, int]) -> None:
        super().__init__(settings, shape)
        self._block = block
        self._lattice = (-(-shape[0] // block[0]), -(-shape[1] // block[1]))
        blocks, size = self._lattice[0] * self._lattice[1], block[0] * block[1] * shape[2]
        self.mean = np.zeros((blocks, size), np.float32)
        self.basis = np.zeros((blocks, self.options.eigenvectors, size), np.float32)
        self.hypothesis = np.zeros(shape, np.uint8)

    def reference(self) -> Image:
        """The hypothesis for the latest frame that was learned."""
        return self.hypothesis

    def _adopt(self, classification: Classification, where: Array) -> None:
        change = np.zeros(self.shape, np.float32)
        change[where] = classification.image[where].astype(np.float32) - self.hypothesis[where]
        self.mean += self._to_blocks(change)

    def _to_blocks(self, image: Array) -> Array:
        """(H, W, C) as a new (B, N) array. Blocks that overhang are filled by reflection."""
        (rows, columns), (tall, wide) = self._lattice, self._block
        below, beside = rows * tall - self.shape[0], columns * wide - self.shape[1]
        if below or beside:
            image = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REFLECT)
        tiles = image.reshape(rows, tall, columns, -1).transpose(0, 2, 1, 3)
        return tiles.copy().reshape(self.mean.shape)

    def _to_image(self, blocks: Array) -> Array:
        (rows, columns), (tall, wide) = self._lattice, self._block
        tiles = blocks.reshape(rows, columns, tall, -1).transpose(0, 2, 1, 3)
        image = tiles.reshape(rows * tall, columns * wide, -1)
        return np.ascontiguousarray(image[: self.shape[0], : self.shape[1]])


class AdaptiveEigen(EigenModel):
    """Hypothesises each block from a few of its pixels, and updates its eigenspace every frame."""

    stored = (*EigenModel.stored, "eigenvalues", "variance", "previous", "seen")

    def __init__(self, settings: CameraSettings, shape: Shape) -> None:
        super().__init__(settings, shape, (settings.papers.block_px,) * 2)
        self.eigenvalues = np.zeros(self.basis.shape[:2])
        self.variance = np.zeros(shape, np.float32)
        """Half the mean squared difference between frames."""
        self.previous = np.zeros(shape, np.uint8)
        self.seen = np.ones(1, np.uint64)

    def train(self, frames: Sequence[Image]) -> None:
        """Start from the first frame and a flat eigenvector (equation 7), and learn the rest."""
        self.mean[:] = self._to_blocks(frames[0])
        self.basis[:, 0] = self.mean.shape[1] ** -0.5
        self.eigenvalues[:, 0] = self.variance[:] = self.options.min_sigma**2
        self.previous = frames[0]
        everywhere = np.ones(self.shape[:2], np.float32)
        for seen, frame in enumerate(frames[1:], start=1):
            self._step(frame, frame, everywhere, seen)
        self.hypothesis = self.classify(frames[-1]).details

    def classify(self, image: Image) -> Classification:
        """Threshold the difference from the hypothesis against each pixel's variance."""
        hypothesis = self._hypothesise(image)
        return Classification(image, differs(image, hypothesis, self._limit()), details=hypothesis)

    def error_rates(self) -> ErrorRates:
        """Those of the threshold at a typical pixel."""
        options = self.options
        if options.eigen_variance == "global":
            return super().error_rates()
        pitch = TUNING.typical_pitch_px
        sigmas = np.sqrt(self.variance[::pitch, ::pitch].mean(axis=(0, 1)) + options.min_sigma**2)
        return cube_rates(sigmas.tolist(), options.deviations)

    def _hypothesise(self, image: Image, trust: Array | None = None) -> Image:
        blocks, count, size = self.basis.shape
        random = np.random.default_rng(self.seen)
        picks = random.integers(size, size=(blocks, self.options.subsample_factor * count))
        values = self._to_blocks(image)
        coefficients = subspace.fit(self.mean, self.basis, self.eigenvalues, values, picks, trust)
        return self._to_image(subspace.compose(self.mean, self.basis, coefficients))

    def _limit(self) -> Image | float:
        """The largest difference that is background. `min_sigma` is what no variance accounts for:
        the error of the hypothesis, and noise outside the basis."""
        options, variance = self.options, self.variance
        if options.eigen_variance == "global":
            return options.difference
        if options.eigen_variance == "model":
            variance = self._to_image(subspace.spread(self.basis, self.eigenvalues))
        limits = _limits(variance.ravel(), options.min_sigma**2, options.deviations)
        return limits.reshape(self.shape)

    def _update(
        self, classification: Classification, feedback: Image | None, elapsed_s: float
    ) -> None:
        weight, hypothesis = self._weight(1.0, classification, feedback), classification.details
        if feedback is not None:
            if self.settings.feedback_rule == "graded":
                # What 3D refutes will go into the mean. In the basis it would come and go.
                weight *= (classification.probability < 128) | (feedback == NO_OPINION)
            # Fitted to an object's pixels too, the stand-in for them would hold the object.
            trust = self._to_blocks(cv2.merge([weight] * self.shape[2]))
            hypothesis = self._hypothesise(classification.image, trust)
        tau = min(float(self.seen[0]), max(self.options.memory_s / elapsed_s, 1.0))
        self._step(classification.image, hypothesis, weight, tau)
        self.hypothesis = hypothesis

    def _step(self, image: Image, hypothesis: Image, weight: Array, tau: float) -> None:
        """A block is learned whole, so the hypothesis stands in for pixels that must not be."""
        weights = cv2.merge([weight] * self.shape[2]).ravel()
        observed = _observe(
            image.ravel(), hypothesis.ravel(), self.previous.ravel(), weights, 1 / (tau + 1),
            self.variance.ravel(),
        )  # fmt: skip
        values = self._to_blocks(observed.reshape(self.shape))
        subspace.update(self.mean, self.basis, self.eigenvalues, values, tau)
        self.previous = image
        self.seen += np.uint64(1)


class StaticEigen(EigenModel):
    """PCA of the whole training frames, once, with one threshold for all pixels."""

    def __init__(self, settings: CameraSettings, shape: Shape) -> None:
        super().__init__(settings, shape, shape[:2])

    def train(self, frames: Sequence[Image]) -> None:
        """Find the eigenvectors through the small matrix of the frames' inner products."""
        stack = np.stack([frame.ravel() for frame in frames])
        stack.mean(axis=0, dtype=np.float32, out=self.mean[0])
        parts = [slice(start, start + 65536) for start in range(0, stack.shape[1], 65536)]
        products = np.zeros((len(frames), len(frames)))
        for part in parts:
            centred = stack[:, part] - self.mean[0, part]
            products += centred @ centred.T
        spectrum, vectors = np.linalg.eigh(products)
        strongest = np.flatnonzero(spectrum > max(1e-5 * spectrum[-1], 0.1))[::-1]
        strongest = strongest[: self.basis.shape[1]]
        mixing = (vectors[:, strongest] / np.sqrt(spectrum[strongest])).T.astype(np.float32)
        for part in parts:
            self.basis[0, : len(mixing), part] = mixing @ (stack[:, part] - self.mean[0, part])
        self.hypothesis = self.classify(frames[-1]).details

    def classify(self, image: Image) -> Classification:
        """Threshold the difference from the image's projection."""
        coefficients = subspace.project(self.mean, self.basis, self._to_blocks(image))
        hypothesis = self._to_image(subspace.compose(self.mean, self.basis, coefficients))
        return Classification(
            image, differs(image, hypothesis, self.options.difference), details=hypothesis
        )

    def _update(
        self, classification: Classification, feedback: Image | None, elapsed_s: float
    ) -> None:
        """Alone it learns nothing. Feedback has it learn into the mean what 3D calls background."""
        self.hypothesis = classification.details
        if feedback is not None:
            rate = self._weight(0.0, classification, feedback) * np.float32(self._rate(elapsed_s))
            rates = cv2.merge([rate] * self.shape[2]).ravel()
            _shift(
                self.mean[0], classification.image.ravel(), classification.details.ravel(), rates
            )


@kernel
def _limits(variance: Array, floor: float, deviations: float) -> Image:
    limits = np.empty(len(variance), np.uint8)
    for n in range(len(variance)):
        limit = np.float32(deviations) * np.sqrt(variance[n] + np.float32(floor))
        limits[n] = np.int32(min(limit, np.float32(255)))
    return limits


@kernel
def _observe(
    image: Image, hypothesis: Image, previous: Image, weight: Array, rate: float, variance: Array
) -> Array:
    """Update `variance`, and return the image where `weight` is 1 and the hypothesis where 0."""
    observed = np.empty(len(image), np.float32)
    for n in range(len(image)):
        value, expected = np.float32(image[n]), np.float32(hypothesis[n])
        observed[n] = expected + weight[n] * (value - expected)
        noise = np.float32(0.5) * (value - np.float32(previous[n])) ** 2
        moved = variance[n] + np.float32(rate) * weight[n] * (noise - variance[n])
        variance[n] = max(moved, np.float32(1e-6))
    return observed


@kernel
def _shift(mean: Array, image: Image, hypothesis: Image, rates: Array) -> None:
    for n in range(len(mean)):
        mean[n] += rates[n] * (np.float32(image[n]) - np.float32(hypothesis[n]))
