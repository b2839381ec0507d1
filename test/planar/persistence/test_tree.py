"""The partition tree against merging done the slow way."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fg_planar.persistence import PartitionTree, merging
from fg_planar.persistence.tree import colour_partition, cut


def slow_merges(features, limit):
    """Merge the pixels of (H, W, F) `features`, looking at every pair each time."""
    labels, merges = np.arange(features[..., 0].size).reshape(features.shape[:2]), []
    while True:
        pairs = {*zip(labels[1:].flat, labels[:-1].flat, strict=True)}
        pairs |= {*zip(labels[:, 1:].flat, labels[:, :-1].flat, strict=True)}
        means = {label: features[labels == label].mean(axis=0) for label in np.unique(labels)}
        bids = [(np.linalg.norm(means[a] - means[b]), a, b) for a, b in pairs if a != b]
        if not bids or min(bids)[0] > limit:
            return merges
        _, a, b = min(bids)
        labels[(labels == a) | (labels == b)] = labels.size + len(merges)
        merges.append(sorted([a, b]))


@given(
    st.integers(0, 999), st.integers(1, 6), st.sampled_from([1, 3]), st.sampled_from([0.4, np.inf])
)
def test_the_closest_neighbours_always_merge_first(seed, height, count, limit):
    features = np.random.default_rng(seed).random((height, 6, count))
    pairs = merging.neighbours(np.arange(6 * height).reshape(height, 6))
    found = merging.merge(features.reshape(-1, count), np.ones(6 * height), pairs, limit)
    assert np.sort(found, axis=1).tolist() == slow_merges(features, limit)


def test_colour_partition_follows_outlines_through_noise():
    truth = cv2.circle(np.zeros((60, 80), np.uint8), (30, 30), 14, 1, cv2.FILLED)
    truth[10:50, 60:] = 2
    colours = np.array([(90, 90, 90), (90, 90, 150), (130, 130, 130)])
    image = (colours[truth] + np.random.default_rng(0).normal(0, 2, (60, 80, 3))).astype(np.uint8)
    labels = colour_partition(image, 8.0)
    assert len({*zip(labels.flat, truth.flat, strict=True)}) == labels.max() + 1 == 3


@pytest.mark.parametrize(("step", "regions"), [((12, 0, 0), 2), ((0, 12, 0), 1), ((0, 14, 14), 2)])
def test_luminance_counts_twice_as_much_as_a_chroma_channel(step, regions):
    yuv = np.full((8, 8, 3), 128, np.uint8)
    yuv[:, 4:] += np.array(step, np.uint8)
    assert colour_partition(cv2.cvtColor(yuv, cv2.COLOR_YUV2BGR), 7.5).max() + 1 == regions


def test_a_cut_leaves_connected_regions():
    labels = cut(np.array([[0, 0, 0, 1]]), np.array([[False, True, False, False]]))
    assert labels.tolist() == [[0, 1, 2, 3]]


def test_things_that_came_together_are_one_node():
    labels = np.repeat([[0, 1, 2, 3]], 2, axis=0)
    tree = PartitionTree.build(labels, np.array([0.9, 0.3, 0.32, 0.05])[labels])
    assert np.sort(tree.children, axis=1).tolist() == [[1, 2], [3, 4], [0, 5]]
    assert tree.sums().tolist() == [2, 2, 2, 2, 4, 6, 8]
    assert tree.paint([4, 0]).tolist() == [[2, 1, 1, 0]] * 2
