"""How much of the empty room's contrast reaches the image.

Darkness, haze, glare, clipping and a cover all weaken the room's own edges, and would weaken an
object's edges as much. So the edges between tiles are compared with those of the empty room:

    contrast now = contrast in the empty room × gain × transmission

The gain is the change of brightness. The transmission is what remains of an edge beyond that: 1
under any light, less in haze, and 0 on average behind a cover, whether plain or textured.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel, plain
from fg_planar.detectability.tile_means import closed, grown, pooled
from fg_planar.detectability.tuning import TUNING

WEIGHT, TRANSMITTED = range(2)
"""Sums over a tile's edges: their weights, and their weights times their transmissions."""


@dataclass(frozen=True, eq=False)
class Contrast:
    """A frame's tiles against the empty room's. Arrays are (rows, columns) float32."""

    gain: Array
    transmission: Array


def measure_contrast(now: Array, room: Array, weight: Array, local: bool) -> Contrast:
    """Compare (rows, columns) levels. `weight`, 0 to 1, is how far each tile shows background.

    Unless `local`, one transmission holds for the whole view.
    """
    edges = compare_edges(now, room, weight)
    total = np.add(cv2.mean(edges)[:2], 1e-7)
    if local:
        # Haze dulls every part of the view. If one part is clear, plain walls are likely to be.
        parts = cv2.resize(edges, (TUNING.view_parts,) * 2, interpolation=cv2.INTER_AREA)
        parts = parts + TUNING.part_prior_share * total
        clearest = min((parts[..., TRANSMITTED] / parts[..., WEIGHT]).max(), 1.0)
        prior = TUNING.prior_edges, TUNING.prior_edges * clearest, 0, 0
        transmission = pooled(cv2.add(edges, prior))[..., 0]
    else:
        transmission = np.full_like(now, total[TRANSMITTED] / total[WEIGHT])
    gain = local_gains(now[..., None], room[..., None], weight)[..., 0]
    return Contrast(gain, transmission.clip(0, 1))


def local_gains(now: Array, room: Array, weight: Array) -> Array:
    """(rows, columns, C) smooth gains from the room's tile colours to the frame's."""
    return pooled(_weighted_ratios(plain(now), plain(room), weight))


@kernel
def _weighted_ratios(now: Array, room: Array, weight: Array) -> Array:
    rows, columns, channels = now.shape
    weighted, black = np.empty((rows, columns, 1 + channels), np.float32), TUNING.black_levels
    for row in range(rows):
        for column in range(columns):
            weighted[row, column, 0] = share = weight[row, column]
            for channel in range(channels):
                ratio = (now[row, column, channel] + black) / (room[row, column, channel] + black)
                weighted[row, column, 1 + channel] = share * ratio
    return weighted


def find_covers(now: Array, room: Array, changed: Array, counted: Array) -> Array:
    """The inner tiles of large `changed` regions in which the room's edges are gone.

    Part of a cover may be foreground while the rest, of a wall's hue, passes for shadow. That
    rest has no edges of its own to judge by, so the region is judged as a whole.
    """
    least = TUNING.cover_share * np.count_nonzero(counted)
    covers = np.zeros_like(changed)
    if np.count_nonzero(changed) < least:
        return covers
    _, labels = cv2.connectedComponents(changed.view(np.uint8), connectivity=4)
    edges = compare_edges(now, room, changed.astype(np.float32))
    for label in np.flatnonzero(np.bincount(labels[changed]) >= least):
        region = labels == label
        weight, transmitted = edges[region].sum(axis=0)
        if transmitted < TUNING.cover_transmission * weight:
            covers |= region
    return ~grown(~closed(covers)) if covers.any() else covers


@kernel
def compare_edges(now: Array, room: Array, weight: Array) -> Array:
    """(rows, columns, 2) sums over the edges between each tile and its four neighbours."""
    rows, columns = now.shape
    sums = np.zeros((rows, columns, 2), np.float32)
    faint, clear = TUNING.faint_edge_levels, TUNING.clear_edge_levels
    for row in range(rows):
        for column in range(columns):
            here, before = now[row, column], room[row, column]
            if here > TUNING.clipped_levels and before < TUNING.unclipped_levels:
                sums[row, column, WEIGHT] += weight[row, column]
            for y, x in ((row, column + 1), (row + 1, column)):
                if y == rows or x == columns or abs(room[y, x] - before) <= faint:
                    continue
                step = room[y, x] - before
                share = min((abs(step) - faint) / (clear - faint), 1.0)
                share *= min(weight[row, column], weight[y, x])
                gain = (now[y, x] + here + TUNING.black_levels) / (room[y, x] + before)
                kept = (now[y, x] - here) / (step * gain)
                if abs(kept) > TUNING.new_edge_ratio:
                    continue
                for at_row, at_column in ((row, column), (y, x)):
                    sums[at_row, at_column, WEIGHT] += share
                    sums[at_row, at_column, TRANSMITTED] += share * kept
    return sums


def probability_of_showing(contrast: Array, threshold: Array) -> Array:
    """The share of objects that differ by more than `threshold`, if `contrast` is their median."""
    return 1 / (1 + (threshold / (contrast + 1e-3)) ** TUNING.contrast_exponent)
