"""Dropping specks and filling holes."""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_planar.adaptive.tuning import TUNING
from fg_planar.runs import END, REGION, START


@kernel
def tidy(scores: Array, odds: Array, runs: Array) -> int:
    """Drop specks, fill holes that are small or hold no clear background, in a plane of scores.

    `odds` is the field's plane, and `runs` are the scores'. Returns the area of the foreground.
    """
    pixels, support = scores.ravel(), odds.ravel()
    area = np.zeros(len(runs), np.int32)
    leaning = np.zeros(len(runs), np.float32)
    foreground = 0
    for run in range(len(runs)):
        start, end, region = runs[run, START], runs[run, END], runs[run, REGION]
        area[region] += end - start
        if region and pixels[start] < 128:
            for at in range(start, end):
                leaning[region] += support[at] - 1 - TUNING.doubtful_hole_odds
    for run in range(len(runs)):
        start, end, region = runs[run, START], runs[run, END], runs[run, REGION]
        if pixels[start] > 127:
            if area[region] < TUNING.smallest_object_px:
                for at in range(start, end):
                    pixels[at] = TUNING.dropped_score
            else:
                foreground += end - start
        elif region and (area[region] <= TUNING.small_hole_px or leaning[region] > 0):
            for at in range(start, end):
                pixels[at] = TUNING.filled_score
    return foreground
