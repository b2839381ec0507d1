"""Neighbouring pixels settle on one answer, by passing messages along rows and columns.

This is min-sum belief propagation on a binary Markov field: a pixel passes on its odds and what
it was told, limited to the strength of the link. So evidence spreads through what is doubtful
but smooth, such as a plain shirt, and stops at edges.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_planar.adaptive.lanes import load, spread, store, total
from fg_planar.adaptive.tiles import TILE

FIELD_PLANES = 7
ODDS, LEFT_LINK, UP_LINK, DOWN, UP, SIDEWAYS, SCRATCH = range(FIELD_PLANES)
"""Odds are stored plus 1, so that a plane of zeros, outside the strips, is certain background."""

ACROSS = 0.5
"""The weight of a row's messages in a column, and of a column's in a row."""
LEVELS_PER_ODDS = 40.0
WEAKEST_DOUBT, STRONGEST_DOUBT = -0.3, 110.0
"""Odds from the first value up to 0 are kept as probabilities up to the second."""
FULL_COVER = 225.0
"""For an outline pixel as strong as those inside. It is under 255, as blur spreads objects."""
BORROWED = 150.0
"""The probability of a pixel that is foreground only because of its neighbours."""


def smooth(field: Array, strips: Array) -> Array:
    """A plane of probabilities from the field's odds and links. Its other planes must be zero."""
    probability = np.zeros(field.shape[1:], np.uint8)
    _along_columns(field, strips)
    _along_rows(field, strips)
    _along_columns(field, strips)
    _believe(field, strips, probability)
    return probability


@kernel
def _along_columns(field: Array, strips: Array) -> None:
    _, height, width = field.shape
    size = height * width
    for index in range(len(strips)):
        at = strips[index, 0]
        above, link = at - width, load(field, at + UP_LINK * size)
        told = load(field, above) - 1 + load(field, above + DOWN * size)
        told += ACROSS * load(field, above + SIDEWAYS * size)
        store(field, at + DOWN * size, min(max(told, 0 - link), link))
        at = strips[len(strips) - 1 - index, 0]
        below = at + width
        link = load(field, below + UP_LINK * size)
        told = load(field, below) - 1 + load(field, below + UP * size)
        told += ACROSS * load(field, below + SIDEWAYS * size)
        store(field, at + UP * size, min(max(told, 0 - link), link))


@kernel
def _along_rows(field: Array, strips: Array) -> None:
    size = field.shape[1] * field.shape[2]
    for index in range(len(strips)):
        at = strips[index, 0]
        vertical = load(field, at + DOWN * size) + load(field, at + UP * size)
        store(field, at + SCRATCH * size, load(field, at) - 1 + ACROSS * vertical)
    own, link, out = field[SCRATCH].ravel(), field[LEFT_LINK].ravel(), field[SIDEWAYS].ravel()
    first = 0
    while first < len(strips):
        last = first
        while last + 1 < len(strips) and strips[last + 1, 0] == strips[last, 0] + TILE:
            last += 1
        start, end = np.uint64(strips[first, 0]), np.uint64(strips[last, 0] + TILE)
        # Both ways in one loop, since each step waits for the one before it.
        rightwards = leftwards = np.float32(-1)
        for x in range(start, end):
            back = end + start - x - np.uint64(1)
            rightwards = min(max(rightwards, -link[x]), link[x])
            out[x] += rightwards
            rightwards += own[x]
            out[back] += leftwards
            leftwards = min(max(leftwards + own[back], -link[back]), link[back])
        first = last + 1


@kernel
def _believe(field: Array, strips: Array, probability: Array) -> None:
    size = field.shape[1] * field.shape[2]
    for index in range(len(strips)):
        at = strips[index, 0]
        belief = load(field, at) - 1 + load(field, at + SIDEWAYS * size)
        belief += load(field, at + DOWN * size) + load(field, at + UP * size)
        store(probability, at, min(max(128 + LEVELS_PER_ODDS * belief, 0), 255))


@kernel
def busy_tiles(probability: Array, strips: Array) -> Array:
    """The tiles that hold foreground."""
    height, width = probability.shape
    busy = np.zeros(height // TILE * (width // TILE), np.uint8)
    for index in range(len(strips)):
        busy[strips[index, 1]] |= total(load(probability, strips[index, 0]) > 127) > 0
    return busy.reshape(height // TILE, width // TILE)


@kernel
def grade(decided: Array, field: Array, strength: Array, near: Array, strips: Array) -> Array:
    """Probabilities for the `near` tiles: weak evidence is kept for fusion, and a pixel on an
    outline gets the share of it that the object covers, so that outlines scale up sharply."""
    width, tiles = decided.shape[1], near.ravel()
    probability = np.zeros_like(decided)
    for index in range(len(strips)):
        at = strips[index, 0]
        if not tiles[strips[index, 1]]:
            continue
        odds = peak = neighbours = spread(0)
        for step in (-1, 1, -width, width):
            foreground = load(decided, at + step) > 127
            neighbours += foreground
            inside = max(load(strength, at + step), 0.9 * load(strength, at + 2 * step))
            peak = max(peak, inside * foreground)
            odds += load(field, at + step)
        odds = min(odds * 0.25, load(field, at)) - 1
        own = min(load(decided, at), BORROWED + 400 * max(load(field, at) - 1, 0))
        own = max(own, min(1 - odds / WEAKEST_DOUBT, 1) * STRONGEST_DOUBT)
        cover = min(load(strength, at) * FULL_COVER / (peak + 1), 255)
        inner = (own > 127) * (neighbours < 3.5)
        outer = (own < 127.5) * (neighbours > 0.5)
        store(
            probability,
            at,
            own + inner * (min(cover, min(own + 20, 255)) - own) + outer * (min(cover, 127) - own),
        )
    return probability
