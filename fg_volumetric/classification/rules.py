"""The voxel rules of chapter 6, without listing the 2^C classes.

A class says foreground or background for each of the C views that see a voxel. Its prior is a
product of per-view priors π = P_S^(1/C). The all-foreground class is shape.
"""

from bisect import bisect_left
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_core.settings import FusionSettings
from fg_volumetric.geometry.blocks import LANES, first_lane, lanes_from
from fg_volumetric.tuning import TUNING

NAMES = ("sfs", "product", "outlier", "outlier_sum", "sum", "threshold", "posterior")
SFS, PRODUCT, OUTLIER, OUTLIER_SUM, SUM, THRESHOLD, POSTERIOR = range(len(NAMES))


class VoteBatch(NamedTuple):
    """Some blocks, and what every view says of their voxels."""

    blocks: Array
    values: Array
    """(views, blocks, 64) P(foreground) × 255."""
    voting: Array
    """(views, blocks) a bit for each voxel on which the view has a vote."""
    candidates: Array
    """(blocks,) a bit for each voxel that may be shape."""
    priors: Array
    """As `Prior.at` gives them."""
    shape_prior: float


@inline
def prior_of(batch: VoteBatch, block: int, lane: int) -> float:
    """The prior probability of shape for one voxel of a batch."""
    own = len(batch.priors) > 0 and batch.priors[block, lane] >= 0
    return batch.priors[block, lane] if own else batch.shape_prior


class Rule(NamedTuple):
    """A rule with its parameters."""

    kind: int
    outlier_rate: float
    threshold: float
    tolerated_misses: int
    min_views: int
    least_view_prior: float = 0.0
    """Under the small priors of a real room, the sum rules would call nothing shape."""

    @classmethod
    def of(cls, settings: FusionSettings) -> "Rule":
        """The rule that the settings choose."""
        return cls(
            NAMES.index(settings.rule),
            settings.outlier_rate,
            settings.threshold,
            settings.tolerated_misses,
            settings.min_views,
            TUNING.sum_rule_prior
            if "sum" in settings.rule and settings.shape_prior is None
            else 0.0,
        )


@lru_cache(maxsize=256)
def most_misses(rule: Rule, cameras: int, shape_prior: float) -> Array:
    """For each number of views, how many may be sure of background in a voxel that is shape."""
    most = np.full(cameras + 1, -1, np.int8)
    for views in range(rule.min_views, cameras + 1):
        for misses in range(views + 1):
            posteriors = (np.arange(views) >= misses).astype(np.float64)
            if is_shape(rule, posteriors, views, shape_prior ** (1 / views)):
                most[views] = misses
    return most


@lru_cache(maxsize=256)
def least_vote(rule: Rule, cameras: int, shape_prior: float) -> int:
    """A level, 1 to 128, below which the rule makes no difference from 0."""
    if rule.kind == SFS:
        return 127
    if rule.kind not in (PRODUCT, OUTLIER, POSTERIOR):
        return 1
    # The highest prior of a view is the most lenient, and so are certain other views.
    posteriors, view_prior = np.ones(cameras), shape_prior ** (1 / cameras)

    def suffices(level: int) -> bool:
        posteriors[0] = level / 255
        return is_shape(rule, posteriors, cameras, view_prior)

    return max(bisect_left(range(128), True, key=suffices), 1)


@lru_cache(maxsize=256)
def sure_vote(rule: Rule, cameras: int, shape_prior: float) -> int:
    """A level that makes a voxel shape if every view reaches it; 256 if there is none."""

    def suffices(level: int) -> bool:
        posteriors = np.full(cameras, level / 255)
        counts = range(rule.min_views, cameras + 1)
        return all(
            is_shape(rule, posteriors, views, shape_prior ** (1 / views)) for views in counts
        )

    # Under the sum rules, one higher vote can raise another class more than shape.
    lowest = 255 if rule.kind in (OUTLIER_SUM, SUM) else 0
    return bisect_left(range(256), True, lowest, key=suffices)


@kernel
def shape_probability(posteriors: Array, views: int, view_prior: float, outliers: float) -> float:
    """(6.7), with the factor P(Γ)^(1−C) of (6.5) that makes the classes sum to 1."""
    probability = 1.0
    for view in range(views):
        probability *= outliers * view_prior + (1 - outliers) * posteriors[view]
    return probability


@kernel
def _wins_sum(posteriors: Array, views: int, prior: float, constant: float, gain: float) -> bool:
    """Does shape have the highest P(Γ) (constant + gain Σ P(Γ[i] | I) / P(Γ[i]))?

    Of the classes with k background views, the best gives them to the k lowest posteriors.
    """
    ratios = 0.0
    for view in range(views):
        ratios += posteriors[view] / prior
    shape, weight, used = constant + gain * ratios, 1.0, 0
    for _ in range(views):
        lowest = -1
        for view in range(views):
            if not used >> view & 1 and (lowest < 0 or posteriors[view] < posteriors[lowest]):
                lowest = view
        used |= 1 << lowest
        ratios += (1 - posteriors[lowest]) / (1 - prior) - posteriors[lowest] / prior
        weight *= (1 - prior) / prior
        if weight * (constant + gain * ratios) >= shape:
            return False
    return True


@kernel
def is_shape(rule: Rule, posteriors: Array, views: int, view_prior: float) -> bool:
    """Classify one voxel from the foreground posteriors of the first `views` views."""
    e, view_prior = rule.outlier_rate, max(view_prior, rule.least_view_prior)
    if rule.kind == POSTERIOR:
        # As (6.7), relative to certain views so that the limit does not depend on their number.
        outlier, posterior = e * view_prior, 1.0
        for view in range(views):
            foreground = posteriors[view] ** TUNING.pixels_per_voxel
            foreground /= foreground + (1 - posteriors[view]) ** TUNING.pixels_per_voxel
            posterior *= (outlier + (1 - e) * foreground) / (outlier + 1 - e)
        return posterior > 0.5
    if rule.kind == THRESHOLD:
        return shape_probability(posteriors, views, view_prior, e) > rule.threshold**views
    if rule.kind == OUTLIER_SUM:
        return _wins_sum(posteriors, views, view_prior, e, 1 - e)
    if rule.kind == SUM:
        return _wins_sum(posteriors, views, view_prior, 1.0 - views, 1.0)
    # The other rules factorise, so each view picks its own class.
    e = e if rule.kind == OUTLIER else 0.0
    misses = 0
    for view in range(views):
        misses += e * view_prior + (1 - e) * posteriors[view] <= 0.5
    tolerated = rule.tolerated_misses if rule.kind == SFS else 0
    return misses <= tolerated and views - misses >= rule.min_views


@kernel
def classify(rule: Rule, veto_below: int, sure_from: int, batch: VoteBatch) -> Array:
    """A word for each block, with the candidates that are shape.

    The rule itself is spared for voxels with a view under `veto_below`, and for those with every
    view at `sure_from` or above.
    """
    blocks, values, voting, candidates, priors, shape_prior = batch
    cameras = len(values)
    view_priors = np.empty(cameras + 1)
    for views in range(1, cameras + 1):
        view_priors[views] = shape_prior ** (1 / views)
    posteriors, lowest = np.empty(cameras), np.empty(LANES, np.uint8)
    words = np.empty(len(blocks), np.uint64)
    for n in range(len(blocks)):
        lowest[:] = 255
        for camera in range(cameras):
            word = np.int64(voting[camera, n])
            if word == -1:
                for lane in range(LANES):
                    lowest[lane] = min(lowest[lane], values[camera, n, lane])
            elif word:
                for lane in range(LANES):
                    unseen = np.uint8((word >> lane & 1) - 1)
                    lowest[lane] = min(lowest[lane], np.uint8(values[camera, n, lane] | unseen))
        left: Any = lanes_from(lowest, veto_below) & np.int64(candidates[n])
        shape: Any = 0 if len(priors) or sure_from > 255 else left & lanes_from(lowest, sure_from)
        left &= ~shape
        while left:
            lane, left = first_lane(left), left & left - 1
            views = 0
            for camera in range(cameras):
                posteriors[views] = values[camera, n, lane] / 255
                views += int(np.int64(voting[camera, n]) >> lane & 1)
            own = len(priors) and priors[n, lane] >= 0
            view_prior = priors[n, lane] ** (1 / views) if own else view_priors[views]
            shape |= int(is_shape(rule, posteriors, views, view_prior)) << lane
        words[n] = shape
    return words


@kernel
def root_posteriors(rule: Rule, batch: VoteBatch, roots: Array) -> None:
    """Fill `roots` (blocks, 64) with 255 × the C-th root of the shape probability (6.12)."""
    values, voting = batch.values, batch.voting
    posteriors = np.empty(len(values))
    for n in range(values.shape[1]):
        for lane in range(LANES):
            views: Any = 0
            for camera in range(len(values)):
                posteriors[views] = values[camera, n, lane] / 255
                views += np.int64(voting[camera, n]) >> lane & 1
            prior = prior_of(batch, n, lane)
            roots[n, lane] = 0
            if np.int64(batch.candidates[n]) >> lane & 1:
                shape = shape_probability(
                    posteriors, views, prior ** (1 / views), rule.outlier_rate
                )
                roots[n, lane] = round(255 * shape ** (1 / views))
