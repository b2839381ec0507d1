"""How dark the shadows of a scene are.

The ground's texture shows through a shadow but not through an object. So among darkened pixels of
one brightness ratio, the share whose slope follows the background's tells how many are shadow.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_planar.adaptive.tiles import TILE
from fg_planar.adaptive.tuning import TUNING
from fg_planar.lanes import load, spread, store, total

RATIOS = 16
"""Brightness ratios from 0 to 1 are counted in this many bins."""


@kernel
def count_slopes(scores: Array, frame: Array, mean: Array, gain: float) -> Array:
    """(2, RATIOS): the slopes compared at each ratio, and the excess of those that agree.

    Only pixels with a non-zero score are looked at. `gain` is that of the light.
    """
    height, width = scores.shape
    size, words = scores.size, scores.ravel().view(np.uint64)
    counts, strip = np.zeros((2, RATIOS)), np.empty((3, TILE), np.float32)
    for y in range(TILE, height - TILE, 2):
        for at in range(y * width + TILE, (y + 1) * width - TILE, TILE):
            if not words[at // TILE]:
                continue
            green = at + size
            ratio = (load(frame, green) + 1) / (load(mean, green) + 1)
            tint = abs(load(frame, at) - ratio * load(mean, at))
            tint += abs(load(frame, green + size) - ratio * load(mean, green + size))
            darker = (load(scores, at) > 0) * (ratio < gain) * (tint < TUNING.shadow_tint_levels)
            if not total(darker):
                continue
            compared = agreeing = spread(0)
            for step in (1, width):
                before = load(mean, green + step) - load(mean, green - step)
                now = load(frame, green + step) - load(frame, green - step)
                within = min(load(scores, at - 2 * step), load(scores, at + 2 * step)) > 0
                clear = (abs(before) > TUNING.shadow_slope_levels) * (abs(now) < 2 * abs(before))
                compared += darker * within * clear
                agreeing += darker * within * clear * ((now * before > 0) - (now * before < 0))
            store(strip, 0, min(ratio * (RATIOS / gain), RATIOS - 1))
            store(strip, TILE, compared)
            store(strip, 2 * TILE, agreeing)
            for x in range(0, TILE, 2):
                counts[0, int(strip[0, x])] += strip[1, x]
                counts[1, int(strip[0, x])] += strip[2, x]
    return counts


def shadow_ratio(counts: Array) -> float:
    """The lowest brightness ratio at which the ground clearly shows through."""
    compared, agreeing = counts
    shadow = agreeing > TUNING.shadow_agreement * compared + TUNING.shadow_deviations * np.sqrt(
        compared
    )
    ratios = np.flatnonzero(shadow) / RATIOS
    return float(
        ratios[ratios >= TUNING.darkest_shadow_ratio].min(initial=TUNING.soft_shadow_ratio)
    )
