"""Disjoint sets, as the kernels that label or merge regions keep them."""

from fg_core.arrays import Array
from fg_core.jit import inline


@inline
def root_of(parents: Array, node: int) -> int:
    """The root of the node's tree: the node that is its own parent. Halves the path on the way."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
