"""Neighbouring pixels settle on one answer, by passing messages along rows and columns."""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_planar.adaptive.lanes import load, store, total
from fg_planar.adaptive.tiles import TILE

ODDS, LEFT_LINK, UP_LINK, DOWN, UP, SIDEWAYS, BELIEF = range(7)
FIELD_PLANES = 7
MIX = 0.5
SHARP = 40.0
DOUBT = 110.0
DOUBT_LO = 0.3


@kernel
def _along_columns(field: Array, strips: Array) -> None:
    _, height, width = field.shape
    size = height * width
    for index in range(len(strips)):
        at = strips[index, 0]
        above, link = at - width, load(field, at + UP_LINK * size)
        told = load(field, above) - 1 + load(field, above + DOWN * size)
        told += MIX * load(field, above + SIDEWAYS * size)
        store(field, at + DOWN * size, min(max(told, 0 - link), link))
        at = strips[len(strips) - 1 - index, 0]
        below = at + width
        link = load(field, below + UP_LINK * size)
        told = load(field, below) - 1 + load(field, below + UP * size)
        told += MIX * load(field, below + SIDEWAYS * size)
        store(field, at + UP * size, min(max(told, 0 - link), link))


@kernel
def _along_rows(field: Array, strips: Array) -> None:
    size = field.shape[1] * field.shape[2]
    for index in range(len(strips)):
        at = strips[index, 0]
        vertical = load(field, at + DOWN * size) + load(field, at + UP * size)
        store(field, at + BELIEF * size, load(field, at) - 1 + MIX * vertical)
    own, link, out = field[BELIEF].ravel(), field[LEFT_LINK].ravel(), field[SIDEWAYS].ravel()
    first = 0
    while first < len(strips):
        last = first
        while last + 1 < len(strips) and strips[last + 1, 0] == strips[last, 0] + TILE:
            last += 1
        start, end = np.uint64(strips[first, 0]), np.uint64(strips[last, 0] + TILE)
        told = np.float32(-1)
        for x in range(start, end):
            told = min(max(told, -link[x]), link[x])
            out[x] = told
            told += own[x]
        told = np.float32(-1)
        for step in range(start, end):
            x = end + start - step - np.uint64(1)
            out[x] += told
            told = min(max(told + own[x], -link[x]), link[x])
        first = last + 1


@kernel
def _believe(field: Array, strips: Array, probability: Array) -> None:
    size = field.shape[1] * field.shape[2]
    for index in range(len(strips)):
        at = strips[index, 0]
        belief = load(field, at) - 1 + load(field, at + SIDEWAYS * size)
        belief += load(field, at + DOWN * size) + load(field, at + UP * size)
        store(probability, at, min(max(128 + SHARP * belief, 0), 255))


def smooth(field: Array, strips: Array) -> Array:
    """A plane of probabilities from the field's odds and links."""
    probability = np.zeros(field.shape[1:], np.uint8)
    _along_columns(field, strips)
    _along_rows(field, strips)
    _along_columns(field, strips)
    _believe(field, strips, probability)
    return probability


@kernel
def busy_tiles(probability: Array, strips: Array) -> Array:
    """The tiles that hold foreground."""
    height, width = probability.shape
    busy = np.zeros(height // TILE * (width // TILE), np.uint8)
    for index in range(len(strips)):
        busy[strips[index, 1]] |= total(load(probability, strips[index, 0]) > 127) > 0
    return busy.reshape(height // TILE, width // TILE)


@kernel
def keep_doubts(field: Array, near: Array, strips: Array, probability: Array) -> None:
    """Near foreground, weak evidence stays as a probability for fusion. Elsewhere it is cleared."""
    width, tiles = probability.shape[1], near.ravel()
    for index in range(len(strips)):
        at = strips[index, 0]
        if tiles[strips[index, 1]]:
            odds = load(field, at - 1) + load(field, at + 1)
            odds += load(field, at - width) + load(field, at + width)
            odds = min(odds * 0.25, load(field, at)) - 1
            doubt = min(1 + odds * (1 / DOUBT_LO), 1) * DOUBT
            store(probability, at, max(load(probability, at), doubt))
        else:
            store(probability, at, 0)
