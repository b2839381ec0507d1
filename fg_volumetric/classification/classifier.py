"""Classifying the voxels of one instant by a rule of chapter 6, block by block."""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.settings import FusionSettings
from fg_volumetric.classification import rules
from fg_volumetric.classification.prior import Prior
from fg_volumetric.classification.projection_tests import ProjectionTest, VoteErrors
from fg_volumetric.classification.rules import VoteBatch
from fg_volumetric.geometry.blocks import LANES, NO_VOXELS, Blocks, Voxels, joined
from fg_volumetric.geometry.coverage import in_at_least
from fg_volumetric.geometry.culling import CullingTest, batches, cull
from fg_volumetric.silhouette import FOREGROUND, Silhouette


class VoxelClassifier:
    """The rule, applied to the silhouettes of the cameras that vote."""

    def __init__(
        self,
        layout: Blocks,
        settings: FusionSettings,
        prior: Prior,
        in_reach: Array,
        silhouettes: Sequence[Silhouette],
        errors: Sequence[VoteErrors],
    ) -> None:
        """`in_reach` has a bit for each voxel to classify, and `errors` are each camera's."""
        self.layout, self.settings, self._prior = layout, settings, prior
        self.in_reach, self.silhouettes, self.errors = in_reach, silhouettes, errors
        self.rule = rules.Rule.of(settings)
        self.shape_prior = settings.shape_prior or prior.overall
        self._highest_prior = max(self.shape_prior, prior.highest)
        cameras = len(silhouettes)
        self._least_vote = rules.least_vote(self.rule, cameras, self._highest_prior)
        self.images = [each.probability for each in silhouettes]
        self.integrals = [each.integral_from(self._least_vote) for each in silhouettes]
        """Of each view's cells that can vote for shape. Shadows are too faint, so cost no work."""
        self.tests = [ProjectionTest(settings, e, cameras, self.shape_prior) for e in errors]

    def hull(self) -> Voxels:
        """The voxels that are shape."""
        pairs = zip(self.silhouettes, self.integrals, strict=True)
        return self.shape_in(self.images, [CullingTest(s.projector, i, i) for s, i in pairs])

    def shape_in(
        self, images: Sequence[Image], culling: Sequence[CullingTest], min_hits: int | None = None
    ) -> Voxels:
        """The voxels that these probability images make shape, in the blocks that
        pass `culling` with `min_hits`: by default, as many as the rule needs."""
        most = rules.most_misses(self.rule, len(images), self._highest_prior)
        limits = [(views, misses) for views, misses in enumerate(most.tolist()) if misses >= 0]
        if not limits:
            return NO_VOXELS
        most_misses = max(misses for _, misses in limits)
        min_hits = min_hits or min(views - misses for views, misses in limits)
        veto_below = 0 if most_misses else self._least_vote
        sure_from = rules.sure_vote(self.rule, len(images), self.shape_prior)

        found = []
        for blocks in batches(cull(culling, min_hits, most_misses)):
            batch = self.batch(blocks, self.votes(blocks, images, veto_below)[0])
            found.append(Voxels(blocks, rules.classify(self.rule, veto_below, sure_from, batch)))
        return joined(found)

    def votes(
        self, blocks: Array, images: Sequence[Image], veto_below: int = 0
    ) -> tuple[Array, list[Array | None]]:
        """(views, blocks, 64) projection tests on one image for each view, and each test's number
        of pixels. Later views skip a block once each of its voxels has a vote `veto_below`."""
        values = np.zeros((len(images), len(blocks), LANES), np.uint8)
        vetoes = veto_below, np.zeros(len(blocks) if veto_below else 0, np.int64)
        views = zip(self.tests, self.silhouettes, images, values, strict=True)
        return values, [
            test.apply(silhouette.projector, blocks, image, out, vetoes)
            for test, silhouette, image, out in views
        ]

    def batch(self, blocks: Array, values: Array) -> VoteBatch:
        """Some blocks with their `votes`, as the rules' kernels take them.

        Where a camera could not tell an object from its background, seeing background has a
        likelihood ratio of 1, so it is no vote. Foreground there still is one.
        """
        projectors = [each.projector for each in self.silhouettes]
        voting = np.array([projector.detecting[blocks] for projector in projectors])
        candidates = self.in_reach[blocks]
        for view, projector in enumerate(projectors):
            if projector.undetectable is not None:
                foreground = np.packbits(values[view] >= FOREGROUND, bitorder="little")
                voting[view] |= foreground.view(np.uint64) & projector.visible[blocks]
        if any(projector.blind is not None for projector in projectors):
            candidates &= in_at_least(voting, self.rule.min_views)
        return VoteBatch(
            blocks, values, voting, candidates, self._prior.at(blocks), self.shape_prior
        )
