"""Adaptive SfIS: recovering shape that a few views miss.

Where the views whose foreground the hull does not explain outweigh those that see background, the
voxel is a seed. The silhouettes that miss a seed are filled in there and classified again, which
also closes the gaps that SfIS leaves between the hull and what it recovers.
"""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_volumetric.classification.classifier import VoxelClassifier
from fg_volumetric.classification.hull import Hull
from fg_volumetric.classification.rules import VoteBatch, prior_of
from fg_volumetric.classification.unexplained import PLACING_VIEWS, Unexplained
from fg_volumetric.geometry.blocks import LANES, NO_VOXELS, Voxels, first_lane
from fg_volumetric.geometry.cells import enlarge
from fg_volumetric.geometry.coverage import in_at_least
from fg_volumetric.geometry.culling import NOTHING, CullingTest, batches, cull
from fg_volumetric.silhouette import FOREGROUND
from fg_volumetric.tuning import TUNING


class Recovery(NamedTuple):
    """Shape beyond the hull."""

    voxels: Voxels = NO_VOXELS
    """Some may be in the hull already."""
    missed: Mapping[int, Image] = {}
    """By camera, for those that miss some of it: 255 on the cells where they do."""


def recover_nothing(classifier: VoxelClassifier, hull: Hull, unexplained: Unexplained) -> Recovery:
    """For the plain hull."""
    return Recovery()


def recover(classifier: VoxelClassifier, hull: Hull, unexplained: Unexplained) -> Recovery:
    """The voxels that are shape once the silhouettes that miss a seed are filled in."""
    seeds, missed_by = _find_seeds(classifier, unexplained)
    if len(seeds) < TUNING.least_seeds:
        return Recovery()
    missing, missed = int(np.bitwise_or.reduce(missed_by)), {}
    images, culling = list(classifier.images), []
    for bit, (view, votes) in enumerate(zip(hull.views, classifier.integrals, strict=True)):
        if not missing >> bit & 1:
            culling.append(CullingTest(view.projector, votes, NOTHING))
            continue
        cells = missed[view.silhouette.camera] = np.zeros(view.projector.cells, np.uint8)
        view.projector.paint(seeds[missed_by >> bit & 1 != 0], cells)
        images[bit] = cv2.max(images[bit], enlarge(cells, view.projector))
        filled = cv2.integral(cells)
        culling.append(CullingTest(view.projector, votes + filled, filled))
    return Recovery(classifier.shape_in(images, culling, min_hits=1), missed)


def _find_seeds(classifier: VoxelClassifier, unexplained: Unexplained) -> tuple[Array, Array]:
    """The codes of seeds, and for each a bit for every view that misses it."""
    max_misses = int(TUNING.most_missing_share * len(classifier.silhouettes))
    candidates = cull(unexplained.tests, PLACING_VIEWS, max_misses, unexplained.blocks)
    seeds = [(np.empty(0, np.int32), np.empty(0, np.int64))]
    for batch in filter(len, batches(candidates)):
        blocks, pointing = unexplained.pointing(batch, classifier.in_reach, PLACING_VIEWS)
        if len(blocks):
            # Foreground where a camera cannot see may be its cover, and must not overrule others.
            pointing &= [each.projector.detecting[blocks] for each in classifier.silhouettes]
            votes = classifier.batch(blocks, classifier.votes(blocks, classifier.images)[0])
            seeds.append(_sum_likelihood_ratios(votes, pointing, np.array(classifier.errors)))
    codes, missed_by = map(np.concatenate, zip(*seeds, strict=True))
    return codes, missed_by


@kernel
def _sum_likelihood_ratios(batch: VoteBatch, pointing: Array, errors: Array) -> tuple[Array, Array]:
    """The codes and missing views of the voxels with posterior odds above 1.

    `pointing` (views, blocks) has a bit for each voxel on an unexplained cell, and `errors` are the
    views' `VoteErrors`. Explained foreground is as likely with the voxel as without, so it does not
    count.
    """
    blocks, values, voting, candidates, _, _ = batch
    ratios = np.empty((len(errors), 2))
    for camera in range(len(errors)):
        miss, alarm = errors[camera, 0], errors[camera, 1]
        ratios[camera, 0], ratios[camera, 1] = (1 - miss) / alarm, miss / (1 - alarm)
    codes, missing = (
        np.empty(len(blocks) * LANES, np.int32),
        np.empty(len(blocks) * LANES, np.int64),
    )
    count, placed = 0, in_at_least(pointing, PLACING_VIEWS)
    for n in range(len(blocks)):
        left = np.int64(placed[n] & candidates[n])
        while left:
            lane, left = first_lane(left), left & left - 1
            prior = prior_of(batch, n, lane)
            odds, views, misses, supporters, missed_by = prior / (1 - prior), 0, 0, 0, 0
            for camera in range(len(values)):
                if not np.int64(voting[camera, n]) >> lane & 1:
                    continue
                views += 1
                if values[camera, n, lane] < FOREGROUND:
                    odds, misses = odds * ratios[camera, 1], misses + 1
                    missed_by |= 1 << camera
                elif np.int64(pointing[camera, n]) >> lane & 1:
                    odds, supporters = odds * ratios[camera, 0], supporters + 1
            codes[count], missing[count] = blocks[n] << 6 | lane, missed_by
            few_miss = 0 < misses <= TUNING.most_missing_share * views
            count += odds > 1 and supporters >= PLACING_VIEWS and few_miss
    return codes[:count].copy(), missing[:count].copy()
