"""How dark the shadows of a scene are.

The ground's texture shows through a shadow but not through an object. So among darkened pixels of
one brightness ratio, the share whose slope follows the background's tells how many are shadow.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_planar.adaptive.tiles import TILE

RATIOS = 16
SOFT_SHADOW = 0.7
"""Any scene may have shadows that leave this share of the light."""
DARKEST_SHADOW = 0.3
FAINTEST_SLOPE = 4.0
MOST_TINT = 14.0
AGREEMENT = 0.135
"""The excess of agreeing slopes that shows shadow. Noise and compression keep it far below 1."""
MEMORY_S = 30.0


@kernel
def count_slopes(probability: Array, frame: Array, mean: Array, gain: float) -> Array:
    """(2, RATIOS): the slopes compared at each ratio, and the excess of those that agree."""
    height, width = probability.shape
    suspect = probability.ravel()
    blue, green, red = frame[0].ravel(), frame[1].ravel(), frame[2].ravel()
    known_blue, known_green, known_red = mean[0].ravel(), mean[1].ravel(), mean[2].ravel()
    counts = np.zeros((2, RATIOS))
    for y in range(TILE, height - TILE, 2):
        for at in range(y * width + TILE, (y + 1) * width - TILE, 2):
            if not suspect[at]:
                continue
            ratio = (green[at] + 1) / (known_green[at] + 1)
            tint = abs(blue[at] - ratio * known_blue[at]) + abs(red[at] - ratio * known_red[at])
            if ratio >= gain or tint > MOST_TINT:
                continue
            for step in (1, width):
                if not (suspect[at - 2 * step] and suspect[at + 2 * step]):
                    continue
                before = known_green[at + step] - known_green[at - step]
                now = np.float32(green[at + step]) - np.float32(green[at - step])
                if abs(before) > FAINTEST_SLOPE and abs(now) < 2 * abs(before):
                    level = min(int(ratio / gain * RATIOS), RATIOS - 1)
                    counts[0, level] += 1
                    counts[1, level] += np.sign(now * before)
    return counts


def black_and_white(mean: Array) -> tuple[float, float]:
    """The level that stands for no light, and that of the brightest parts.

    Black is 0, except in the washed-out grey of a thermal camera. There no pixel is near 0, and
    every object would look like a slight change of light.
    """
    blue, green, red = mean[:, ::11, ::11].reshape(3, -1)
    grey = np.mean(abs(blue - green) + abs(red - green)) < 2
    levels = np.sort(green)
    low, high = levels[len(levels) // 50], levels[-1 - len(levels) // 50]
    return float(grey * 0.85 * low * np.interp(low / (high + 1), (0.2, 0.45), (0, 1))), float(high)


def shadow_ratio(counts: Array) -> float:
    """The lowest brightness ratio at which the ground clearly shows through."""
    compared, agreeing = counts
    shadow = agreeing > AGREEMENT * compared + 3 * np.sqrt(compared)
    ratios = np.flatnonzero(shadow) / RATIOS
    return float(ratios[ratios >= DARKEST_SHADOW].min(initial=SOFT_SHADOW))
