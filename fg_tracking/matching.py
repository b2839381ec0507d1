"""Pairing tracks with candidates (thesis §5.6.2)."""

import heapq

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel

MAX_DISTANCE = 10.0


@kernel
def lowest_first(costs: Array) -> Array:
    """The column of each row, or -1: the cheapest pair is taken first, then the next."""
    rows, columns = costs.shape
    pairs = [(0.0, 0, 0)][:0]
    for row in range(rows):
        for column in range(columns):
            if costs[row, column] < MAX_DISTANCE**2:
                heapq.heappush(pairs, (costs[row, column], row, column))
    matches, taken = np.full(rows, -1, np.int32), np.zeros(columns, np.bool_)
    while pairs:
        _, row, column = heapq.heappop(pairs)
        if matches[row] < 0 and not taken[column]:
            matches[row], taken[column] = column, True
    return matches


def optimal(costs: Array) -> Array:
    """The column of each row, or -1, with the least total cost."""
    from scipy.optimize import linear_sum_assignment

    # A row left alone costs this much, so a good pair is not broken to make two poor ones.
    alone = 45.0
    rows, columns = linear_sum_assignment(np.minimum(costs, alone))
    matches = np.full(len(costs), -1, np.int32)
    matches[rows] = np.where(costs[rows, columns] < alone, columns, -1)
    return matches


ASSIGNMENTS = {"lowest_first": lowest_first, "optimal": optimal}
