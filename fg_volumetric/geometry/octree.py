"""An octree over the blocks, whose nodes have image boxes in each camera.

The blocks are its first nodes. Every other node has eight children, and comes after them.
"""

from itertools import product
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel

LEVELS = 3
"""Above the blocks, so that a root is 32 voxels wide."""
SEEN, WHOLE = 1, 2
"""The bits of a node's *extent*: the camera sees some of its voxels, and its background is a vote
on all of them."""


def build(shape: tuple[int, ...]) -> tuple[Array, Array]:
    """For a lattice of blocks: (parents, 8) the children of each further node, and the roots.

    The lattice's last block is empty, and stands for a child that lies outside it.
    """
    nodes = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    count, empty, levels = nodes.size, nodes.size - 1, []
    for _ in range(LEVELS):
        nodes = np.pad(nodes, [(0, n % 2) for n in nodes.shape], constant_values=empty)
        children = np.stack([nodes[x::2, y::2, z::2] for x, y, z in product((0, 1), repeat=3)], -1)
        levels.append(children.reshape(-1, 8))
        nodes = count + np.arange(len(levels[-1]), dtype=np.int32).reshape(children.shape[:3])
        count += nodes.size
    return np.concatenate(levels), nodes.ravel()


@inline
def box_holds(integral: Array, boxes: Array, node: Any) -> bool:
    """Whether the box x0, y0, x1, y1 of `boxes[node]` holds a marked cell."""
    x0, y0 = boxes[node, 0], boxes[node, 1]
    x1, y1 = np.uint32(boxes[node, 2] + 1), np.uint32(boxes[node, 3] + 1)
    return integral[y1, x1] - integral[y0, x1] != integral[y1, x0] - integral[y0, x0]


@kernel
def children_of(children: Array, blocks: int, parents: Array) -> Array:
    """The nodes under some `parents`, in a tree with so many `blocks`."""
    nodes = np.empty((len(parents), 8), np.int32)
    for n in range(len(parents)):
        for child in range(8):
            nodes[n, child] = children[np.uint32(parents[n] - blocks), child]
    return nodes.reshape(-1)


@kernel
def bound_parents(children: Array, in_view: Array, boxes: Array) -> None:
    """Give each parent the box around those of its blocks that have a voxel `in_view`."""
    bounded = np.zeros(len(boxes), np.bool_)
    for node in range(len(in_view)):
        bounded[node] = in_view[node] != 0
    for node in range(len(in_view), len(boxes)):
        for child in children[node - len(in_view)]:
            for low in range(2 if bounded[child] else 0):
                first = boxes[child, low]
                boxes[node, low] = min(first, boxes[node, low]) if bounded[node] else first
                boxes[node, low + 2] = max(boxes[child, low + 2], boxes[node, low + 2])
            bounded[node] |= bounded[child]


@kernel
def touching(
    children: Array, roots: Array, boxes: Array, in_view: Array, integral: Array
) -> tuple[Array, Array]:
    """The blocks `in_view` whose boxes hold a marked cell, and their parents from the lowest up."""
    nodes, parents = roots.copy(), roots[:0]
    for level in range(LEVELS, -1, -1):
        count = 0
        for node in nodes:
            nodes[count] = node
            count += box_holds(integral, boxes, node) and (
                node >= len(in_view) or in_view[node] != 0
            )
        nodes = nodes[:count]
        if level:
            parents = np.concatenate((nodes, parents))
            nodes = children_of(children, len(in_view), nodes)
    return nodes, parents


@kernel
def update_parents(children: Array, parents: Array, extent: Array) -> None:
    """Work out the extent of some parents, given from the lowest up, from their children's."""
    for node in parents:
        some, every = 0, WHOLE
        for child in children[node - len(extent) + len(children)]:
            some, every = some | extent[child], every & extent[child]
        extent[node] = some & SEEN | every
