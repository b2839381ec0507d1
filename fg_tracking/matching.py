"""Pairing tracks with candidates (thesis §5.6.2)."""

import numpy as np

from fg_core.arrays import Array

MAX_DISTANCE = 10.0


def lowest_first(costs: Array) -> Array:
    """The column of each row, or -1: the cheapest pair is taken first, then the next."""
    matches = [-1] * len(costs)
    taken = set()
    rows, columns = np.nonzero(costs < MAX_DISTANCE**2)
    order = np.argsort(costs[rows, columns], kind="stable")
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if matches[row] < 0 and column not in taken:
            matches[row] = column
            taken.add(column)
    return np.array(matches, np.int32)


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
