"""The shift of a shaking camera's picture against its background."""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_planar.adaptive.tiles import TILE
from fg_planar.adaptive.tuning import TUNING
from fg_planar.lanes import load, spread, store, total

Shift = tuple[float, float]
"""x and y, in pixels."""
UNMOVED = (0.0, 0.0)


@kernel
def choose_anchors(green: Array, noise: Array) -> Array:
    """Flat indices of the tile with the clearest corner, or else edge, in each cell of a grid."""
    height, width = green.shape
    cells = TUNING.anchor_cells
    border = TUNING.reach_px // TILE + 2
    rows, columns = height // TILE - 2 * border, width // TILE - 2 * border
    best = np.zeros(cells * cells, np.float32)
    anchors = np.zeros(cells * cells, np.int64)
    for row in range(rows):
        for column in range(columns):
            corner = ((row + border) * width + column + border) * TILE
            across = down = variance = spread(0)
            for at in range(corner, corner + TILE * width, 2 * width):
                here = load(green, at)
                across += abs(load(green, at + 2) - here)
                down += abs(load(green, at + 2 * width) - here)
                variance += load(noise, at)
            weaker, stronger = min(total(across), total(down)), max(total(across), total(down))
            slope = (weaker + TUNING.edge_anchor_weight * stronger) / (4 * TILE)
            clarity = slope * slope * 4 * TILE / total(variance)
            cell = row * cells // rows * cells + column * cells // columns
            if slope > TUNING.anchor_slope_levels and clarity > max(best[cell], 1):
                best[cell], anchors[cell] = clarity, corner
    count = 0
    for cell in range(len(anchors)):
        anchors[count] = anchors[cell]
        count += best[cell] > 0
    return anchors[:count]


@kernel
def _misfit(frame: Array, green: Array, anchors: Array, dx: int, dy: int) -> float:
    """0 if every anchor lies at this shift, under any light, and 1 if none does."""
    width = green.shape[1]
    misfit = np.float32(0)
    for corner in anchors:
        seen_sum = known_sum = seen_power = known_power = product = spread(0)
        for row in range(4):
            at = corner + 2 * row * width
            seen, known = load(frame, at + dy * width + dx), load(green, at)
            seen_sum += seen
            known_sum += known
            seen_power += seen * seen
            known_power += known * known
            product += seen * known
        a, b, share = total(seen_sum), total(known_sum), np.float32(1 / (4 * TILE))
        power = (total(seen_power) - a * a * share) * (total(known_power) - b * b * share)
        correlation = (total(product) - a * b * share) / np.sqrt(max(power, np.float32(1)))
        misfit += min(np.float32(2) * (np.float32(1) - correlation), np.float32(1))
    return float(misfit) / len(anchors)


@inline
def _vertex(before: float, at: float, after: float) -> float:
    """Where the parabola through three values at −1, 0 and 1 is lowest, within half a step."""
    return min(max(0.5 * (before - after) / max(before - 2 * at + after, 1e-3), -0.5), 0.5)


@kernel
def find_shift(frame: Array, green: Array, anchors: Array) -> Shift:
    """Where the background's pixel (x, y) is in the frame's green plane, less (x, y)."""
    if len(anchors) < TUNING.fewest_anchors:
        return UNMOVED
    reach = TUNING.reach_px
    zero = x = y = len(anchors) * 0  # A literal 0 would compile `_misfit` a second time.
    best = _misfit(frame, green, anchors, x, y)
    # A crowd hides many anchors, but those that it leaves are in their places.
    placed = 0
    for index in range(len(anchors) if best > TUNING.good_misfit else 0):
        placed += _misfit(frame, green, anchors[index : index + 1], x, y) < TUNING.good_misfit
    if best > TUNING.good_misfit and placed < TUNING.placed_share * len(anchors):
        for dy in range(-reach, reach + 1, 2):
            for dx in range(-reach + dy // 2 % 2, reach + 1, 2):
                misfit = _misfit(frame, green, anchors, dx, dy)
                if misfit < best:
                    best, x, y = misfit, dx, dy
    while True:
        left = _misfit(frame, green, anchors, x - 1, y)
        right = _misfit(frame, green, anchors, x + 1, y)
        up = _misfit(frame, green, anchors, x, y - 1)
        down = _misfit(frame, green, anchors, x, y + 1)
        lowest = min(left, right, up, down)
        if lowest >= best or max(abs(x), abs(y)) > reach:
            break
        best = lowest
        if lowest == min(left, right):
            x += 1 if right < left else -1
        else:
            y += 1 if down < up else -1
    shift_x, shift_y = x + _vertex(left, best, right), y + _vertex(up, best, down)
    # Water and crowds drift as one, but a shaking camera leaves nothing in its place.
    stayed = 0
    for index in range(len(anchors) if x or y else 0):
        anchor = anchors[index : index + 1]
        misfit = _misfit(frame, green, anchor, zero, zero)
        stayed += misfit < TUNING.good_misfit and misfit + TUNING.stayed_margin < _misfit(
            frame, green, anchor, x, y
        )
    doubtful = best > TUNING.poor_misfit or stayed > TUNING.stayed_share * len(anchors)
    if doubtful or max(abs(shift_x), abs(shift_y)) < TUNING.smallest_shift_px:
        return UNMOVED
    return shift_x, shift_y


@kernel
def resample(plane: Array, dx: float, dy: float, out: Array) -> None:
    """out(x, y) = plane(x + dx, y + dy), wherever that lies in the plane."""
    height, width = plane.shape
    left, top = int(np.floor(dx)), int(np.floor(dy))
    across, down = dx - left, dy - top
    first, last = max(0, -left), min(width, width - left - 1) - TILE
    if last < first:
        return
    for y in range(max(0, -top), min(height, height - top - 1)):
        for strip in range(first, last + TILE, TILE):
            x = min(strip, last)
            at = (y + top) * width + x + left
            upper = load(plane, at) * (1 - across) + load(plane, at + 1) * across
            lower = load(plane, at + width) * (1 - across) + load(plane, at + width + 1) * across
            store(out, y * width + x, upper + (lower - upper) * down + 0.5)


def steadied(frame: Array, shift: Shift, mean: Array, size: tuple[int, int]) -> Array:
    """The frame's planes, moved onto the background's. What is out of view counts as unchanged."""
    moved = frame.copy()
    for plane, out in zip(frame, moved, strict=True):
        resample(plane, *shift, out)
    left, top = (max(0, int(np.ceil(TILE - d - 0.5))) for d in shift)
    right, bottom = int(TILE + size[1] - shift[0] + 0.5), int(TILE + size[0] - shift[1] + 0.5)
    for unseen in (np.s_[:, :top], np.s_[:, bottom:], np.s_[..., :left], np.s_[..., right:]):
        moved[unseen] = mean[unseen]
    return moved
