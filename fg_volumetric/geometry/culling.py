"""Culling: discarding whole blocks by their image boxes, so that work follows what is occupied."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.geometry.projector import UNSEEN, WHOLLY, VoxelProjector, box_holds

BLOCKS_AT_ONCE = 4096
NOTHING = np.empty((0, 0), np.int32)
"""In place of an integral image, for a camera that is to have no misses, or no hits."""
_NEVER = 127


class CullingTest(NamedTuple):
    """Integral images over one camera's cells."""

    projector: VoxelProjector
    allowed: Array
    """A block that the camera sees wholly, and that touches none of these cells, is a miss."""
    wanted: Array
    """A block that touches one of these cells is a hit."""


def cull(
    tests: Sequence[CullingTest],
    min_hits: int,
    max_misses: int,
    among: Array | None = None,
    sure_hits: int = _NEVER,
) -> Array:
    """The blocks with `min_hits` and at most `max_misses`, or with `sure_hits` and any misses.

    Only those `among` some blocks are tried, if given.
    """
    if sum(test.wanted is not NOTHING for test in tests) < min_hits:
        return np.empty(0, np.int32)
    limits = min_hits, max_misses, sure_hits
    if among is None:
        members = tests[0].projector.blocks.members
        levels = [(test.projector.group_boxes, test.projector.group_extent) for test in tests]
        groups = _cull_level(np.arange(len(members), dtype=np.int32), levels, tests, *limits)
        among = members.take(groups, axis=0).ravel()
    levels = [(test.projector.boxes, test.projector.extent) for test in tests]
    return _cull_level(among.copy(), levels, tests, *limits)


def batches(blocks: Array) -> Iterator[Array]:
    """At least one batch, each small enough that a full room takes no more memory than a sparse."""
    for start in range(0, max(len(blocks), 1), BLOCKS_AT_ONCE):
        yield blocks[start : start + BLOCKS_AT_ONCE]


def _cull_level(
    items: Array,
    levels: Sequence[tuple[Array, Array]],
    tests: Sequence[CullingTest],
    min_hits: int,
    max_misses: int,
    sure_hits: int,
) -> Array:
    # Misses are counted apart after all hits, which are rarer, unless one reading gives both.
    passes = [
        (*level, test.wanted, True, test.wanted is test.allowed)
        for level, test in zip(levels, tests, strict=True)
        if test.wanted is not NOTHING
    ]
    hits_to_come, count, counts = len(passes), len(items), np.zeros((len(items), 2), np.int8)
    passes += [
        (*level, test.allowed, False, True)
        for level, test in zip(levels, tests, strict=True)
        if test.allowed is not NOTHING and test.allowed is not test.wanted
    ]
    for each in passes:
        hits_to_come = max(hits_to_come - 1, 0)
        limits = min_hits - hits_to_come, max_misses, sure_hits - hits_to_come
        count = count and _count_votes(items, counts, count, *each, *limits)
    return items[:count]


@kernel
def _count_votes(
    items: Array,
    counts: Array,
    count: int,
    boxes: Array,
    extent: Array,
    integral: Array,
    count_hits: bool,
    count_misses: bool,
    min_hits: int,
    max_misses: int,
    sure_hits: int,
) -> int:
    """Add one camera's hits or misses, and move the items that remain to the front."""
    kept = np.uint32(0)
    for n in range(count):
        item = np.uint32(items[n])
        holds = box_holds(integral, boxes, item)
        hits = counts[n, 0] + (count_hits & holds & (extent[item] != UNSEEN))
        misses = counts[n, 1] + (count_misses & (not holds) & (extent[item] == WHOLLY))
        items[kept], counts[kept, 0], counts[kept, 1] = item, hits, misses
        kept += np.uint32((hits >= min_hits) & (misses <= max_misses) | (hits >= sure_hits))
    return int(kept)
