"""Culling: discarding whole blocks by their image boxes, so that work follows what is occupied."""

from collections.abc import Iterator

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.geometry.blocks import Blocks
from fg_volumetric.geometry.octree import LEVELS, SEEN, WHOLE, box_holds, children_of
from fg_volumetric.geometry.views import ROWS, Views, image_of

BLOCKS_AT_ONCE = 4096
_NEVER = 127


def cull(
    layout: Blocks,
    views: Views,
    allowed: Array,
    wanted: Array,
    min_hits: int,
    max_misses: int,
    *,
    among: Array | None = None,
    sure_hits: int = _NEVER,
    missing: int = -1,
) -> Array:
    """The blocks with `min_hits` and at most `max_misses`, or with `sure_hits` and any misses.

    `allowed` and `wanted` are stacks of integral images. A block that touches a wanted cell is a
    hit. One that a view sees wholly, and that touches no allowed cell, is a miss, if that view has
    its bit in `missing`. Only those `among` some blocks are tried, if given.
    """
    nodes, level = (layout.roots, LEVELS) if among is None else (among, 0)
    tests, limits = (allowed, wanted, allowed is wanted, missing), (min_hits, max_misses, sure_hits)
    return _descend(views, layout.children, nodes.copy(), level, *tests, *limits)


def batches(blocks: Array) -> Iterator[Array]:
    """At least one batch, each small enough that a full room takes no more memory than a sparse."""
    for start in range(0, max(len(blocks), 1), BLOCKS_AT_ONCE):
        yield blocks[start : start + BLOCKS_AT_ONCE]


@kernel
def _descend(
    views: Views,
    children: Array,
    nodes: Array,
    top: int,
    allowed: Array,
    wanted: Array,
    same: bool,
    missing: int,
    min_hits: int,
    max_misses: int,
    sure_hits: int,
) -> Array:
    hitting = np.zeros(len(views.rows), np.bool_)
    for view in range(len(hitting)):
        hitting[view] = image_of(views, view, wanted, ROWS, 1)[-1, -1] > 0
    if hitting.sum() < min_hits:
        return nodes[:0]
    for level in range(top, -1, -1):
        counts, count, to_come = np.zeros((len(nodes), 2), np.int8), len(nodes), hitting.sum()
        # Hits are rarer, so they are counted first. One reading gives both if the cells are alike.
        for first in (True, False):
            for view, row in enumerate(views.rows):
                hits = first and hitting[view]
                misses = (missing >> view & 1 != 0) and first == (same and hitting[view])
                to_come -= hits
                if hits or misses:
                    count = _count_votes(
                        nodes, counts, count, views.boxes[row], views.extent[row],
                        image_of(views, view, wanted if hits else allowed, ROWS, 1), hits, misses,
                        min_hits - to_come, max_misses, sure_hits - to_come,
                    )  # fmt: skip
        nodes = nodes[:count]
        if level:
            nodes = children_of(children, views.in_view.shape[1], nodes)
    return nodes


@kernel
def _count_votes(
    nodes: Array,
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
    """Add one camera's hits or misses, and move the nodes that remain to the front."""
    # In two loops, so that no reading waits for the move that the last one decides.
    for n in range(count):
        node = np.uint32(nodes[n])
        holds = box_holds(integral, boxes, node)
        counts[n, 0] += count_hits & holds & (extent[node] & SEEN != 0)
        counts[n, 1] += count_misses & (not holds) & (extent[node] == SEEN | WHOLE)
    kept = 0
    for n in range(count):
        at, hits, misses = np.uint32(kept), counts[n, 0], counts[n, 1]
        nodes[at], counts[at, 0], counts[at, 1] = nodes[n], hits, misses
        kept += (hits >= min_hits) & (misses <= max_misses) | (hits >= sure_hits)
    return kept
