"""Adaptive SfIS: winning back shape that a few views miss.

Foreground that the hull does not explain is a witness. Where witnesses outweigh the views that see
background, the voxel is a seed. The views that miss a seed are excused there, and the hull is
carved again, which also closes the gaps that SfIS leaves between the hull and what it recovers.
"""

import math

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.blocks import LANES
from fg_volumetric.carving import Carver
from fg_volumetric.culling import Lookout, batches, cull
from fg_volumetric.view import FOREGROUND, enlarge

MIN_WITNESSES = 2
MIN_SEEDS = 8
MISSING_SHARE = 0.4
"""At most this share of the views of a seed see background."""
NEAR_PRIOR = 0.01
"""The least prior in blocks that held shape a moment ago."""
_SQUARE = np.ones((3, 3), np.uint8)


def recover(carver: Carver, was_occupied: Array) -> Array:
    """Codes of voxels that are shape once silhouettes are repaired; some may be known already.

    `was_occupied` has a flag for each block. Excused views get a repaired probability image.
    """
    seeds, missed_by = _find_seeds(carver, was_occupied)
    if len(seeds) < MIN_SEEDS:
        return seeds[:0]
    lookouts = []
    for bit, view in enumerate(carver.views):
        missed = seeds[missed_by >> bit & 1 != 0]
        if not len(missed):
            lookouts.append(Lookout(view.sight, view.integral, np.zeros_like(view.integral)))
            continue
        view.sight.paint(missed, view.excused)
        view.probability = cv2.max(view.probability, enlarge(view.excused, view.sight))
        excused = cv2.integral(view.excused)
        lookouts.append(Lookout(view.sight, view.integral + excused, excused))
    return carver.hull(lookouts)


def _find_seeds(carver: Carver, was_occupied: Array) -> tuple[Array, Array]:
    """The codes of seeds, and for each a bit for every view that misses it."""
    views = carver.views
    # Outlines never match to the pixel, so a witness stands a cell clear of what is explained.
    witnesses = [
        view.mean & FOREGROUND & ~cv2.dilate(view.covered | view.flat, _SQUARE) for view in views
    ]
    if sum(cv2.countNonZero(cells) > 0 for cells in witnesses) < MIN_WITNESSES:
        return np.empty(0, np.int32), np.empty(0, np.int64)
    lookouts = [
        Lookout(view.sight, view.integral, cv2.integral(cells))
        for view, cells in zip(views, witnesses, strict=True)
    ]
    weights = np.array(
        [(math.log((1 - m) / fa), math.log(m / (1 - fa))) for m, fa in carver.rates], np.float32
    )
    max_misses = int(MISSING_SHARE * len(views))
    codes, missed_by = [], []
    for blocks in batches(cull(carver.layout, lookouts, MIN_WITNESSES, max_misses)[0]):
        values, _ = carver.test(blocks, [view.probability for view in views])
        unexplained = np.zeros_like(values)
        for view, cells, out in zip(views, witnesses, unexplained, strict=True):
            view.sight.sample(blocks, cells, out)
        known, priors = carver.priors_at(blocks)
        overall = np.where(was_occupied[blocks], NEAR_PRIOR, 0).clip(carver.shape_prior)
        found = np.empty((2, len(blocks) * LANES), np.int64)
        visible = carver.visible(blocks)
        count = _weigh(values, unexplained, visible, weights, blocks, known, priors, overall, found)
        codes.append(found[0, :count].astype(np.int32))
        missed_by.append(found[1, :count].copy())
    return np.concatenate(codes), np.concatenate(missed_by)


@kernel
def _weigh(
    values: Array,
    unexplained: Array,
    visible: Array,
    weights: Array,
    blocks: Array,
    known: Array,
    priors: Array,
    overall: Array,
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
            odds, views, misses, voices, missed_by = 0.0, 0, 0.0, 0, 0
            for camera in range(len(values)):
                if not np.int64(visible[camera, n]) >> lane & 1:
                    continue
                views += 1
                if values[camera, n, lane] < FOREGROUND:
                    # Shadow-like or faint evidence is half a miss.
                    sure = 1.0 if values[camera, n, lane] == 0 else 0.5
                    odds, misses = odds + sure * weights[camera, 1], misses + sure
                    missed_by |= 1 << camera
                elif unexplained[camera, n, lane] >= FOREGROUND:
                    odds, voices = odds + weights[camera, 0], voices + 1
            if voices < MIN_WITNESSES or not 0 < misses <= MISSING_SHARE * views:
                continue
            prior = priors[n, lane] if len(priors) and priors[n, lane] >= 0 else overall[n]
            found[0, count], found[1, count] = blocks[n] << 6 | lane, missed_by
            count += odds > math.log((1 - prior) / prior)
    return count
