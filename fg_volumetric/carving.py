"""From silhouettes to voxels: the hull, and the thesis's ways to go past it."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.settings import FusionSettings
from fg_volumetric import rules, sfis
from fg_volumetric.blocks import LANES, Blocks
from fg_volumetric.culling import Lookout, batches, cull
from fg_volumetric.prior import Prior
from fg_volumetric.projection_tests import ProjectionTest, Rates
from fg_volumetric.view import View


class Carver:
    """The voting views of one instant."""

    def __init__(
        self,
        layout: Blocks,
        settings: FusionSettings,
        prior: Prior,
        known: Array,
        views: Sequence[View],
        rates: Sequence[Rates],
    ) -> None:
        self.layout, self.settings, self.prior = layout, settings, prior
        self._known, self.views, self.rates = known, views, rates
        self.rule = rules.Rule.of(settings)
        self.shape_prior = settings.shape_prior or prior.overall
        self._highest_prior = max(self.shape_prior, prior.highest)
        self._least_vote = rules.least_vote(self.rule, len(views), self._highest_prior)
        for view in views:
            view.count_votes_from(self._least_vote)
        self._tests = [ProjectionTest(settings, r, len(views), self.shape_prior) for r in rates]

    def hull(self, lookouts: Sequence[Lookout] | None = None) -> Array:
        """The codes of the voxels that are shape; with `lookouts`, only where one has a hit."""
        most = rules.most_misses(self.rule, len(self.views), self._highest_prior)
        limits = [(views, misses) for views, misses in enumerate(most.tolist()) if misses >= 0]
        if not limits:
            return np.empty(0, np.int32)
        most_misses = max(misses for _, misses in limits)
        min_hits = 1 if lookouts else min(views - misses for views, misses in limits)
        lookouts = lookouts or [Lookout(v.sight, v.integral, v.integral) for v in self.views]
        images, one_vetoes = [view.probability for view in self.views], most_misses == 0
        all_suffice = len(limits) == len(self.views) - self.rule.min_views + 1

        def classify(blocks: Array, *rest: Any) -> int:
            values, _ = self.test(blocks, images, one_vetoes=one_vetoes)
            veto_below = self._least_vote if one_vetoes else 0
            return rules.classify(self.rule, veto_below, all_suffice, values, *rest)

        return self._collect(cull(self.layout, lookouts, min_hits, most_misses), classify)

    def unbiased_hull(self) -> Array:
        """The codes of the voxels that SfIS adds to the hull that is drawn in the views."""
        projections = [view.covered | view.flat for view in self.views]
        # With several pixels to a test, a view can be inconsistent on any block with foreground.
        single = self.settings.projection_test == "single"
        lookouts = [
            Lookout(v.sight, v.integral, cv2.integral(v.mean & ~drawn) if single else v.integral)
            for v, drawn in zip(self.views, projections, strict=True)
        ]

        def classify(blocks: Array, *rest: Any) -> int:
            values, pixels = self.test(blocks, [view.probability for view in self.views])
            rates = np.empty((*values.shape, 2))
            for test, counts, out in zip(self._tests, pixels, rates, strict=True):
                test.rates(counts, out)
            return sfis.unbiased_hull(values, self.test(blocks, projections)[0], rates, *rest)

        return self._collect(cull(self.layout, lookouts, 1, len(self.views)), classify)

    def _collect(self, candidates: Array, classify: Callable[..., int]) -> Array:
        """The codes that `classify` writes. After a batch of blocks, it gets the last arguments of
        the kernels."""
        found = []
        for blocks in batches(candidates):
            codes = np.empty(len(blocks) * LANES, np.int32)
            rest = self.visible(blocks), blocks, *self.priors_at(blocks), self.shape_prior, codes
            found.append(codes[: classify(blocks, *rest)].copy())
        return np.concatenate(found)

    def test(
        self, blocks: Array, images: Sequence[Image], *, one_vetoes: bool = False
    ) -> tuple[Array, list[Array | None]]:
        """(views, blocks, 64) votes on one image for each view, and the pixels behind each vote."""
        values = np.zeros((len(self.views), len(blocks), LANES), np.uint8)
        vetoed = np.zeros(len(blocks) * one_vetoes, bool)
        return values, [
            test.apply(view.sight, blocks, image, out, vetoed)
            for test, view, image, out in zip(self._tests, self.views, images, values, strict=True)
        ]

    def priors_at(self, blocks: Array) -> tuple[Array, Array]:
        """For each block, a bit for every known voxel; and the priors, as `Prior.at` gives them."""
        return self._known[blocks], self.prior.at(blocks)

    def visible(self, blocks: Array) -> Array:
        """(views, blocks) which voxels each view sees."""
        return np.array([view.sight.visible[blocks] for view in self.views])
