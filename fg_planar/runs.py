"""Connected regions of a mask, found from its runs of pixels.

Its cost follows the foreground, where that of OpenCV's labeller follows the image, and it labels
holes in the same pass.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_core.union_find import root_of

START, END, REGION = range(3)
"""Columns of a list of runs: flat indices in the plane, and the index of the region's first run."""

_HIGH_BITS = np.uint64(0x8080808080808080)


@kernel
def find_runs(plane: Array, diagonal: bool) -> Array:
    """(N, 3) int32 runs of a uint8 plane, in raster order.

    The plane's width is a multiple of 8, and it has a margin of background. Regions are
    4-connected, and foreground is also joined across corners if `diagonal`.

    Runs of foreground (128 and up) and of background are both listed. Region 0 is the background
    that reaches the margin; any other region of background is a hole.
    """
    height, width = plane.shape
    words = plane.ravel().view(np.uint64)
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
        first, before = count, np.uint64(0)
        runs[count, START] = y * width
        row = words[y * width // 8 : (y + 1) * width // 8 if filled[y] else 0]
        for index in range(len(row)):
            bits = row[index] & _HIGH_BITS
            edges, before = bits ^ (bits << np.uint64(8) | before), bits >> np.uint64(56)
            while edges:
                bit = np.int64(trailing_zeros(edges))  # type: ignore[call-arg]
                runs[count, END] = runs[count + 1, START] = y * width + 8 * index + bit // 8
                count += 1
                edges &= edges - np.uint64(1)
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
            if diagonal and lead == 0 and (upper - above) % 2 != (lower - first) % 2:
                # The foreground run that ends here meets the next run of the other row at a corner.
                ending_above = (upper - above) % 2
                a = root_of(regions, upper + 1 - ending_above)
                b = root_of(regions, lower + ending_above)
                runs[max(a, b), REGION] = min(a, b)
            upper += lead <= 0
            lower += lead >= 0
        above = first
    for run in range(count):
        runs[run, REGION] = runs[runs[run, REGION], REGION]
    return runs[:count]
