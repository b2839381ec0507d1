"""Candidates: the hills of the foreground's thickness over the floor.

Seen from above, a body in pieces is one hill, and two people who touch are two.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_core.union_find import root_of

VALLEY = 0.62
"""Two hills are apart if the pass between them is below this share of the lower top."""
SHORT, SHORT_VALLEY = 0.7, 0.2
"""A hill that spans less of the other's height, like the shins of someone seated, needs a deeper
valley."""
FOOTHILL = 0.3
"""A hill below this share of one that it touches is a limb of it."""


@inline
def _join(parents: Array, bottoms: Array, tops: Array, lower: int, higher: int) -> None:
    parents[lower] = higher
    bottoms[higher] = min(bottoms[higher], bottoms[lower])
    tops[higher] = max(tops[higher], tops[lower])


@kernel
def _highest_first(heights: Array) -> Array:
    """A counting sort, to within 1/1024 of the highest."""
    highest = 0.0
    for height in heights:
        highest = max(highest, height)
    levels, starts = np.empty(len(heights), np.int32), np.zeros(1025, np.int32)
    for index in range(len(heights)):
        levels[index] = 1023 - int(1023 * heights[index] / highest)
        starts[levels[index] + 1] += 1
    for level in range(1024):
        starts[level + 1] += starts[level]
    order = np.empty(len(heights), np.int32)
    for index in range(len(heights)):
        order[starts[levels[index]]] = index
        starts[levels[index]] += 1
    return order


@kernel
def find_hills(samples: Array, floor_shape: tuple[int, int]) -> tuple[Array, int]:
    """The hill of each sample, and the number of hills. Fills in each sample's `thickness`."""
    hills = np.empty(len(samples), np.int32)
    if len(samples) == 0:
        return hills, 0
    stride = floor_shape[1]
    # Columns are numbered from 1; number 0 is the empty floor.
    number_at = np.zeros(floor_shape[0] * stride, np.int32)
    places = np.empty(len(samples) + 1, np.int32)
    masses = np.zeros(len(samples) + 1)
    bottoms, tops = np.empty(len(samples) + 1), np.empty(len(samples) + 1)
    count = 1
    for sample in samples:
        if number_at[sample.column] == 0:
            number_at[sample.column], places[count] = count, sample.column
            bottoms[count], tops[count] = sample.low[2], sample.high[2]
            count += 1
        column = number_at[sample.column]
        masses[column] += sample.mass
        bottoms[column] = min(bottoms[column], sample.low[2])
        tops[column] = max(tops[column], sample.high[2])
    heights = np.zeros(count)
    for column in range(1, count):
        for dx in range(-1, 2):
            for dy in range(-1, 2):
                weight = (2 - abs(dx)) * (2 - abs(dy))
                heights[column] += weight * masses[number_at[places[column] + dx * stride + dy]]

    # As the water falls, each column joins its highest neighbour, and hills meet at their passes.
    parents = np.zeros(count, np.int32)
    for column in _highest_first(heights):
        if column == 0:
            continue
        uphill = 0
        for dx in range(-1, 2):
            for dy in range(-1, 2):
                beside = number_at[places[column] + dx * stride + dy]
                if parents[beside] and heights[beside] > heights[uphill]:
                    uphill = beside
        parents[column] = column
        if uphill == 0:
            continue
        own = root_of(parents, uphill)
        _join(parents, bottoms, tops, column, own)
        for dx in range(-1, 2):
            for dy in range(-1, 2):
                beside = number_at[places[column] + dx * stride + dy]
                if parents[beside] and parents[beside] != own:
                    lower, higher = own, root_of(parents, beside)
                    if heights[lower] > heights[higher]:
                        lower, higher = higher, lower
                    short = tops[lower] - bottoms[lower] < SHORT * (tops[higher] - bottoms[higher])
                    if (
                        heights[column] > (SHORT_VALLEY if short else VALLEY) * heights[lower]
                        or heights[lower] < FOOTHILL * heights[higher]
                    ):
                        _join(parents, bottoms, tops, lower, higher)
                        own = higher

    hill_of = np.zeros(count, np.int32)
    found = 0
    for column in range(1, count):
        if parents[column] == column:
            hill_of[column] = found
            found += 1
    for column in range(1, count):
        hill_of[column] = hill_of[root_of(parents, column)]
    for index in range(len(samples)):
        column = number_at[samples[index].column]
        hills[index], samples[index].thickness = hill_of[column], heights[column]
    return hills, found
