"""Kernels that merge neighbouring regions by the distance between their mean features.

Regions are numbered from 0. `pairs` is (E, 2), neighbours in any order, with repeats allowed.
They release the GIL, so a tree can be built beside a running camera.
"""

import heapq

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_core.union_find import root_of


@inline
def _distance2(means: Array, a: int, b: int) -> float:
    total = 0.0
    for feature in range(means.shape[1]):
        total += (means[a, feature] - means[b, feature]) ** 2
    return total


@kernel
def neighbours(labels: Array) -> Array:
    """The `pairs` of an (H, W) image of labels, side by side or one above the other."""
    height, width = labels.shape
    pairs, count = np.empty((2 * labels.size, 2), np.int64), 0
    for y in range(height):
        for x in range(width):
            for other in (labels[y, min(x + 1, width - 1)], labels[min(y + 1, height - 1), x]):
                pairs[count, 0], pairs[count, 1] = labels[y, x], other
                count += other != labels[y, x]
    return pairs[:count]


@kernel
def pool(labels: Array, features: Array) -> tuple[Array, Array]:
    """Each region's mean features (R, F) and area, from (N,) labels and (N, F) features."""
    count = labels.max() + 1
    sums, areas = np.zeros((count, features.shape[1])), np.zeros(count)
    for n in range(len(labels)):
        areas[labels[n]] += 1
        for feature in range(features.shape[1]):
            sums[labels[n], feature] += features[n, feature]
    for region in range(count):
        for feature in range(features.shape[1]):
            sums[region, feature] /= areas[region]
    return sums, areas


@kernel
def closest(means: Array, pairs: Array) -> Array:
    """`pairs` that join each region to its closest neighbour."""
    links = np.empty((len(means), 2), np.int64)
    least = np.full(len(means), np.inf)
    for region in range(len(means)):
        links[region, 0] = links[region, 1] = region
    for n in range(len(pairs)):
        distance2 = _distance2(means, pairs[n, 0], pairs[n, 1])
        for side in range(2):
            if distance2 <= least[pairs[n, side]]:
                least[pairs[n, side]], links[pairs[n, side], 1] = distance2, pairs[n, 1 - side]
    return links


@kernel
def join(count: int, pairs: Array) -> Array:
    """(count,) new labels, from 0, that are equal along all `pairs`."""
    parents = np.arange(count)
    for n in range(len(pairs)):
        a, b = root_of(parents, pairs[n, 0]), root_of(parents, pairs[n, 1])
        parents[max(a, b)] = min(a, b)
    labels, used = np.empty(count, np.int64), 0
    for region in range(count):
        root = root_of(parents, region)
        labels[region] = used if root == region else labels[root]
        used += root == region
    return labels


@kernel
def merge(leaf_means: Array, leaf_areas: Array, pairs: Array, limit: float) -> Array:
    """Merge the two closest neighbours again and again, while they are within `limit`.

    Returns (M, 2): row m holds the children of the new region R + m. The heap holds only each
    region's closest neighbour, which is looked for again if that has since been merged.
    """
    leaves = len(leaf_means)
    means, areas = np.empty((2 * leaves, leaf_means.shape[1])), np.empty(2 * leaves)
    for leaf in range(leaves):
        areas[leaf] = leaf_areas[leaf]
        for feature in range(means.shape[1]):
            means[leaf, feature] = leaf_means[leaf, feature]
    around = [[0][:0] for _ in range(2 * leaves)]
    for n in range(len(pairs)):
        around[pairs[n, 0]].append(pairs[n, 1])
        around[pairs[n, 1]].append(pairs[n, 0])
    parents, visits = np.arange(2 * leaves), np.zeros(2 * leaves, np.int64)
    children, count, visit = np.empty((leaves, 2), np.int64), 0, 0
    heap = [(-1.0, leaf, -1) for leaf in range(leaves)]
    while heap:
        _, region, other = heapq.heappop(heap)
        if parents[region] != region:
            continue
        if other >= 0 and parents[other] == other:
            children[count, 0], children[count, 1] = region, other
            new, count = leaves + count, count + 1
            parents[region] = parents[other] = new
            areas[new] = areas[region] + areas[other]
            for feature in range(means.shape[1]):
                step = means[other, feature] - means[region, feature]
                means[new, feature] = means[region, feature] + step * areas[other] / areas[new]
            if len(around[region]) < len(around[other]):
                region, other = other, region
            around[region].extend(around[other])
            around[new], region = around[region], new
        visit += 1
        visits[region] = visit
        listed, kept, nearest, least = around[region], 0, -1, np.inf
        for n in range(len(listed)):
            other = root_of(parents, listed[n])
            if visits[other] != visit:
                visits[other], listed[kept], kept = visit, other, kept + 1
                distance2 = _distance2(means, region, other)
                if distance2 < least:
                    nearest, least = other, distance2
        del listed[kept:]
        if nearest >= 0 and least <= limit**2:
            heapq.heappush(heap, (least, region, nearest))
    return children[:count]


@kernel
def sum_up(children: Array, leaf_values: Array) -> Array:
    """For every node, the sum of (R,) `leaf_values` over the leaves below it."""
    leaves = len(leaf_values)
    sums = np.empty(leaves + len(children))
    for node in range(len(sums)):
        if node < leaves:
            sums[node] = leaf_values[node]
        else:
            sums[node] = sums[children[node - leaves, 0]] + sums[children[node - leaves, 1]]
    return sums
