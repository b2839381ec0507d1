"""The thresholds of Shape from Inconsistent Silhouette (§7.3, §7.4), and the unbiased hull.

Of the C views of a voxel outside the hull, O see foreground that the hull explains, J see
foreground that it does not, and the rest see background. The voxel is shape if J ≥ T*(O).
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.classification.classifier import VoxelClassifier
from fg_volumetric.classification.hull import Hull
from fg_volumetric.classification.recovery import Recovery
from fg_volumetric.classification.rules import VoteBatch, prior_of
from fg_volumetric.classification.unexplained import Unexplained
from fg_volumetric.geometry.blocks import LANES, Voxels
from fg_volumetric.geometry.culling import batches, cull
from fg_volumetric.geometry.views import integrals_of
from fg_volumetric.silhouette import FOREGROUND


def unbiased_hull(classifier: VoxelClassifier, hull: Hull, unexplained: Unexplained) -> Recovery:
    """The voxels that SfIS adds to the hull. For this method a cell is one pixel."""
    views, explained, votes = classifier.views, hull.covered | hull.patches, classifier.integrals
    # With several pixels to a test, a view can be inconsistent on any block with foreground.
    single = classifier.settings.projection_test == "single"
    wanted = integrals_of(views, hull.means & ~explained, False, 1) if single else votes

    found = []
    for blocks in batches(cull(classifier.layout, views, votes, wanted, 1, len(hull.views))):
        values, pixels = classifier.votes(blocks, classifier.pixels)
        rates, codes = np.empty((*values.shape, 2)), np.empty(len(blocks) * LANES, np.int32)
        for test, counts, out in zip(classifier.tests, pixels, rates, strict=True):
            test.rates(counts, out)
        on_hull, _ = classifier.votes(blocks, explained[: len(hull.views)])
        found.append(
            codes[: _classify(classifier.batch(blocks, values), on_hull, rates, codes)].copy()
        )
    return Recovery(Voxels.of(np.concatenate(found)))


@kernel
def count_distribution(rates: Array, views: int, mass: Array) -> None:
    """P(exactly i of the views err), for unequal rates, without listing subsets."""
    mass[0] = 1.0
    for view in range(views):
        mass[view + 1] = 0.0
        for i in range(view + 1, 0, -1):
            mass[i] = mass[i] * (1 - rates[view]) + mass[i - 1] * rates[view]
        mass[0] *= 1 - rates[view]


@kernel
def voxel_error(
    misses: Array, false_alarms: Array, unoccluded: int, prior: float, threshold: int
) -> float:
    """(7.19) and (7.21), from the two count distributions. `unoccluded` is C − O."""
    error = 0.0
    for i in range(1, unoccluded):
        if i > unoccluded - threshold:
            error += prior * misses[i]
        if i >= threshold:
            error += (1 - prior) * false_alarms[i]
    return error


@kernel
def exhaustive_threshold(misses: Array, false_alarms: Array, unoccluded: int, prior: float) -> int:
    """Algorithm 5, with T = C − O ("never") among the choices."""
    best, least = 1, np.inf
    for threshold in range(1, unoccluded + 1):
        error = voxel_error(misses, false_alarms, unoccluded, prior, threshold)
        if error <= least:
            best, least = threshold, error
    return best


@kernel
def bisected_threshold(misses: Array, false_alarms: Array, unoccluded: int, prior: float) -> int:
    """Algorithm 7, for errors that are convex in T (7.33). It ends on the better of two ends."""
    left, right = 1, unoccluded
    while left <= right:
        middle = (left + right) // 2
        slope = 0.0  # (7.35)
        for step in range(max(middle - 1, 1), min(middle + 1, unoccluded)):
            slope += prior * misses[unoccluded - step] - (1 - prior) * false_alarms[step]
        if slope > 0:
            right = middle - 1
        else:
            left = middle + 1
    left, right = min(left, unoccluded), max(right, 1)
    at_left = voxel_error(misses, false_alarms, unoccluded, prior, left)
    return left if at_left <= voxel_error(misses, false_alarms, unoccluded, prior, right) else right


@kernel
def _classify(batch: VoteBatch, explained: Array, rates: Array, codes: Array) -> int:
    """Algorithms 4 and 6. `explained` (views, blocks, 64) holds the tests on the hull's projection,
    and `rates` (..., 2) the tests' miss and false-alarm rates."""
    blocks, values, voting, candidates, _, _ = batch
    cameras = len(values)
    miss, false_alarm = np.empty(cameras), np.empty(cameras)
    misses, false_alarms = np.empty(cameras + 1), np.empty(cameras + 1)
    count = 0
    for n in range(len(blocks)):
        for lane in range(LANES):
            views = occluded = inconsistent = 0
            equal = True
            for camera in range(cameras):
                if np.int64(voting[camera, n]) >> lane & 1:
                    miss[views] = rates[camera, n, lane, 0]
                    false_alarm[views] = rates[camera, n, lane, 1]
                    equal &= miss[views] == miss[0] and false_alarm[views] == false_alarm[0]
                    views += 1
                    if values[camera, n, lane] >= FOREGROUND:
                        occluded += explained[camera, n, lane] >= FOREGROUND
                        inconsistent += explained[camera, n, lane] < FOREGROUND
            if not inconsistent or not np.int64(candidates[n]) >> lane & 1:
                continue
            prior = prior_of(batch, n, lane)
            count_distribution(miss, views, misses)
            count_distribution(false_alarm, views, false_alarms)
            if equal and views < 1 / max(miss[0], false_alarm[0]) - 1:
                threshold = bisected_threshold(misses, false_alarms, views - occluded, prior)
            else:
                threshold = exhaustive_threshold(misses, false_alarms, views - occluded, prior)
            codes[count] = blocks[n] << 6 | lane
            count += inconsistent >= threshold
    return count
