"""Kernels that evaluate sums of Gaussians, and the EM step, which has to evaluate them too.

Images are (C, H, W). Modes are (H, K, 1 + 2C, W): the weight, the means and the variances.
Innermost loops run along a row, and stay in float32, so that they vectorise.
"""

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import inline, kernel

MIN_WEIGHT = 1e-4
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
_FAR = np.float32(1e9)
_TWO_PI = np.float32(2 * np.pi)


@inline
def _bell(distance2: np.float32) -> np.float32:
    """exp(-distance2 / 2), down to about 1e-22. A call to `exp` would not vectorise."""
    x = min(distance2, np.float32(100)) * np.float32(-0.5 / 128)
    y = np.float32(1 / 6) + x * (np.float32(1 / 24) + x * np.float32(1 / 120))
    y = _ONE + x * (_ONE + x * (_HALF + x * y))
    for _ in range(7):
        y *= y
    return y


@kernel
def _measure(modes: Array, image: Image, y: int, k: int, out: Array) -> None:
    """Rows of `out`: squared Mahalanobis distance, its largest term, and the weighted peak."""
    channels = len(image)
    total, largest, peak = out[0], out[1], out[2]
    weight = modes[y, k, 0]
    for x in range(len(total)):
        total[x] = largest[x] = _ZERO if weight[x] > 0 else _FAR
        peak[x] = _ONE
    for c in range(channels):
        value, mean, variance = image[c, y], modes[y, k, 1 + c], modes[y, k, 1 + channels + c]
        for x in range(len(total)):
            precision = _ONE / variance[x]
            term = (np.float32(value[x]) - mean[x]) ** 2 * precision
            total[x] += term
            largest[x] = max(largest[x], term)
            peak[x] *= precision / _TWO_PI
    for x in range(len(total)):
        peak[x] = weight[x] * np.sqrt(peak[x])


@kernel
def mixture_density(modes: Array, image: Image, least_weight: float, out: Array) -> None:
    """Equation 2.8, into zeroed (3, H, W): the density of all modes, that of the modes from
    `least_weight` up, and the squared deviation from the nearest of those in its worst channel."""
    measures = np.empty((3, image.shape[2]), np.float32)
    total, largest, peak = measures[0], measures[1], measures[2]
    least = np.float32(least_weight)
    for y in range(image.shape[1]):
        every, counted, deviation2 = out[0, y], out[1, y], out[2, y]
        deviation2[:] = _FAR
        for k in range(modes.shape[1]):
            weight = modes[y, k, 0]
            _measure(modes, image, y, k, measures)
            for x in range(len(total)):
                peak[x] *= _bell(total[x])
            for x in range(len(total)):
                every[x] += peak[x]
                counted[x] += peak[x] * np.float32(weight[x] >= least)
            for x in range(len(total)):
                deviation2[x] = min(
                    deviation2[x], largest[x] + _FAR * np.float32(weight[x] < least)
                )


@kernel
def _responsibilities(modes: Array, image: Image, y: int, measures: Array, out: Array) -> None:
    """(K, W) P(mode | colour, background). Distances count from the least, so none underflows."""
    count, width = out.shape
    least, total = np.full(width, _FAR), np.zeros(width, np.float32)
    for k in range(count):
        _measure(modes, image, y, k, measures[k])
        for x in range(width):
            least[x] = min(least[x], measures[k, 0, x])
    for k in range(count):
        distance2, peak, share = measures[k, 0], measures[k, 2], out[k]
        for x in range(width):
            share[x] = peak[x] * _bell(distance2[x] - least[x])
            total[x] += share[x]
    for k in range(count):
        for x in range(width):
            out[k, x] /= total[x] + np.float32(1e-30)


@kernel
def em_step(
    modes: Array, image: Image, background: Array, rates: tuple[float, float, float]
) -> None:
    """Equation 4.66, with the modes' priors held to their sum (4.49). One mode gives 4.67.

    `background` (H, W) stands for P(background | colour). `rates` holds α, P(background) and the
    least variance.
    """
    alpha, prior, least_variance = np.float32(rates[0]), np.float32(rates[1]), np.float32(rates[2])
    channels, height, width = image.shape
    count = modes.shape[1]
    measures, shares = np.empty((count, 3, width), np.float32), np.ones((count, width), np.float32)
    kept = prior * (_ONE - alpha)
    for y in range(height):
        if count > 1:
            _responsibilities(modes, image, y, measures, shares)
        belief, step = background[y], measures[0, 0]
        for k in range(count):
            weight, share = modes[y, k, 0], shares[k]
            for x in range(width):
                # Leaves out gains so small that they would turn into slow denormal numbers.
                gain = alpha * belief[x] * (share[x] if share[x] > np.float32(1e-9) else _ZERO)
                updated = (kept * weight[x] + gain) / (kept + alpha * belief[x])
                updated = max(updated, np.float32(MIN_WEIGHT))
                step[x] = min(gain / (prior * updated), _ONE)
                weight[x] = updated if weight[x] > 0 else _ZERO
            for c in range(channels):
                value, mean = image[c, y], modes[y, k, 1 + c]
                variance = modes[y, k, 1 + channels + c]
                for x in range(width):
                    error = np.float32(value[x]) - mean[x]
                    mean[x] += step[x] * error
                    spread = variance[x] + step[x] * (error * error - variance[x])
                    variance[x] = max(spread, least_variance)


@kernel
def sample_density(
    samples: Image, precisions: Array, image: Image, nearest: bool, out: Array
) -> None:
    """Equation 2.9 into (H, W) `out`; if `nearest`, the squared deviation from the nearest sample
    instead. `samples` is (H, N, C, W), and `precisions` (H, C, W) holds 1 / σ²."""
    channels, height, width = image.shape
    distance2, values = np.empty(width, np.float32), np.empty((channels, width), np.float32)
    for y in range(height):
        result = out[y]
        result[:] = _FAR if nearest else _ZERO
        for c in range(channels):
            for x in range(width):
                values[c, x] = image[c, y, x]
        for n in range(samples.shape[1]):
            distance2[:] = _ZERO
            for c in range(channels):
                value, sample, precision = values[c], samples[y, n, c], precisions[y, c]
                for x in range(width):
                    term = (value[x] - np.float32(sample[x])) ** 2 * precision[x]
                    distance2[x] = max(distance2[x], term) if nearest else distance2[x] + term
            for x in range(width):
                result[x] = (
                    min(result[x], distance2[x]) if nearest else result[x] + _bell(distance2[x])
                )
        if not nearest:
            for c in range(channels):
                for x in range(width):
                    result[x] *= np.sqrt(precisions[y, c, x] / _TWO_PI)
            result /= np.float32(samples.shape[1])
