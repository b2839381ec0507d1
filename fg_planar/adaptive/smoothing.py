"""Neighbouring pixels settle on one answer, by passing messages along rows and columns.

This is min-sum belief propagation on a binary Markov field: a pixel passes on its odds and the
message that it got, limited to the strength of the link. So evidence spreads through what is
doubtful but smooth, such as a plain shirt, and stops at edges.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_planar.adaptive.lanes import Lanes, load, spread, store, total
from fg_planar.adaptive.tiles import TILE, clear
from fg_planar.adaptive.tuning import TUNING

PLANES = 7
ODDS, LEFT_LINK, UP_LINK, DOWN, UP, SIDEWAYS, OWN = range(PLANES)
"""The planes of the field: a pixel's odds; its links to the left and upwards; the messages that it
gets from above, from below and along its row; and its odds with the vertical messages. Odds are
stored plus 1, so that zeros, outside the strips, are certain background."""


def smooth(field: Array, strips: Array) -> Array:
    """A uint8 plane of scores from the field's odds and links, with foreground from 128."""
    clear(field[SIDEWAYS : SIDEWAYS + 1], strips)
    scores = np.zeros(field.shape[1:], np.uint8)
    _along_columns(field, strips)
    _along_rows(field, strips)
    _along_columns(field, strips)
    _believe(field, strips, scores)
    return scores


@kernel
def _along_columns(field: Array, strips: Array) -> None:
    _, height, width = field.shape
    size = height * width
    for index in range(len(strips)):
        at = strips[index, 0]
        above, link = at - width, load(field, at + UP_LINK * size)
        message = load(field, above) - 1 + load(field, above + DOWN * size)
        message += TUNING.crossing_weight * load(field, above + SIDEWAYS * size)
        store(field, at + DOWN * size, min(max(message, 0 - link), link))
        at = strips[len(strips) - 1 - index, 0]
        below = at + width
        link = load(field, below + UP_LINK * size)
        message = load(field, below) - 1 + load(field, below + UP * size)
        message += TUNING.crossing_weight * load(field, below + SIDEWAYS * size)
        store(field, at + UP * size, min(max(message, 0 - link), link))


@kernel
def _along_rows(field: Array, strips: Array) -> None:
    size = field.shape[1] * field.shape[2]
    for index in range(len(strips)):
        at = strips[index, 0]
        vertical = load(field, at + DOWN * size) + load(field, at + UP * size)
        store(field, at + OWN * size, load(field, at) - 1 + TUNING.crossing_weight * vertical)
    own, link, out = field[OWN].ravel(), field[LEFT_LINK].ravel(), field[SIDEWAYS].ravel()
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
def _believe(field: Array, strips: Array, scores: Array) -> None:
    size = field.shape[1] * field.shape[2]
    for index in range(len(strips)):
        at = strips[index, 0]
        belief = load(field, at) - 1 + load(field, at + SIDEWAYS * size)
        belief += load(field, at + DOWN * size) + load(field, at + UP * size)
        store(scores, at, min(max(128 + TUNING.score_per_odds * belief, 0), 255))


@inline
def _sorted(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    low, high = min(a, b), max(a, b)
    return min(low, c), max(low, min(high, c)), max(high, c)


@inline
def _sorted_row(scores: Array, at: int) -> tuple[Lanes, Lanes, Lanes]:
    return _sorted(load(scores, at - 1), load(scores, at), load(scores, at + 1))


@kernel
def median_filtered(scores: Array, strips: Array) -> Array:
    """The 3 × 3 median of a uint8 plane within the strips, and 0 outside them."""
    width, filtered = scores.shape[1], np.zeros_like(scores)
    for index in range(len(strips)):
        at = strips[index, 0]
        a, b = _sorted_row(scores, at - width), _sorted_row(scores, at)
        c = _sorted_row(scores, at + width)
        low, high = max(max(a[0], b[0]), c[0]), min(min(a[2], b[2]), c[2])
        store(filtered, at, _sorted(low, _sorted(a[1], b[1], c[1])[1], high)[1])
    return filtered


@kernel
def occupied_tiles(scores: Array, strips: Array) -> Array:
    """1 for the tiles that hold foreground."""
    height, width = scores.shape
    occupied = np.zeros(height // TILE * (width // TILE), np.uint8)
    for index in range(len(strips)):
        occupied[strips[index, 1]] |= total(load(scores, strips[index, 0]) > 127) > 0
    return occupied.reshape(height // TILE, width // TILE)


@kernel
def grade(decided: Array, field: Array, strength: Array, near: Array, strips: Array) -> Array:
    """Scores for the `near` tiles: weak evidence is kept for fusion, and a pixel on an
    outline gets the share of it that the object covers, so that outlines scale up sharply."""
    width, tiles = decided.shape[1], near.ravel()
    scores = np.zeros_like(decided)
    for index in range(len(strips)):
        at = strips[index, 0]
        if not tiles[strips[index, 1]]:
            continue
        odds = peak = neighbours = spread(0)
        for step in (-1, 1, -width, width):
            foreground = load(decided, at + step) > 127
            neighbours += foreground
            inside = max(
                load(strength, at + step),
                TUNING.second_neighbour_weight * load(strength, at + 2 * step),
            )
            peak = max(peak, inside * foreground)
            odds += load(field, at + step)
        odds = min(odds * 0.25, load(field, at)) - 1
        own = min(
            load(decided, at),
            TUNING.borrowed_score + TUNING.own_score_per_odds * max(load(field, at) - 1, 0),
        )
        own = max(own, min(1 - odds / TUNING.weakest_odds, 1) * TUNING.weak_score)
        cover = min(load(strength, at) * TUNING.full_cover_score / (peak + 1), 255)
        inner = (own > 127) * (neighbours < 3.5)
        outer = (own < 127.5) * (neighbours > 0.5)
        inner_score = min(cover, min(own + TUNING.outline_gain_score, 255))
        store(scores, at, own + inner * (inner_score - own) + outer * (min(cover, 127) - own))
    return scores
