"""Sums over each tile's neighbourhood, for smooth fields of light and contrast."""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_planar.lanes import LANES, load, store
from fg_planar.tuning import TUNING

_MARGIN = TUNING.near_tiles + TUNING.far_tiles - 2
"""How far the four boxes reach together, in tiles."""


@kernel
def pool(values: Array, far_weight: float) -> Array:
    """(rows, columns, C) float32 blurred twice by the near box, plus `far_weight` times that
    blurred twice more by the far box. The edges are mirrored.

    A single box would invert ripples, and learning would then amplify them.
    """
    rows, columns, channels = values.shape
    line, length = (columns + 2 * _MARGIN) * channels, columns * channels
    size = (rows + 2 * _MARGIN) * line
    planes = np.zeros((3, size + LANES), np.float32)
    near, far, spare = planes[0], planes[1], planes[2]
    flat, sources = values.ravel(), np.empty(line, np.uint64)
    for at in range(line):
        sources[at] = _mirrored(at // channels - _MARGIN, columns) * channels + at % channels
    for row in range(rows + 2 * _MARGIN):
        source, padded = flat[_mirrored(row - _MARGIN, rows) * length :], near[row * line :]
        for at in range(line):
            padded[at] = source[sources[at]]
    # Each box is taken from its first tile on, so the results move up and to the left.
    for step in (line, channels):
        size = _box(near, step, TUNING.near_tiles, size, spare)
        size = _box(spare, step, TUNING.near_tiles, size, near)
    source = near
    for step in (line, channels):
        size = _box(source, step, TUNING.far_tiles, size, spare)
        size = _box(spare, step, TUNING.far_tiles, size, far)
        source = far
    pooled = np.empty_like(values)
    for row in range(rows):
        near_row = near[row * line + (TUNING.far_tiles - 1) * (line + channels) :]
        far_row, out = far[row * line :], pooled.ravel()[row * length :]
        for at in range(length):
            out[at] = near_row[at] + np.float32(far_weight) * far_row[at]
    return pooled


@inline
def _mirrored(index: int, count: int) -> int:
    period = max(2 * count - 2, 1)
    return min(index % period, -index % period)


@inline
def _box(source: Array, step: int, side: int, size: int, out: Array) -> int:
    """Means of `side` values, `step` apart, among the first `size`. Returns how many there are."""
    count = size - (side - 1) * step
    for at in range(0, count, LANES):
        sums = load(source, at)
        for tap in range(1, side):
            sums += load(source, at + tap * step)
        store(out, at, sums * (1 / side))
    return count
