"""Neighbouring pixels settle on one answer, by passing messages along rows and columns.

This is min-sum belief propagation on a binary Markov field: a pixel passes on its odds and the
message that it got, limited to the strength of the link. So evidence spreads through what is
doubtful but smooth, such as a plain shirt, and stops at edges.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_planar.adaptive.tiles import ABOVE, CORNER, LEFT, TILE
from fg_planar.adaptive.tuning import TUNING
from fg_planar.lanes import Lanes, load, spread, store, total, transpose

PLANES = 5
ODDS, LEFT_LINK, UP_LINK, OWN, MESSAGES = range(PLANES)
"""A field is (N, PLANES, TILE, TILE) float32 for a list of tiles. Its planes hold a pixel's odds;
its links to the left and upwards; its odds with the messages from across; and the sum of the
messages along."""
BLOCK = TILE * TILE
FIELD = PLANES * BLOCK
"""The flat steps from plane to plane of a field, and from tile to tile."""
ODDS_UNIT = 100
"""In a uint8 plane, odds are stored plus 1 and times this, so that 0 is certain background."""


@kernel
def smooth(field: Array, listed: Array, shape: tuple[int, int]) -> Array:
    """A uint8 plane of scores, with foreground from 128, from the odds and links of `listed` tiles.

    Messages pass along columns, rows and columns again. This uses the field up.
    """
    scores = np.zeros(shape, np.uint8)
    above, left = listed[:, ABOVE], listed[:, LEFT]
    pass_messages(field, above, ODDS, UP_LINK, 0.0)
    for first in range(0, field.size, FIELD):
        _cross(field, first)
        transpose(field, first + OWN * BLOCK)
        transpose(field, first + LEFT_LINK * BLOCK)
    pass_messages(field, left, OWN, LEFT_LINK, -1.0)
    for first in range(0, field.size, FIELD):
        transpose(field, first + MESSAGES * BLOCK)
        _cross(field, first)
        for y in range(TILE):
            at = first + y * TILE
            store(field, at, load(field, at) + load(field, at + MESSAGES * BLOCK))
    pass_messages(field, above, OWN, UP_LINK, 0.0)
    for place in range(len(listed)):
        corner = listed[place, CORNER]
        for y in range(TILE):
            at = place * FIELD + y * TILE
            belief = load(field, at) + load(field, at + MESSAGES * BLOCK)
            score = min(max(128 + TUNING.score_per_odds * belief, 0), 255)
            store(scores, corner + y * shape[1], score)
    return scores


@inline
def _cross(field: Array, first: int) -> None:
    """Fill a tile's `OWN` from its odds and messages, for the pass that crosses the last."""
    for y in range(TILE):
        at = first + y * TILE
        across = TUNING.crossing_weight * load(field, at + MESSAGES * BLOCK)
        store(field, at + OWN * BLOCK, load(field, at + ODDS * BLOCK) + across)


@inline
def pass_messages(field: Array, before: Array, own: int, link: int, last: float) -> None:
    """Fill `MESSAGES`, both ways along the first axis of each tile, from the planes given.

    `before` is the place of the tile that precedes each. A chain of tiles starts from certain
    background, and gets the message `last` at its end.
    """
    count = len(field)
    carried = np.full((count + 1, TILE), -1, np.float32)
    for place in range(count):
        message = load(carried, before[place] * TILE)
        for y in range(TILE):
            at = place * FIELD + y * TILE
            limit = load(field, at + link * BLOCK)
            message = min(max(message, 0 - limit), limit)
            store(field, at + MESSAGES * BLOCK, message)
            message += load(field, at + own * BLOCK)
        store(carried, place * TILE, message)
    for place in range(count):
        store(carried, place * TILE, last)
    for place in range(count - 1, -1, -1):
        message = load(carried, place * TILE)
        for y in range(TILE):
            at = place * FIELD + (TILE - 1 - y) * TILE
            limit = load(field, at + link * BLOCK)
            store(field, at + MESSAGES * BLOCK, load(field, at + MESSAGES * BLOCK) + message)
            message = min(max(message + load(field, at + own * BLOCK), 0 - limit), limit)
        store(carried, before[place] * TILE, message)


@kernel
def near_foreground(scores: Array, listed: Array, near: Array) -> int:
    """Set to 1 the `listed` tiles that hold foreground, and their eight neighbours.

    Returns the area of the foreground.
    """
    width, area = scores.shape[1], np.float32(0)
    for place in range(len(listed)):
        corner, found = listed[place, CORNER], spread(0)
        for y in range(TILE):
            found += load(scores, corner + y * width) > 127
        if total(found):
            area += total(found)
            row, column = corner // (TILE * width), corner % width // TILE
            for down in range(3):
                for across in range(3):
                    near[row - 1 + down, column - 1 + across] = 1
    return int(area)


@kernel
def grade(decided: Array, pixels: Array, near: Array, listed: Array) -> Array:
    """Scores for the `listed` tiles that are `near`: weak evidence is kept for fusion, and a pixel
    on an outline gets the share of it that the object covers, so that outlines scale up sharply.

    `pixels` is two uint8 planes: the odds, and the size of the residual.
    """
    width, size = decided.shape[1], decided.size
    scores = np.zeros_like(decided)
    for place in range(len(listed)):
        corner = listed[place, CORNER]
        if not near[corner // (TILE * width), corner % width // TILE]:
            continue
        for at in range(corner, corner + TILE * width, width):
            odds = load(pixels, at) * (1 / ODDS_UNIT) - 1
            around = load(pixels, at - 1) + load(pixels, at + 1)
            around += load(pixels, at - width) + load(pixels, at + width)
            weak = 1 - min(around * (0.25 / ODDS_UNIT) - 1, odds) * (1 / TUNING.weakest_odds)
            own = TUNING.borrowed_score + TUNING.own_score_per_odds * max(odds, 0)
            own = max(min(load(decided, at), own), min(weak, 1) * TUNING.weak_score)
            left, right = load(decided, at - 1) > 127, load(decided, at + 1) > 127
            up, down = load(decided, at - width) > 127, load(decided, at + width) > 127
            inner = (own > 127) * (left + right + up + down < 3.5)
            outer = (own < 127.5) * (left + right + up + down > 0.5)
            if total(inner + outer):
                here = at + size
                peak = max(_inside(pixels, here, -1) * left, _inside(pixels, here, 1) * right)
                peak = max(peak, _inside(pixels, here, -width) * up)
                peak = max(peak, _inside(pixels, here, width) * down)
                cover = min(load(pixels, here) * TUNING.full_cover_score / (peak + 1), 255)
                inner_score = min(cover, own + TUNING.outline_gain_score)
                own += inner * (inner_score - own) + outer * (min(cover, 127) - own)
            store(scores, at, own)
    return scores


@inline
def _inside(pixels: Array, at: int, step: int) -> Lanes:
    """The size of the residual within an outline, which lies towards `step`."""
    second = TUNING.second_neighbour_weight * load(pixels, at + 2 * step)
    return max(load(pixels, at + step), second)
