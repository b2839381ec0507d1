"""Guesses at how two cameras' floors and clocks fit, from the walker's path in each."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from fg_core.arrays import Array
from fg_setup.estimate import cauchy_weights
from fg_setup.silhouettes import Clip, candidate_lags
from fg_setup.tuning import TUNING
from fg_setup.walk.single_view import FloorView


class Link(NamedTuple):
    """b(t - lag_s) = turn a(t) + shift, for places x + iy on each camera's own floor."""

    support_m: float
    """The length of the walk on which they agree, less a part of that on which they do not."""
    lag_s: float
    turn: complex
    shift: complex


def likely_links(a: FloorView, b: FloorView) -> list[Link]:
    """Lay a's path on b's by a robust rigid fit at every lag, and return the peaks of support.

    Errors across b's line of sight and along it are weighed apart. A low camera takes distances
    from the feet, which a table may hide, but its bearings hold.
    """
    seen = np.isfinite(a.path)
    if not seen.any():
        return []
    path, lags_s = a.path[seen], candidate_lags(a.clip, b.clip, TUNING.lag_step_s)
    before, after, way = b.clip.between(a.clip.times_s[seen] - lags_s[:, None])
    bearings, ranges = (v[before] + way * (v[after] - v[before]) for v in (b.bearings, abs(b.path)))
    strides = np.where((before >= 0) & np.isfinite(bearings), walked(a.clip, a.path)[seen], 0)
    ranged = np.isfinite(ranges)
    bearings, ranges = np.nan_to_num(bearings), np.nan_to_num(ranges)
    trust = 1.0 if b.sure_of_range else TUNING.low_camera_trust
    turn, shift = _rigid_fit(path, bearings * ranges, strides * ranged)
    for scale_m in np.geomspace(TUNING.first_path_misfit_m, TUNING.path_misfit_m, 6):
        misses = bearings.conj() * (turn * path + shift) - ranges
        across = cauchy_weights(misses.imag, scale_m)
        along = cauchy_weights(misses.real, scale_m) * ranged
        fit = across * (1 - trust + trust * along)
        slopes = bearings.conj()[..., None] * np.stack(
            np.broadcast_arrays(1j * turn * path, 1, 1j), axis=-1
        )
        weights = np.tile(strides, 2) * np.hstack([fit, trust * across * along])
        slopes = np.concatenate([slopes.imag, slopes.real], axis=1)
        weighted = slopes.transpose(0, 2, 1) * weights[:, None]
        step = np.linalg.solve(
            weighted @ slopes + 1e-2 * np.eye(3),
            -weighted @ np.hstack([misses.imag, misses.real])[..., None],
        )
        turn, shift = turn * np.exp(1j * step[:, 0]), shift + step[:, 1] + 1j * step[:, 2]
    in_front = misses.real + ranges > 0
    support_m = (strides * (fit * in_front - TUNING.misfit_cost)).sum(axis=1)
    nearby = ndimage.maximum_filter1d(support_m, 2 * round(TUNING.step_s / TUNING.lag_step_s) + 1)
    return [
        Link(float(support_m[i]), float(lags_s[i]), turn[i, 0], shift[i, 0])
        for i in np.flatnonzero(support_m >= np.maximum(nearby, TUNING.min_shared_walk_m))
    ]


def walked(clip: Clip, path: Array) -> Array:
    """(T,) the metres of walking that each frame stands for; 0 where the (T,) path is NaN."""
    seen = np.isfinite(path)
    if not seen.any():
        return np.zeros(len(path))
    # Over a whole step, so that the jitter of someone who stands does not count as walking.
    half_s, times_s = TUNING.step_s / 2, clip.times_s
    ahead, behind = (np.interp(times_s + s, times_s[seen], path[seen]) for s in (half_s, -half_s))
    speeds = np.minimum(np.abs(ahead - behind) / TUNING.step_s, TUNING.max_pace_m_s)
    return seen * speeds * clip.period_s


def _rigid_fit(source: Array, target: Array, weights: Array) -> tuple[Array, Array]:
    """(L, 1) turns and shifts that best take (N,) points to each row of (L, N) points."""
    share = (weights + 1e-12) / (weights + 1e-12).sum(axis=1, keepdims=True)
    here, there = ((share * points).sum(axis=1, keepdims=True) for points in (source, target))
    product = (share * (target - there) * (source - here).conj()).sum(axis=1, keepdims=True)
    turn = np.exp(1j * np.angle(product))
    return turn, there - turn * here
