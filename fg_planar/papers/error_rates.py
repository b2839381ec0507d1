"""How often a pixel is misclassified (thesis §4.3.2), for grey and for colour.

The background is one Gaussian with `sigmas`, one for each channel. The foreground is uniform.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple


class ErrorRates(NamedTuple):
    """P(called background | foreground) and P(called foreground | background)."""

    miss: float
    false_alarm: float


def bayes_rates(sigmas: Sequence[float], foreground_prior: float = 0.5) -> ErrorRates:
    """For MAP. With one channel and equal priors, which is ML, this is equation 4.24."""
    return density_rates(sigmas, break_even_density(len(sigmas), foreground_prior))


def break_even_density(channels: int, foreground_prior: float) -> float:
    """The density of background at which the posterior (4.9) is a half."""
    return foreground_prior / (1 - foreground_prior) / 256**channels


def density_rates(sigmas: Sequence[float], threshold: float) -> ErrorRates:
    """For a threshold on the density of background (4.8)."""
    peak = 1 / math.prod(math.sqrt(2 * math.pi) * sigma for sigma in sigmas)
    return ball_rates(sigmas, math.sqrt(2 * max(math.log(peak / threshold), 0.0)))


def ball_rates(sigmas: Sequence[float], radius: float) -> ErrorRates:
    """For a threshold on the Mahalanobis distance, over one or three channels."""
    volume, tail = 2 * radius, math.erfc(radius / math.sqrt(2))
    if len(sigmas) == 3:
        volume = 4 / 3 * math.pi * radius**3
        tail += math.sqrt(2 / math.pi) * radius * math.exp(-(radius**2) / 2)
    return ErrorRates(min(volume * math.prod(sigma / 256 for sigma in sigmas), 1.0), tail)


def cube_rates(sigmas: Sequence[float], deviations: float = 2.5) -> ErrorRates:
    """For a threshold on every channel. With one channel this is equation 4.31."""
    miss = math.prod(min(2 * deviations * sigma / 256, 1.0) for sigma in sigmas)
    return ErrorRates(miss, 1 - math.erf(deviations / math.sqrt(2)) ** len(sigmas))
