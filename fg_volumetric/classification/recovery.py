"""Adaptive SfIS: recovering shape that a few views miss.

Where the views whose foreground the hull does not explain outweigh those that see background, the
voxel is a seed. The silhouettes that miss a seed are filled in there and classified again, which
also closes the gaps that SfIS leaves between the hull and what it recovers.
"""

from itertools import compress
from typing import NamedTuple

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.classification.classifier import VoxelClassifier
from fg_volumetric.classification.hull import Hull
from fg_volumetric.classification.rules import VoteBatch, prior_of
from fg_volumetric.classification.unexplained import PLACING_VIEWS, Unexplained
from fg_volumetric.geometry.blocks import NO_VOXELS, Voxels, count_bits, first_lane
from fg_volumetric.geometry.cells import fill_cells
from fg_volumetric.geometry.coverage import in_at_least
from fg_volumetric.geometry.culling import batches, cull
from fg_volumetric.geometry.views import (
    HEIGHT,
    ROWS,
    SHIFT,
    Views,
    image_of,
    integrals_of,
    paint_views,
    unstacked,
    words_at,
)
from fg_volumetric.silhouette import FOREGROUND
from fg_volumetric.tuning import TUNING

_AROUND = np.ones((3, 3), np.uint8)


class Recovery(NamedTuple):
    """Shape beyond the hull."""

    voxels: Voxels = NO_VOXELS
    """Some may be in the hull already."""
    missed: Array | None = None
    """A stack with 255 on the cells where a view misses some of it."""
    missed_seeds: Array | int = 0
    """How many seeds each view misses."""


def recover_nothing(classifier: VoxelClassifier, hull: Hull, unexplained: Unexplained) -> Recovery:
    """For the plain hull."""
    return Recovery()


def recover(classifier: VoxelClassifier, hull: Hull, unexplained: Unexplained) -> Recovery:
    """The voxels that are shape once the silhouettes that miss a seed are filled in."""
    blocks, missed_by = _find_seeds(classifier, unexplained)
    if not len(blocks) or count_bits(in_at_least(missed_by, 1)) < TUNING.least_seeds:
        return Recovery()
    views, missed = classifier.views, np.zeros(hull.means.shape, np.uint8)
    paint_views(views, blocks, missed_by, missed)
    seeds = [count_bits(words) for words in missed_by]
    shapes = [view.covered.shape for view in hull.views]
    for cells in compress(unstacked(missed[: len(shapes)], shapes), seeds):
        # Unexplained foreground stops a cell short of the hull.
        cv2.dilate(cells, _AROUND, dst=cells)
    filled = integrals_of(views, missed, False, 1)
    pixels = _filled(views, classifier.pixels, missed)
    voxels = classifier.shape_in(pixels, classifier.integrals + filled, filled, min_hits=1)
    return Recovery(voxels, missed, np.array(seeds))


def _find_seeds(classifier: VoxelClassifier, unexplained: Unexplained) -> tuple[Array, Array]:
    """Some blocks, and (views, blocks) the words of the seeds that each view misses."""
    views, errors = classifier.views, np.array(classifier.errors)
    candidates = unexplained.blocks
    if len(candidates):
        limits = PLACING_VIEWS, int(TUNING.most_missing_share * len(errors))
        tests = classifier.integrals, unexplained.integrals
        candidates = cull(classifier.layout, views, *tests, *limits, among=candidates)
    seeds = [(candidates[:0], np.empty((len(errors), 0), np.uint64))]
    for batch in filter(len, batches(candidates)):
        blocks, pointing = unexplained.pointing(batch, classifier.in_reach, PLACING_VIEWS)
        if len(blocks):
            # Foreground where a camera cannot see may be its cover, and must not overrule others.
            pointing &= words_at(views.detecting, views.rows, blocks)
            votes = classifier.batch(blocks, classifier.votes(blocks, classifier.pixels)[0])
            seeds.append((blocks, _weigh_views(votes, pointing, errors)))
    blocks, missed_by = (np.concatenate(each, axis=-1) for each in zip(*seeds, strict=True))
    return blocks, missed_by


@kernel
def _filled(views: Views, pixels: Array, missed: Array) -> Array:
    pixels = pixels.copy()
    for view, row in enumerate(views.rows):
        cells, image = (
            image_of(views, view, missed, ROWS, 0),
            image_of(views, view, pixels, HEIGHT, 0),
        )
        fill_cells(cells, views.sizes[row, SHIFT], image)
    return pixels


@kernel
def _weigh_views(batch: VoteBatch, pointing: Array, errors: Array) -> Array:
    """(views, blocks) the words of the voxels with posterior odds above 1 that each view misses.

    `pointing` (views, blocks) has a bit for each voxel on an unexplained cell, and `errors` are the
    views' `VoteErrors`. Explained foreground is as likely with the voxel as without, so it does not
    count.
    """
    blocks, values, voting, candidates, _, _ = batch
    ratios = np.empty((len(errors), 2))
    for camera in range(len(errors)):
        miss, alarm = errors[camera, 0], errors[camera, 1]
        ratios[camera, 0], ratios[camera, 1] = (1 - miss) / alarm, miss / (1 - alarm)
    missing, placed = np.zeros_like(pointing), in_at_least(pointing, PLACING_VIEWS)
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
            few_miss = misses <= TUNING.most_missing_share * views
            if odds > 1 and supporters >= PLACING_VIEWS and few_miss:
                for camera in range(len(values)):
                    missing[camera, n] |= np.uint64((missed_by >> camera & 1) << lane)
    return missing
