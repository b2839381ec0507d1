"""Foreground that the hull does not explain: the inconsistent silhouettes of chapter 7."""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Image
from fg_core.jit import kernel
from fg_volumetric.silhouette import FOREGROUND, Silhouette


def unexplained_foreground(
    silhouettes: Sequence[Silhouette], explained: Sequence[Image]
) -> dict[int, Image]:
    """For each view that has any, by its place in the list: FOREGROUND on the unexplained cells."""
    return {
        view: cells
        for view, each in enumerate(silhouettes)
        if _mark_unexplained(each.mean, explained[view], cells := np.zeros_like(each.mean))
    }


@kernel
def _mark_unexplained(mean: Image, explained: Image, unexplained: Image) -> bool:
    """Mark the foreground that stands a cell clear of what is explained, since outlines never match
    to the pixel. True if there is any."""
    rows, columns = mean.shape
    near, found = np.zeros(columns + 2, np.uint8), np.uint8(0)
    for y in range(rows):
        row, out, bare = mean[y], unexplained[y], np.uint8(0)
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
