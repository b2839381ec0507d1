"""Classifying the voxels of one instant by a rule of chapter 6, block by block."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_core.settings import FusionSettings
from fg_volumetric.classification import rules
from fg_volumetric.classification.prior import Prior
from fg_volumetric.classification.projection_tests import ProjectionTest, VoteErrors
from fg_volumetric.classification.rules import VoteBatch
from fg_volumetric.geometry.blocks import LANES, NO_VOXELS, Blocks, Voxels, joined, lanes_from
from fg_volumetric.geometry.coverage import in_at_least
from fg_volumetric.geometry.culling import batches, cull
from fg_volumetric.geometry.views import (
    Views,
    integrals_of,
    sample_views,
    stacked,
    unstacked,
    words_at,
)
from fg_volumetric.silhouette import FOREGROUND, Silhouette


class VoxelClassifier:
    """The rule, applied to the silhouettes of the cameras that vote."""

    def __init__(
        self,
        layout: Blocks,
        settings: FusionSettings,
        prior: Prior,
        in_reach: Array,
        views: Views,
        silhouettes: Sequence[Silhouette],
        errors: Sequence[VoteErrors],
    ) -> None:
        """`in_reach` has a bit for each voxel to classify, and `errors` are each camera's."""
        self.layout, self.settings, self._prior = layout, settings, prior
        self.in_reach, self.views, self.silhouettes = in_reach, views, silhouettes
        self.errors, self.rule = errors, rules.Rule.of(settings)
        self.shape_prior = settings.shape_prior or prior.overall
        self._highest_prior = max(self.shape_prior, prior.highest)
        self._least_vote = rules.least_vote(self.rule, len(silhouettes), self._highest_prior)
        self.pixels = stacked([each.probability for each in silhouettes])
        self.integrals = integrals_of(views, self.pixels, True, self._least_vote)
        """Of each view's cells that can vote for shape. Shadows are too faint, so cost no work."""

    @cached_property
    def tests(self) -> list[ProjectionTest]:
        """Each view's projection test."""
        cameras = len(self.errors)
        return [ProjectionTest(self.settings, e, cameras, self.shape_prior) for e in self.errors]

    def hull(self) -> Voxels:
        """The voxels that are shape."""
        return self.shape_in(self.pixels, self.integrals, self.integrals)

    def shape_in(
        self, pixels: Array, allowed: Array, wanted: Array, min_hits: int | None = None
    ) -> Voxels:
        """The voxels that a stack of probability images makes shape, in the blocks that `cull`
        keeps with `min_hits`: by default, as many as the rule needs."""
        most = rules.most_misses(self.rule, len(pixels), self._highest_prior)
        limits = [(views, misses) for views, misses in enumerate(most.tolist()) if misses >= 0]
        if not limits:
            return NO_VOXELS
        most_misses = max(misses for _, misses in limits)
        min_hits = min_hits or min(views - misses for views, misses in limits)
        veto_below = 0 if most_misses else self._least_vote
        sure_from = rules.sure_vote(self.rule, len(pixels), self.shape_prior)

        found = []
        for blocks in batches(
            cull(self.layout, self.views, allowed, wanted, min_hits, most_misses)
        ):
            batch = self.batch(blocks, self.votes(blocks, pixels, veto_below)[0])
            found.append(Voxels(blocks, rules.classify(self.rule, veto_below, sure_from, batch)))
        return joined(found)

    def votes(
        self, blocks: Array, pixels: Array, veto_below: int = 0
    ) -> tuple[Array, list[Array | None]]:
        """(views, blocks, 64) projection tests on a stack of images, and each test's number of
        pixels where that varies. The single-pixel test passes the probability on."""
        if self.settings.projection_test == "single":
            return sample_views(self.views, blocks, pixels, veto_below), [None] * len(pixels)
        values = np.zeros((len(pixels), len(blocks), LANES), np.uint8)
        images = unstacked(pixels, [each.probability.shape for each in self.silhouettes])
        views = zip(self.tests, self.silhouettes, images, values, strict=True)
        return values, [
            test.apply(s.projector, blocks, image, out) for test, s, image, out in views
        ]

    def batch(self, blocks: Array, values: Array) -> VoteBatch:
        """Some blocks with their `votes`, as the rules' kernels take them.

        Where a camera could not tell an object from its background, seeing background has a
        likelihood ratio of 1, so it is no vote. Foreground there still is one.
        """
        views, projectors = self.views, [each.projector for each in self.silhouettes]
        voting, candidates = words_at(views.detecting, views.rows, blocks), self.in_reach[blocks]
        for view, projector in enumerate(projectors):
            if projector.undetectable is not None:
                _add_foreground(values[view], blocks, projector.visible, voting[view])
        if any(projector.blind is not None for projector in projectors):
            candidates &= in_at_least(voting, self.rule.min_views)
        return VoteBatch(
            blocks, values, voting, candidates, self._prior.at(blocks), self.shape_prior
        )


@kernel
def _add_foreground(values: Array, blocks: Array, visible: Array, voting: Array) -> None:
    for n, block in enumerate(blocks):
        if voting[n] != visible[block]:
            voting[n] |= np.uint64(lanes_from(values[n], FOREGROUND)) & visible[block]
