"""Adaptive SfIS: recovering shape that a few views miss.

Where the views whose foreground the hull does not explain outweigh those that see background, the
voxel is a seed. The silhouettes that miss a seed are filled in there and classified again, which
also closes the gaps that SfIS leaves between the hull and what it recovers.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_volumetric.classification.classifier import VoxelClassifier
from fg_volumetric.classification.hull import Hull
from fg_volumetric.classification.rules import VoteBatch, prior_of
from fg_volumetric.classification.unexplained import unexplained_foreground
from fg_volumetric.geometry.blocks import LANES
from fg_volumetric.geometry.cells import enlarge
from fg_volumetric.geometry.culling import NOTHING, CullingTest, batches, cull
from fg_volumetric.silhouette import FOREGROUND
from fg_volumetric.tuning import TUNING

_UPRIGHT = np.ones((TUNING.bridged_cells, 1), np.uint8)


class Recovery(NamedTuple):
    """Shape beyond the hull."""

    codes: Array
    """Its voxels, some of which may be in the hull already."""
    missed: Mapping[int, Image]
    """By camera, for those that miss some of it: 255 on the cells where they do."""


def recover_nothing(classifier: VoxelClassifier, hull: Hull) -> Recovery:
    """For the plain hull."""
    return Recovery(np.empty(0, np.int32), {})


def recover(classifier: VoxelClassifier, hull: Hull) -> Recovery:
    """The voxels that are shape once the silhouettes that miss a seed are filled in."""
    missed = _missed_cells(classifier, hull)
    if not missed:
        return recover_nothing(classifier, hull)
    images, culling = list(classifier.images), []
    for bit, (view, votes) in enumerate(zip(hull.views, classifier.integrals, strict=True)):
        if bit not in missed:
            culling.append(CullingTest(view.projector, votes, NOTHING))
            continue
        missed[bit] = _bridged(missed[bit], view.covered)
        images[bit] = cv2.max(images[bit], enlarge(missed[bit], view.projector))
        filled = cv2.integral(missed[bit])
        culling.append(CullingTest(view.projector, votes + filled, filled))
    by_camera = {hull.views[bit].silhouette.camera: cells for bit, cells in missed.items()}
    return Recovery(classifier.shape_in(images, culling, min_hits=1), by_camera)


def _missed_cells(classifier: VoxelClassifier, hull: Hull) -> dict[int, Image]:
    """For each view that misses a seed, by its place among the voters, the cells where it does."""
    explained = [view.explained() for view in hull.views]
    for view, cells in zip(hull.views, explained, strict=True):
        # Foreground where a camera cannot see may be its cover, and must not overrule the others.
        if view.projector.undetectable is not None:
            cells[view.projector.undetectable != 0] = 255
    missed: dict[int, Image] = {}
    # Seeds with one miss go first, so that foreground which they explain supports no other.
    for max_misses in sorted({1, max(1, int(TUNING.most_missing_share * len(explained)))}):
        unexplained = unexplained_foreground(classifier.silhouettes, explained)
        if len(unexplained) < TUNING.least_inconsistent_views:
            break
        seeds, missed_by = _find_seeds(classifier, unexplained, max_misses)
        if len(seeds) < TUNING.least_seeds:
            continue
        missing = int(np.bitwise_or.reduce(missed_by))
        for bit, view in enumerate(hull.views):
            view.projector.paint(seeds, explained[bit])
            if missing >> bit & 1:
                cells = missed.setdefault(bit, np.zeros_like(view.covered))
                view.projector.paint(seeds[missed_by >> bit & 1 != 0], cells)
    return missed


def _bridged(missed: Image, covered: Image) -> Image:
    """`missed` with the gap up or down to the hull, beside which no foreground is unexplained."""
    closed = cv2.morphologyEx(cv2.max(missed, covered), cv2.MORPH_CLOSE, _UPRIGHT)
    return cv2.max(missed, cv2.subtract(cv2.min(closed, cv2.dilate(missed, _UPRIGHT)), covered))


def _find_seeds(
    classifier: VoxelClassifier, unexplained: Mapping[int, Image], max_misses: int
) -> tuple[Array, Array]:
    """The codes of seeds, and for each a bit for every view that misses it."""
    projectors = [each.projector for each in classifier.silhouettes]
    culling = [
        CullingTest(
            projector, votes, cv2.integral(unexplained[bit]) if bit in unexplained else NOTHING
        )
        for bit, (projector, votes) in enumerate(zip(projectors, classifier.integrals, strict=True))
    ]
    weights = np.log(
        [((1 - miss) / alarm, miss / (1 - alarm)) for miss, alarm in classifier.errors]
    )
    candidates = cull(classifier.layout, culling, TUNING.least_inconsistent_views, max_misses)
    seeds = [np.empty((2, 0), np.int64)]
    for blocks in filter(len, batches(candidates)):
        values, _ = classifier.votes(blocks, classifier.images)
        on_unexplained = np.zeros_like(values)
        for bit, cells in unexplained.items():
            projectors[bit].sample(blocks, cells, on_unexplained[bit])
        found = np.empty((2, len(blocks) * LANES), np.int64)
        batch = classifier.batch(blocks, values)
        count = _sum_likelihood_ratios(batch, on_unexplained, weights, max_misses, found)
        seeds.append(found[:, :count].copy())
    codes, missed_by = np.concatenate(seeds, axis=1)
    return codes.astype(np.int32), missed_by


@kernel
def _sum_likelihood_ratios(
    batch: VoteBatch, unexplained: Array, weights: Array, max_misses: int, found: Array
) -> int:
    """List in `found` the codes and missing views of the voxels with posterior odds above 1.

    Explained foreground is as likely with the voxel as without, so it does not count.
    """
    blocks, values, voting, candidates, _, _ = batch
    inconsistent = np.empty(LANES, np.uint8)
    count = 0
    for n in range(len(blocks)):
        inconsistent[:] = 0
        for camera in range(len(values)):
            for lane in range(LANES):
                inconsistent[lane] += (
                    min(values[camera, n, lane], unexplained[camera, n, lane]) >> 7
                )
        for lane in range(LANES):
            if (
                inconsistent[lane] < TUNING.least_inconsistent_views
                or not np.int64(candidates[n]) >> lane & 1
            ):
                continue
            odds, views, misses, supporters, missed_by = 0.0, 0, 0, 0, 0
            for camera in range(len(values)):
                if not np.int64(voting[camera, n]) >> lane & 1:
                    continue
                views += 1
                if values[camera, n, lane] < FOREGROUND:
                    sure = 1.0 if values[camera, n, lane] == 0 else TUNING.faint_miss_weight
                    odds, misses = odds + sure * weights[camera, 1], misses + 1
                    missed_by |= 1 << camera
                elif unexplained[camera, n, lane] >= FOREGROUND:
                    odds, supporters = odds + weights[camera, 0], supporters + 1
            if supporters < TUNING.least_inconsistent_views or not 0 < misses <= min(
                max_misses, TUNING.most_missing_share * views
            ):
                continue
            prior = prior_of(batch, n, lane)
            found[0, count], found[1, count] = blocks[n] << 6 | lane, missed_by
            count += odds > math.log((1 - prior) / prior)
    return count
