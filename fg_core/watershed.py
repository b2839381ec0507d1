"""The watershed of foreground seen from above.

Each column of a floor map has a thickness: the foreground that stands on it, smoothed. A basin is
a peak of thickness with its slopes, so a body in pieces is one basin and two people who touch are
two.
"""

from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_core.union_find import root_of


class WatershedTuning(NamedTuple):
    """When two peaks that touch are separate basins."""

    pass_share: float = 0.62
    """They are, if the pass between them is below this share of the lower peak."""
    short_share: float = 0.7
    """A basin that spans less than this share of the other's height may be its knees or arm..."""
    short_pass_share: float = 0.2
    """...and needs a pass as low as this."""
    limb_share: float = 0.3
    """A peak below this share of one that it touches is a limb of it, whatever the pass."""


TUNING = WatershedTuning()

_LEVELS = 1024


@kernel
def watershed(
    places: Array, masses: Array, bottoms: Array, tops: Array, shape: tuple[int, int]
) -> tuple[Array, int, Array]:
    """Divide N pieces of foreground among basins.

    `places` are int32 flat indices into a floor map of `shape`, whose border must stay empty.
    `masses`, and the heights `bottoms` and `tops`, are float32. Returns the basin of each piece,
    the number of basins, and the thickness at each piece.
    """
    basins, thickness = np.empty(len(places), np.int32), np.empty(len(places), np.float32)
    if len(places) == 0:
        return basins, 0, thickness
    # The occupied columns are numbered from 1; number 0 is the empty floor.
    number_at = np.zeros(shape[0] * shape[1], np.int32)
    place_of, mass_of = np.empty(len(places) + 1, np.int32), np.zeros(len(places) + 1)
    spans, count = np.empty((len(places) + 1, 2)), 1
    for piece, place in enumerate(places):
        if number_at[place] == 0:
            number_at[place], place_of[count] = count, place
            spans[count, 0], spans[count, 1] = bottoms[piece], tops[piece]
            count += 1
        column = number_at[place]
        mass_of[column] += masses[piece]
        spans[column, 0] = min(spans[column, 0], bottoms[piece])
        spans[column, 1] = max(spans[column, 1], tops[piece])

    neighbours, smooth = np.zeros((count, 9), np.int32), np.zeros(count)
    for column in range(1, count):
        for dx in range(-1, 2):
            for dy in range(-1, 2):
                beside = number_at[place_of[column] + dx * shape[1] + dy]
                neighbours[column, 3 * dx + dy + 4] = beside
                smooth[column] += (2 - abs(dx)) * (2 - abs(dy)) * mass_of[beside]

    parents = _flood(neighbours, smooth, spans)
    basin_of, found = np.zeros(count, np.int32), 0
    for column in range(1, count):
        basin_of[column] = found
        found += parents[column] == column
    for piece, place in enumerate(places):
        column = number_at[place]
        basins[piece], thickness[piece] = basin_of[root_of(parents, column)], smooth[column]
    return basins, found, thickness


@kernel
def _flood(neighbours: Array, thickness: Array, spans: Array) -> Array:
    """The union-find parents of the columns, with each basin's peak as its root.

    From the thickest down, each column joins its thickest neighbour, so basins meet at passes.
    """
    parents = np.zeros(len(thickness), np.int32)
    for column in _thickest_first(thickness):
        if column == 0:
            continue
        uphill = 0
        for slot in range(9):
            beside = neighbours[column, slot]
            if parents[beside] and thickness[beside] > thickness[uphill]:
                uphill = beside
        parents[column] = column
        if uphill == 0:
            continue
        own = root_of(parents, uphill)
        _join(parents, spans, column, own)
        for slot in range(9):
            beside = neighbours[column, slot]
            if parents[beside] and parents[beside] != own:
                lower, higher = own, root_of(parents, beside)
                if thickness[lower] > thickness[higher]:
                    lower, higher = higher, lower
                tall = spans[higher, 1] - spans[higher, 0]
                short = spans[lower, 1] - spans[lower, 0] < TUNING.short_share * tall
                share = TUNING.short_pass_share if short else TUNING.pass_share
                is_limb = thickness[lower] < TUNING.limb_share * thickness[higher]
                if is_limb or thickness[column] > share * thickness[lower]:
                    _join(parents, spans, lower, higher)
                    own = higher
    return parents


@inline
def _join(parents: Array, spans: Array, lower: int, higher: int) -> None:
    parents[lower] = higher
    spans[higher, 0] = min(spans[higher, 0], spans[lower, 0])
    spans[higher, 1] = max(spans[higher, 1], spans[lower, 1])


@kernel
def _thickest_first(thickness: Array) -> Array:
    """The order of a counting sort, to within 1/1024 of the thickest."""
    most = 0.0
    for value in thickness:
        most = max(most, value)
    levels, starts = np.empty(len(thickness), np.int32), np.zeros(_LEVELS + 1, np.int32)
    for index in range(len(thickness)):
        levels[index] = _LEVELS - 1 - int((_LEVELS - 1) * thickness[index] / most)
        starts[levels[index] + 1] += 1
    for level in range(_LEVELS):
        starts[level + 1] += starts[level]
    order = np.empty(len(thickness), np.int32)
    for index in range(len(thickness)):
        order[starts[levels[index]]] = index
        starts[levels[index]] += 1
    return order
