"""Texture that has stirred by a pixel: leaves, blinds, cables, or a camera that settles.

Each pixel of such a tile differs much from its own mean, yet the tile is as bright as it was, has
as much contrast, and shows no level that the background does not have within a pixel. An object
rarely passes all three tests. Colour is not tested, since cameras give fine texture false colours.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_planar.adaptive.tiles import TILE
from fg_planar.adaptive.tuning import TUNING
from fg_planar.lanes import Lanes, load, spread, total


@inline
def _luma(planes: Array, at: int) -> Lanes:
    """BT.601 luma, which video keeps apart from colour."""
    size = planes.shape[1] * planes.shape[2]
    luma = load(planes, at) * 0.114 + load(planes, at + size) * 0.587
    return luma + load(planes, at + 2 * size) * 0.299


@kernel
def drop_stirred(frame: Array, mean: Array, gains: Array, changed: Array) -> Array:
    """Clear the `changed` tiles whose luma shows the background's texture, barely moved.

    Also clears a changed tile that has more stirred neighbours than changed ones. `frame` and
    `mean` are three planes each, and `gains` is `Light.gains`. Returns 1 for the stirred tiles.
    """
    width, columns, count = frame.shape[2], changed.shape[1], TILE * TILE
    stirred = np.zeros_like(changed)
    for row in range(1, len(changed) - 1):
        for column in range(1, columns - 1):
            if not changed[row, column]:
                continue
            corner, gain = (row * width + column) * TILE, gains[row * columns + column, 1]
            seen_sum = known_sum = seen_power = known_power = spread(0)
            for at in range(corner, corner + TILE * width, width):
                seen, known = _luma(frame, at), _luma(mean, at) * gain
                seen_sum += seen
                known_sum += known
                seen_power += seen * seen
                known_power += known * known
            now, before = total(seen_sum) / count, total(known_sum) / count
            variance = total(known_power) / count - before * before
            ratio = (total(seen_power) / count - now * now) / variance
            if (
                variance < TUNING.stir_detail_levels**2
                or (now - before) ** 2 > TUNING.stir_level_share**2 * variance
                or not 1 / TUNING.stir_contrast_ratio**2 < ratio < TUNING.stir_contrast_ratio**2
            ):
                continue
            strays, margin = spread(0), TUNING.stir_margin_share * variance**0.5
            for at in range(corner, corner + TILE * width, width):
                low = high = _luma(mean, at)
                for step in (-1, 1, -width - 1, -width, 1 - width, width - 1, width, width + 1):
                    beside = _luma(mean, at + step)
                    low, high = min(low, beside), max(high, beside)
                seen = _luma(frame, at)
                strays += (seen < low * gain - margin) + (seen > high * gain + margin)
            stirred[row, column] = total(strays) <= TUNING.stir_strays
    before = changed.copy()
    for row in range(1, len(changed) - 1):
        for column in range(1, columns - 1):
            if before[row, column]:
                lead = 0
                for down in range(3):
                    for across in range(3):
                        beside = row - 1 + down, column - 1 + across
                        lead += -1 if stirred[beside] else before[beside] > 0
                changed[row, column] = lead >= 0 and not stirred[row, column]
    return stirred
