"""The colour partition (thesis 5.7), and the Binary Partition Tree above it (5.8)."""

from dataclasses import dataclass

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_planar.persistence import merging
from fg_planar.persistence.tuning import TUNING


def colour_partition(image: Image, tolerance: float) -> Array:
    """(H, W) labels of connected regions whose mean colours differ by more than `tolerance`."""
    chroma_share = (1 - TUNING.luma_share) / 2
    weights = np.sqrt([TUNING.luma_share, chroma_share, chroma_share])
    features = cv2.cvtColor(image, cv2.COLOR_BGR2YUV).reshape(-1, 3) * weights
    labels = np.arange(len(features)).reshape(image.shape[:2])
    # Noise leaves no flat zones to start from, so each pixel joins its likest neighbour, and then
    # each such speck does. That also bounds the work on footage that is all texture.
    for _ in range(2):
        means, areas = merging.pool(labels.ravel(), features)
        links = merging.closest(means, merging.neighbours(labels))
        labels = merging.join(len(means), links[areas < TUNING.speck_px])[labels]
    means, areas = merging.pool(labels.ravel(), features)
    children = merging.merge(means, areas, merging.neighbours(labels), tolerance)
    parents = len(means) + np.arange(len(children)).repeat(2)
    links = np.stack([children.ravel(), parents], axis=1)
    return merging.join(len(means) + len(children), links)[labels]


def cut(labels: Array, sides: Array) -> Array:
    """`labels` split into connected regions that lie on one side of the (H, W) bool `sides`."""
    pixels = np.arange(labels.size).reshape(labels.shape)
    pairs, kinds = merging.neighbours(pixels), (2 * labels + sides).ravel()
    alike = np.compress(kinds[pairs[:, 0]] == kinds[pairs[:, 1]], pairs, axis=0)
    return merging.join(labels.size, alike).reshape(labels.shape)


@dataclass(frozen=True, eq=False)
class PartitionTree:
    """Nodes are numbered from the leaves up, in the order of merging. The last is the root."""

    labels: Array
    """(H, W) the leaf of each pixel."""
    children: Array
    """(L - 1, 2): row m belongs to node L + m."""

    @classmethod
    def build(cls, labels: Array, persistence: Array) -> "PartitionTree":
        """Merge the regions of `labels` by the L1 distance of their mean (H, W) `persistence`."""
        means, areas = merging.pool(labels.ravel(), persistence.reshape(-1, 1).astype(np.float64))
        return cls(labels, merging.merge(means, areas, merging.neighbours(labels), np.inf))

    @property
    def leaves(self) -> int:
        """Their number, L."""
        return len(self.children) + 1

    @property
    def root(self) -> int:
        """The node of the whole image."""
        return 2 * len(self.children)

    def below(self, node: int) -> list[int]:
        """A node's two children, or none for a leaf."""
        return self.children[node - self.leaves].tolist() if node >= self.leaves else []

    def sums(self, values: Array | None = None) -> Array:
        """For every node, the sum of (H, W) `values` over its pixels; without them, its area."""
        weights = None if values is None else values.ravel()
        return merging.sum_up(
            self.children, np.bincount(self.labels.ravel(), weights).astype(float)
        )

    def paint(self, nodes: list[int]) -> Array:
        """(H, W) each pixel's place in `nodes`, from 1, or 0. No node may lie below another."""
        places, pending = np.zeros(self.leaves, np.int32), list(enumerate(nodes, start=1))
        while pending:
            place, node = pending.pop()
            if node < self.leaves:
                places[node] = place
            pending += [(place, child) for child in self.below(node)]
        return places[self.labels]
