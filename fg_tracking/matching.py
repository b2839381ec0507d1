"""Pairing tracks with detections (thesis §5.6.2)."""

import heapq
from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel


class MatchingTuning(NamedTuple):
    """Costs are squared distances (5.9)."""

    most_cost: float = 100.0
    """A pair that costs this much is never made."""
    unmatched_cost: float = 45.0
    """What a track left alone costs `optimal`, so that no good pair is broken for two poor ones."""


TUNING = MatchingTuning()


@kernel
def lowest_first(costs: Array) -> Array:
    """The column of each row, or -1: the cheapest pair is taken first, then the next."""
    rows, columns = costs.shape
    pairs = [(0.0, 0, 0)][:0]
    for row in range(rows):
        for column in range(columns):
            if costs[row, column] < TUNING.most_cost:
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

    alone = TUNING.unmatched_cost
    rows, columns = linear_sum_assignment(np.minimum(costs, alone))
    matches = np.full(len(costs), -1, np.int32)
    matches[rows] = np.where(costs[rows, columns] < alone, columns, -1)
    return matches


ASSIGNMENTS = {"lowest_first": lowest_first, "optimal": optimal}
