"""Connected regions of a probability plane, found from its runs of pixels."""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_core.union_find import root_of

START, END, REGION = range(3)
"""Columns of a list of runs: flat indices in the plane, and the index of the region's first run."""

SMALLEST_OBJECT = 8
SMALL_HOLE = 12
DOUBTFUL_HOLE = -0.2
"""A hole whose mean odds are above this is filled, whatever its size."""
FILLED = 160
DROPPED = 96

_HIGH_BITS = np.uint64(0x8080808080808080)


@kernel
def find_runs(plane: Array) -> Array:
    """(N, 3) runs of a plane whose margin is background, in raster order and 4-connected.

    Runs of foreground (128 and up) and of background are both listed. Region 0 is the background
    that reaches the margin; any other region of background is a hole.
    """
    height, width = plane.shape
    pixels = plane.ravel()
    words = pixels.view(np.uint64)
    filled = np.zeros(height, np.int64)
    for y in range(height):
        row, count = words[y * width // 8 : (y + 1) * width // 8], 0
        for index in range(len(row)):
            count += (row[index] & _HIGH_BITS) != 0
        filled[y] = count
    runs = np.empty((height + 9 * filled.sum(), 3), np.int32)
    regions = runs[:, REGION]
    count = above = 0
    for y in range(height):
        first, inside = count, False
        runs[count, START] = y * width
        for word in range(y * width // 8, (y + 1) * width // 8 if filled[y] else 0):
            if (words[word] & _HIGH_BITS) == (_HIGH_BITS if inside else np.uint64(0)):
                continue
            for at in range(8 * word, 8 * word + 8):
                if (pixels[at] > 127) != inside:
                    runs[count, END] = runs[count + 1, START] = at
                    count += 1
                    inside = not inside
        runs[count, END] = (y + 1) * width
        count += 1
        for run in range(first, count):
            runs[run, REGION] = run
        upper, lower = above, first
        while upper < first and lower < count:
            if (upper - above) % 2 == (lower - first) % 2:
                a, b = root_of(regions, upper), root_of(regions, lower)
                runs[max(a, b), REGION] = min(a, b)
            lead = runs[upper, END] + width - runs[lower, END]
            upper += lead <= 0
            lower += lead >= 0
        above = first
    for run in range(count):
        runs[run, REGION] = runs[runs[run, REGION], REGION]
    return runs[:count]


@kernel
def tidy(probability: Array, odds: Array, runs: Array) -> int:
    """Drop specks, fill holes that are small or hold no clear background, and count the rest."""
    pixels, support = probability.ravel(), odds.ravel()
    area = np.zeros(len(runs), np.int32)
    leaning = np.zeros(len(runs), np.float32)
    foreground = 0
    for run in range(len(runs)):
        start, end, region = runs[run, START], runs[run, END], runs[run, REGION]
        area[region] += end - start
        if region and pixels[start] < 128:
            for at in range(start, end):
                leaning[region] += support[at] - 1 - DOUBTFUL_HOLE
    for run in range(len(runs)):
        start, end, region = runs[run, START], runs[run, END], runs[run, REGION]
        if pixels[start] > 127:
            if area[region] < SMALLEST_OBJECT:
                for at in range(start, end):
                    pixels[at] = DROPPED
            else:
                foreground += end - start
        elif region and (area[region] <= SMALL_HOLE or leaning[region] > 0):
            for at in range(start, end):
                pixels[at] = FILLED
    return foreground
