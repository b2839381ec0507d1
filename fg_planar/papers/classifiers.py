"""The thesis's ways to turn a density of background into a decision (§4.3)."""

from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.settings.papers import PaperSettings
from fg_planar.papers.error_rates import ErrorRates, break_even_density, cube_rates, density_rates
from fg_planar.tuning import TUNING


def classify(density: Array, deviation2: Array, channels: int, options: PaperSettings) -> Image:
    """(H, W) P(foreground) × 255. `deviation2` is the squared deviation from the nearest mode."""
    if options.classifier == "exception":
        return np.greater(deviation2, options.deviations**2).view(np.uint8) * np.uint8(255)
    limit = np.float32(_least_density(channels, options))
    if options.classifier == "threshold":
        return np.less(density, limit).view(np.uint8) * np.uint8(255)
    posterior = cv2.convertScaleAbs(255 * limit / (density + limit))
    return cv2.threshold(posterior, TUNING.clear_posterior - 1, 0, cv2.THRESH_TOZERO)[1]


def background_posterior(density: Array, channels: int, options: PaperSettings) -> Array:
    """(H, W) P(background | colour), equation 4.10."""
    return density / (density + np.float32(break_even_density(channels, options.foreground_prior)))


def classifier_rates(sigmas: Sequence[float], options: PaperSettings) -> ErrorRates:
    """The error rates of `classify` at a pixel with these standard deviations."""
    if options.classifier == "exception":
        return cube_rates(sigmas, options.deviations)
    return density_rates(sigmas, _least_density(len(sigmas), options))


def _least_density(channels: int, options: PaperSettings) -> float:
    if options.classifier == "threshold":
        return options.density_threshold**channels
    prior = options.foreground_prior if options.classifier == "map" else 0.5
    return break_even_density(channels, prior)
