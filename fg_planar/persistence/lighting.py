"""The light on a view, as a smooth gain, so that a light switch makes nothing new."""

from functools import lru_cache

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_planar.persistence.tuning import TUNING


class Lighting:
    """For each channel, the exponential of a quadratic in the image position."""

    def __init__(self, height: int, width: int) -> None:
        self.gain = np.ones((height, width, 3), np.float32)
        """Replaced when the light changes, never written to."""
        self._terms = np.zeros((6, 3))

    def fit(self, seen: Image, expected: Array, usable: Array) -> None:
        """Follow the ratio of two (h, w, 3) lattices. If few points agree, keep the last light."""
        usable = (
            usable
            & (seen.max(axis=2) < TUNING.clipped_levels)
            & (expected.min(axis=2) > TUNING.darkest_levels)
        )
        if np.count_nonzero(usable) < TUNING.fewest_points:
            return
        basis = _monomials(*usable.shape)[usable]
        ratios = np.log((seen[usable] + 0.5) / (expected[usable] + 0.5))
        errors = ratios - basis @ self._terms
        shift = _medians(errors)
        if (
            np.abs(shift).max() < TUNING.unchanged_shift
            and np.mean(np.abs(errors) < TUNING.agreement / 2) > TUNING.unchanged_share
        ):
            return
        terms = self._terms.copy()
        terms[0] += shift
        for width in TUNING.fit_widths:
            misfit = np.abs(ratios - basis @ terms).max(axis=1)
            weighted = basis.T * np.maximum(1 - (misfit / width) ** 2, 0) ** 2
            # The ridge keeps the light as it was where no point tells otherwise.
            terms += np.linalg.solve(
                weighted @ basis + np.eye(6), weighted @ (ratios - basis @ terms)
            )
        agreeing = np.abs(ratios - basis @ terms).max(axis=1) < TUNING.agreement
        if agreeing.mean() >= TUNING.least_agreeing_share:
            self._terms = terms
            self.gain = self._field(*self.gain.shape[:2])

    def _field(self, height: int, width: int) -> Array:
        coarse = np.exp(_monomials(*TUNING.gain_grid) @ self._terms)
        coarse = np.clip(coarse, 1 / TUNING.most_gain, TUNING.most_gain).astype(np.float32)
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_LINEAR)


def _medians(values: Array) -> Array:
    """Of each column, without the checks that are most of what `np.median` costs for so few."""
    ordered = np.sort(values, axis=0)
    return (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


@lru_cache(maxsize=8)
def _monomials(rows: int, columns: int) -> Array:
    u, v = np.meshgrid(*((2 * np.arange(n) + 1) / n - 1 for n in (columns, rows)))
    return np.stack([np.ones_like(u), u, v, u * u, u * v, v * v], axis=-1)
