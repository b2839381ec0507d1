"""Candidates: the hills of the foreground's thickness over the floor.

Seen from above, a body in pieces is one hill, and two people who touch are two.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel

VALLEY = 0.62
"""Two hills are apart if the pass between them is below this share of the lower top."""
FOOTHILL = 0.3
"""A hill below this share of one that it touches is a limb of it."""


@inline
def _top_of(parents: Array, column: int) -> int:
    while parents[column] != column:
        parents[column] = parents[parents[column]]
        column = parents[column]
    return column


@kernel
def _highest_first(heights: Array) -> Array:
    """A counting sort, to within 1/1024 of the highest."""
    levels = (1023 - heights * (1023 / heights.max())).astype(np.int32)
    starts = np.zeros(1025, np.int32)
    for level in levels:
        starts[level + 1] += 1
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
    count = 1
    for sample in samples:
        if number_at[sample.column] == 0:
            number_at[sample.column], places[count] = count, sample.column
            count += 1
        masses[number_at[sample.column]] += sample.mass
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
        parents[column] = uphill if uphill else column
        for dx in range(-1, 2):
            for dy in range(-1, 2):
                beside = number_at[places[column] + dx * stride + dy]
                if parents[beside]:
                    lower, higher = _top_of(parents, column), _top_of(parents, beside)
                    if heights[lower] > heights[higher]:
                        lower, higher = higher, lower
                    if (
                        heights[column] > VALLEY * heights[lower]
                        or heights[lower] < FOOTHILL * heights[higher]
                    ):
                        parents[lower] = higher

    hill_of = np.full(count, -1, np.int32)
    found = 0
    for index in range(len(samples)):
        column = number_at[samples[index].column]
        top = _top_of(parents, column)
        if hill_of[top] < 0:
            hill_of[top] = found
            found += 1
        hills[index] = hill_of[top]
        samples[index].thickness = heights[column]
    return hills, found
