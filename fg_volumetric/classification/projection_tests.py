"""The four projection tests of §7.2, and their error rates (table 7.1)."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.settings import FusionSettings
from fg_volumetric.geometry.blocks import corner_weights
from fg_volumetric.geometry.projector import VoxelProjector
from fg_volumetric.silhouette import FOREGROUND


class VoteErrors(NamedTuple):
    """The probabilities of the two errors."""

    miss: float
    false_alarm: float


def error_rates(pixel: VoteErrors, pixels: int) -> tuple[Array, Array]:
    """Table 7.1: miss and false-alarm rates of "at least N of `pixels`", for N = 0 .. `pixels`."""
    return _tails(pixel.miss, pixels)[:0:-1], _tails(pixel.false_alarm, pixels)[:-1]


@lru_cache(maxsize=4096)
def best_count(pixel: VoteErrors, pixels: int, cameras: int, shape_prior: float) -> int:
    """Algorithm 3 and (7.14): the N that gives the least voxel error (7.3)."""
    miss, false_alarm = error_rates(pixel, pixels)
    with np.errstate(divide="ignore"):
        missed = -np.expm1(cameras * np.log1p(-np.minimum(miss, 1)))
    error = (1 - shape_prior) * false_alarm**cameras + shape_prior * missed
    return pixels - int(np.argmin(error[:0:-1]))


class ProjectionTest(NamedTuple):
    """One camera's test."""

    settings: FusionSettings
    pixel: VoteErrors
    cameras: int
    shape_prior: float

    def apply(
        self, projector: VoxelProjector, blocks: Array, image: Image, out: Array
    ) -> Array | None:
        """Fill `out` (blocks, 64) with each voxel's vote, 0 or 255, by a test of several pixels.
        Where their number varies, return it."""
        if self.settings.projection_test == "sampled":
            found = np.zeros(out.shape, np.uint8)
            for weights in _sample_points(self.settings.samples):
                projector.sample(blocks, image, out, weights)
                found += out >= FOREGROUND
            out[:] = 255 * (found >= self._needed(self.settings.samples))
            return None
        found, pixels = projector.count_in_splats(blocks, image)
        sizes, which = np.unique(pixels, return_inverse=True)
        needed = np.array([self._needed(int(size)) for size in sizes], int)
        out[:] = 255 * (found >= needed[which.reshape(pixels.shape)])
        return pixels

    def rates(self, pixels: Array | None, out: Array) -> None:
        """Fill `out` (blocks, 64, 2) with the test's error rates, given what `apply` returned."""
        if self.settings.error_rates == "learned" and self.settings.miss_rate is None:
            # Learned errors are systematic, and testing more pixels does not thin them out.
            out[:] = self.pixel
        elif pixels is None:
            sampled = self.settings.projection_test == "sampled"
            out[:] = self._rates(self.settings.samples if sampled else 1)
        else:
            sizes, which = np.unique(pixels, return_inverse=True)
            table = np.array([self._rates(max(int(size), 1)) for size in sizes]).reshape(-1, 2)
            out[:] = table[which.reshape(pixels.shape)]

    def _needed(self, pixels: int) -> int:
        if self.settings.projection_test == "complete" or pixels <= 1:
            return max(pixels, 1)
        return best_count(self.pixel, pixels, self.cameras, self.shape_prior)

    def _rates(self, pixels: int) -> VoteErrors:
        miss, false_alarm = error_rates(self.pixel, pixels)
        needed = self._needed(pixels)
        return VoteErrors(miss[needed], false_alarm[needed])


def _tails(rate: float, trials: int) -> Array:
    """P(at least k of `trials`), for k = 0 .. trials + 1."""
    k = np.arange(trials + 1)
    log_factorial = np.concatenate([[0], np.cumsum(np.log(k[1:]))])
    log_choices = log_factorial[-1] - log_factorial - log_factorial[::-1]
    mass = np.exp(log_choices + k * math.log(rate) + (trials - k) * math.log1p(-rate))
    return np.append(np.cumsum(mass[::-1])[::-1], 0)


def sample_offsets(count: int) -> Array:
    """(count, 3) points spread evenly through the unit cube, the first at its centre."""
    golden = 1.2207440846057596  # the real root of x⁴ = x + 1
    return (0.5 + np.arange(count)[:, None] / golden ** np.arange(1, 4)) % 1


@lru_cache(maxsize=4)
def _sample_points(count: int) -> Array:
    return np.array([corner_weights(p) for p in sample_offsets(count)])
