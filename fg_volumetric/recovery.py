"""Adaptive SfIS: winning back shape that a few views miss.

Foreground that the hull does not explain is a witness. Where witnesses outweigh the views that see
background, the voxel is a seed. The views that miss a seed are excused there, and the hull is
carved again, which also closes the gaps that SfIS leaves between the hull and what it recovers.
"""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_volumetric.blocks import LANES
from fg_volumetric.carving import Carver
from fg_volumetric.culling import NOTHING, Lookout, batches, cull
from fg_volumetric.view import FOREGROUND, enlarge

MIN_WITNESSES = 2
MIN_SEEDS = 8
MISSING_SHARE = 0.4
"""At most this share of the views of a seed see background."""
_UPRIGHT = np.ones((11, 1), np.uint8)


def recover(carver: Carver) -> Array:
    """Codes of voxels that are shape once silhouettes are repaired; some may be known already.

    Excused views get a repaired probability image.
    """
    views = carver.views
    explained = [view.covered | view.flat for view in views]
    excused = 0
    # Seeds with one miss go first. Foreground that they explain is no witness for wilder ones.
    for max_misses in sorted({1, max(1, int(MISSING_SHARE * len(views)))}):
        witnesses = {
            bit: cells
            for bit, view in enumerate(views)
            if _find_witnesses(view.mean, explained[bit], cells := np.zeros_like(view.mean))
        }
        if len(witnesses) < MIN_WITNESSES:
            break
        seeds, missed_by = _find_seeds(carver, witnesses, max_misses)
        if len(seeds) < MIN_SEEDS:
            continue
        excused |= int(np.bitwise_or.reduce(missed_by))
        for bit, view in enumerate(views):
            view.sight.paint(seeds, explained[bit])
            if excused >> bit & 1:
                view.sight.paint(seeds[missed_by >> bit & 1 != 0], view.excused)
    if not excused:
        return np.empty(0, np.int32)
    lookouts = []
    for bit, view in enumerate(views):
        if not excused >> bit & 1:
            lookouts.append(Lookout(view.sight, view.integral, NOTHING))
            continue
        # Next to the hull there are no witnesses, which leaves a gap above or below the seeds.
        bridged = cv2.morphologyEx(view.excused | view.covered, cv2.MORPH_CLOSE, _UPRIGHT)
        gap = cv2.subtract(cv2.min(bridged, cv2.dilate(view.excused, _UPRIGHT)), view.covered)
        view.excused = cv2.max(view.excused, gap)
        view.probability = cv2.max(view.probability, enlarge(view.excused, view.sight))
        integral = cv2.integral(view.excused)
        lookouts.append(Lookout(view.sight, view.integral + integral, integral))
    return carver.hull(lookouts)


def _find_seeds(
    carver: Carver, witnesses: Mapping[int, Image], max_misses: int
) -> tuple[Array, Array]:
    """The codes of seeds, and for each a bit for every view that misses it."""
    views = carver.views
    lookouts = [
        Lookout(
            view.sight, view.integral, cv2.integral(witnesses[bit]) if bit in witnesses else NOTHING
        )
        for bit, view in enumerate(views)
    ]
    weights = np.log([((1 - miss) / alarm, miss / (1 - alarm)) for miss, alarm in carver.rates])
    seeds = [np.empty((2, 0), np.int64)]
    for blocks in filter(len, batches(cull(carver.layout, lookouts, MIN_WITNESSES, max_misses))):
        values, _ = carver.test(blocks, [view.probability for view in views])
        unexplained = np.zeros_like(values)
        for bit, cells in witnesses.items():
            views[bit].sight.sample(blocks, cells, unexplained[bit])
        found = np.empty((2, len(blocks) * LANES), np.int64)
        count = _weigh(
            values, unexplained, carver.visible(blocks), weights, max_misses, blocks,
            *carver.priors_at(blocks), carver.shape_prior, found,
        )  # fmt: skip
        seeds.append(found[:, :count].copy())
    codes, missed_by = np.concatenate(seeds, axis=1)
    return codes.astype(np.int32), missed_by


@kernel
def _find_witnesses(mean: Image, explained: Image, witnesses: Image) -> bool:
    """Mark the foreground that stands a cell clear of what is explained, since outlines never match
    to the pixel. True if there is any."""
    rows, columns = mean.shape
    near, found = np.zeros(columns + 2, np.uint8), np.uint8(0)
    for y in range(rows):
        row, out, bare = mean[y], witnesses[y], np.uint8(0)
        above, here, below = explained[max(y - 1, 0)], explained[y], explained[min(y + 1, rows - 1)]
        for x in range(columns):
            bare = np.uint8(bare | row[x] & ~here[x])
        if bare >= FOREGROUND:
            for x in range(columns):
                near[x + 1] = above[x] | here[x] | below[x]
            for x in range(columns):
                out[x] = row[x] & FOREGROUND & ~(near[x] | near[x + 1] | near[x + 2])
                found = np.uint8(found | out[x])
    return bool(found)


@kernel
def _weigh(
    values: Array,
    unexplained: Array,
    visible: Array,
    weights: Array,
    max_misses: int,
    blocks: Array,
    known: Array,
    priors: Array,
    overall: float,
    found: Array,
) -> int:
    """Sum log-likelihood ratios. Explained foreground is as likely with the voxel as without."""
    witnesses = np.empty(LANES, np.uint8)
    count = 0
    for n in range(len(blocks)):
        witnesses[:] = 0
        for camera in range(len(values)):
            for lane in range(LANES):
                witnesses[lane] += min(values[camera, n, lane], unexplained[camera, n, lane]) >> 7
        for lane in range(LANES):
            if witnesses[lane] < MIN_WITNESSES or not np.int64(known[n]) >> lane & 1:
                continue
            odds, views, misses, voices, missed_by = 0.0, 0, 0, 0, 0
            for camera in range(len(values)):
                if not np.int64(visible[camera, n]) >> lane & 1:
                    continue
                views += 1
                if values[camera, n, lane] < FOREGROUND:
                    # Shadow-like or faint evidence is half a miss.
                    sure = 1.0 if values[camera, n, lane] == 0 else 0.5
                    odds, misses = odds + sure * weights[camera, 1], misses + 1
                    missed_by |= 1 << camera
                elif unexplained[camera, n, lane] >= FOREGROUND:
                    odds, voices = odds + weights[camera, 0], voices + 1
            if voices < MIN_WITNESSES or not 0 < misses <= min(max_misses, MISSING_SHARE * views):
                continue
            prior = priors[n, lane] if len(priors) and priors[n, lane] >= 0 else overall
            found[0, count], found[1, count] = blocks[n] << 6 | lane, missed_by
            count += odds > math.log((1 - prior) / prior)
    return count
