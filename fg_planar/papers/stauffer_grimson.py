"""Stauffer and Grimson's mixture, as thesis §2.1.1 gives it."""

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_core.settings import CameraSettings
from fg_planar.model import Classification, Shape
from fg_planar.papers.error_rates import ErrorRates, ball_rates
from fg_planar.papers.modes import ModeModel
from fg_planar.papers.pixels import planes
from fg_planar.tuning import TUNING

_ZERO, _ONE = np.float32(0), np.float32(1)
_MIN_WEIGHT = np.float32(1e-6)


class StaufferGrimson(ModeModel):
    """A mode has one variance, which equation 2.19 sums over the channels."""

    def __init__(self, settings: CameraSettings, shape: Shape) -> None:
        super().__init__(settings, shape, settings.papers.modes, variances=1)

    def classify(self, image: Image) -> Classification:
        """Background is what matches one of the first B modes (2.13)."""
        mask, options = np.empty(self.shape[:2], np.uint8), self.options
        _classify(self.modes, planes(image), options.deviations, options.background_share, mask)
        return Classification(image, mask)

    def error_rates(self) -> ErrorRates:
        """Those of the match at a typical pixel."""
        return ball_rates(self._typical_sigmas(), self.options.deviations * self._pooled**0.5)

    def _train_on(self, image: Image, rate: float) -> None:
        self._step(image, np.ones(self.shape[:2], np.float32), rate, rate, False)

    def _update(
        self, classification: Classification, feedback: Image | None, elapsed_s: float
    ) -> None:
        alpha, rho = self._rate(elapsed_s), self._rate(TUNING.mode_speedup * elapsed_s)
        weight, by_likelihood = self._weight(1.0, classification, feedback), self.options.mode_rate
        self._step(planes(classification.image), weight, alpha, rho, by_likelihood == "likelihood")

    def _step(self, image: Image, weight: Array, alpha: float, rho: float, scaled: bool) -> None:
        unmatched = np.empty(self.shape[:2], np.bool_)
        limits = (self.options.deviations, self._variance(self.options.min_sigma))
        _update(self.modes, image, weight, (alpha, rho), limits, scaled, unmatched)
        self._renew(image, unmatched, alpha)


@kernel
def _match(modes: Array, image: Image, y: int, deviations: float, out: Array) -> None:
    """Rows of `out`, (2K + 2, W): each mode's squared distance, each mode's rank (w / σ)², then
    the rank and the index of the highest-ranked mode that matches, or 0 and -1."""
    channels, _, width = image.shape
    count, limit = modes.shape[1], np.float32(deviations**2)
    best, matched = out[2 * count], out[2 * count + 1]
    best[:], matched[:] = _ZERO, -_ONE
    for k in range(count):
        weight, variance = modes[y, k, 0], modes[y, k, 1 + channels]
        distance2, rank = out[k], out[count + k]
        distance2[:] = _ZERO
        for c in range(channels):
            value, mean = image[c, y], modes[y, k, 1 + c]
            for x in range(width):
                distance2[x] += (np.float32(value[x]) - mean[x]) ** 2
        for x in range(width):
            rank[x] = weight[x] * weight[x] / variance[x]
        for x in range(width):
            bid = rank[x] * np.float32(distance2[x] <= limit * variance[x])
            matched[x] += (np.float32(k) - matched[x]) * np.float32(bid > best[x])
            best[x] = max(best[x], bid)


@kernel
def _classify(modes: Array, image: Image, deviations: float, share: float, mask: Image) -> None:
    count, width = modes.shape[1], image.shape[2]
    rows, ahead = np.empty((2 * count + 2, width), np.float32), np.empty(width, np.float32)
    best, matched = rows[2 * count], rows[2 * count + 1]
    for y in range(len(mask)):
        _match(modes, image, y, deviations, rows)
        ahead[:] = _ZERO
        for k in range(count):
            weight, rank = modes[y, k, 0], rows[count + k]
            for x in range(width):
                tied = (rank[x] == best[x]) & (np.float32(k) < matched[x])
                ahead[x] += weight[x] * np.float32((rank[x] > best[x]) | tied)
        for x in range(width):
            mask[y, x] = 255 * ((best[x] == 0) | (ahead[x] > np.float32(share)))


@kernel
def _update(
    modes: Array,
    image: Image,
    background: Array,
    rates: tuple[float, float],
    limits: tuple[float, float],
    by_likelihood: bool,
    unmatched: Array,
) -> None:
    """Equations 2.18 and 2.19 with α and ρ in `rates`, each times (H, W) `background`."""
    alpha, rho, least_variance = np.float32(rates[0]), np.float32(rates[1]), np.float32(limits[1])
    channels, height, width = image.shape
    count = modes.shape[1]
    rows, step = np.empty((2 * count + 2, width), np.float32), np.empty(width, np.float32)
    matched = rows[2 * count + 1]
    for y in range(height):
        _match(modes, image, y, limits[0], rows)
        belief = background[y]
        for x in range(width):
            unmatched[y, x] = (matched[x] < 0) & (belief[x] > 0)
        for k in range(count):
            weight, variance, distance2 = modes[y, k, 0], modes[y, k, 1 + channels], rows[k]
            for x in range(width):
                hit = np.float32(matched[x] == np.float32(k))
                updated = weight[x] + alpha * belief[x] * (hit - weight[x])
                weight[x] = updated * np.float32(updated > _MIN_WEIGHT * (_ONE - hit))
                step[x] = rho * belief[x] * hit
            if by_likelihood:
                # The likelihood over the greatest that there can be.
                for x in range(width):
                    if step[x] > 0:
                        step[x] *= np.exp(-0.5 * channels * distance2[x] / variance[x])
                        step[x] *= np.sqrt(least_variance / variance[x]) ** channels
            for x in range(width):
                spread = variance[x] + step[x] * (distance2[x] - variance[x])
                variance[x] = max(spread, least_variance)
            for c in range(channels):
                value, mean = image[c, y], modes[y, k, 1 + c]
                for x in range(width):
                    mean[x] += step[x] * (np.float32(value[x]) - mean[x])
