"""How dark the shadows of a scene are.

The ground's texture shows through a shadow but not through an object. So among darkened pixels of
one brightness ratio, the share whose slope follows the background's tells how many are shadow.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_planar.adaptive.tiles import TILE
from fg_planar.adaptive.tuning import TUNING

RATIOS = 16
"""Brightness ratios from 0 to 1 are counted in this many bins."""


@kernel
def count_slopes(scores: Array, frame: Array, mean: Array, gain: float) -> Array:
    """(2, RATIOS): the slopes compared at each ratio, and the excess of those that agree.

    Only pixels with a non-zero score are looked at. `gain` is that of the light.
    """
    height, width = scores.shape
    suspect = scores.ravel()
    blue, green, red = frame[0].ravel(), frame[1].ravel(), frame[2].ravel()
    known_blue, known_green, known_red = mean[0].ravel(), mean[1].ravel(), mean[2].ravel()
    counts = np.zeros((2, RATIOS))
    for y in range(TILE, height - TILE, 2):
        for at in range(y * width + TILE, (y + 1) * width - TILE, 2):
            if not suspect[at]:
                continue
            ratio = (green[at] + 1) / (known_green[at] + 1)
            tint = abs(blue[at] - ratio * known_blue[at]) + abs(red[at] - ratio * known_red[at])
            if ratio >= gain or tint > TUNING.shadow_tint_levels:
                continue
            for step in (1, width):
                if not (suspect[at - 2 * step] and suspect[at + 2 * step]):
                    continue
                before = known_green[at + step] - known_green[at - step]
                now = np.float32(green[at + step]) - np.float32(green[at - step])
                if abs(before) > TUNING.shadow_slope_levels and abs(now) < 2 * abs(before):
                    level = min(int(ratio / gain * RATIOS), RATIOS - 1)
                    counts[0, level] += 1
                    counts[1, level] += np.sign(now * before)
    return counts


def black_and_white(mean: Array) -> tuple[float, float]:
    """The level that stands for no light, and that of the brightest parts.

    Black is 0, except in the washed-out grey of a thermal camera. There no pixel is near 0, and
    every object would look like a slight change of light.
    """
    pitch = TUNING.summary_sample_px
    blue, green, red = mean[:, ::pitch, ::pitch].reshape(3, -1)
    grey = np.mean(abs(blue - green) + abs(red - green)) < TUNING.grey_chroma_levels
    levels, extremes = np.sort(green), len(green) // TUNING.extreme_share
    low, high = levels[extremes], levels[-1 - extremes]
    washed_out = np.interp(low / (high + 1), TUNING.washed_out_ratios, (0, 1))
    return float(grey * TUNING.washed_out_black_share * low * washed_out), float(high)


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
