"""The median of each pixel over a few frames."""

import numpy as np

from fg_core.arrays import Image
from fg_core.jit import kernel


@kernel
def medians(samples: Image, of_steps: bool) -> Image:
    """(H, C, W) upper median of the samples, or of the sizes of the steps between them.

    It is found bit by bit, by counting, which vectorises as no sort does.
    """
    height, count, channels, width = samples.shape
    count -= of_steps
    found = np.zeros((height, channels, width), np.uint8)
    values = np.empty((count, width), np.uint8)
    trial, below = np.empty(width, np.uint8), np.empty(width, np.uint8)
    for y, c in np.ndindex(height, channels):
        for n in range(count):
            this, other, value = samples[y, n, c], samples[y, n + of_steps, c], values[n]
            for x in range(width):
                value[x] = max(this[x], other[x]) - min(this[x], other[x]) if of_steps else this[x]
        median = found[y, c]
        for bit in range(7, -1, -1):
            for x in range(width):
                trial[x], below[x] = median[x] | (1 << bit), 0
            for n in range(count):
                value = values[n]
                for x in range(width):
                    below[x] += value[x] < trial[x]
            for x in range(width):
                median[x] |= np.uint8(below[x] <= np.uint8(count // 2)) << bit
    return found
