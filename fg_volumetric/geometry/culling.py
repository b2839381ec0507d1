"""Culling: discarding whole blocks by their image boxes, so that work follows what is occupied."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.geometry.blocks import Blocks
from fg_volumetric.geometry.projector import UNSEEN, WHOLLY, VoxelProjector, box_holds

BLOCKS_AT_ONCE = 4096
NOTHING = np.empty((0, 0), np.int32)
"""In place of an integral image with no marked cell."""


class CullingTest(NamedTuple):
    """Integral images over one camera's cells."""

    projector: VoxelProjector
    allowed: Array
    """A block that the camera sees wholly, and that touches none of these cells, is a miss."""
    wanted: Array
    """A block that touches one of these cells is a hit."""


def cull(layout: Blocks, tests: Sequence[CullingTest], min_hits: int, max_misses: int) -> Array:
    """The blocks with enough hits and few enough misses."""
    # Those that can have no hit are applied last, when few blocks are left.
    tests = sorted(tests, key=lambda test: test.wanted is NOTHING)
    groups = np.arange(len(layout.members), dtype=np.int32)
    levels = [(test.projector.group_boxes, test.projector.group_extent) for test in tests]
    blocks = layout.members[_cull_level(groups, levels, tests, min_hits, max_misses)].ravel()
    levels = [(test.projector.boxes, test.projector.extent) for test in tests]
    return _cull_level(blocks, levels, tests, min_hits, max_misses)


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
) -> Array:
    counts = np.zeros((len(items), 2), np.int8)
    count, tests_left = len(items), sum(test.wanted is not NOTHING for test in tests)
    for (boxes, extent), (_, allowed, wanted) in zip(levels, tests, strict=True):
        tests_left -= wanted is not NOTHING
        hits_by_now = min_hits - tests_left
        count = _count_votes(
            items, counts, count, boxes, extent, allowed, wanted, hits_by_now, max_misses
        )
    return items[:count]


@kernel
def _count_votes(
    items: Array,
    counts: Array,
    count: int,
    boxes: Array,
    extent: Array,
    allowed: Array,
    wanted: Array,
    min_hits: int,
    max_misses: int,
) -> int:
    """Add one camera's hits and misses, and move the items that remain to the front."""
    kept = 0
    for n in range(count):
        item, hits, misses = items[n], counts[n, 0] + 0, counts[n, 1] + 0
        if extent[item] != UNSEEN:
            if box_holds(allowed, boxes, item):
                hits += len(wanted) and box_holds(wanted, boxes, item)
            else:
                misses += extent[item] == WHOLLY
        items[kept], counts[kept, 0], counts[kept, 1] = item, hits, misses
        kept += hits >= min_hits and misses <= max_misses
    return kept
