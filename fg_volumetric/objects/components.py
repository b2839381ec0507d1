"""Connected components (26 neighbours), found in parts so that some can be left out afterwards."""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_core.union_find import root_of
from fg_volumetric.geometry.blocks import SIDE, count_bits, first_lane
from fg_volumetric.geometry.voxel_set import VoxelSet, neighboured

X, Y, BOTTOM, TOP = range(4)


def find_runs(voxels: VoxelSet) -> Array:
    """A set's vertical runs, of which there are far fewer than voxels.

    (R, 4) int32: x, y, the lowest z, and the first z above.
    """
    return _find_runs(voxels.blocks, voxels.words, voxels.layout.first_voxel)


@kernel
def run_voxels(runs: Array, chosen: Array) -> Array:
    """(N, 3) int16 indices of the voxels of the `chosen` (bool) runs, run by run and upwards."""
    count = 0
    for run in range(len(runs)):
        count += chosen[run] * (runs[run, TOP] - runs[run, BOTTOM])
    indices, count = np.empty((count, 3), np.int16), 0
    for run in range(len(runs)):
        for z in range(runs[run, BOTTOM], runs[run, TOP] if chosen[run] else 0):
            at, count = np.uint32(count), count + 1
            indices[at, 0], indices[at, 1], indices[at, 2] = runs[run, X], runs[run, Y], z
    return indices


class Parts:
    """The connected sets of runs of equal group."""

    def __init__(self, runs: Array, groups: Array, floor_shape: tuple[int, int]) -> None:
        """`floor_shape` is the number of voxels in x and y."""
        self.of_run, self.count, self._pairs = _find_parts(runs, groups, floor_shape)

    def join(self, kept: Array) -> tuple[Array, int]:
        """Each run's component, or −1 if its part is not `kept`; and the number of components."""
        component, count = _unite(self._pairs, kept)
        return component.take(self.of_run), count


@kernel
def _find_runs(blocks: Array, words: Array, first_voxel: Array) -> Array:
    starts = np.empty(len(blocks), np.int64)
    for n, block in enumerate(blocks):
        starts[n] = np.int64(words[block]) & ~neighboured(words, block, 1, 2, -1)
    runs, count = np.empty((count_bits(starts.view(np.uint64)), 4), np.int32), 0
    for n, block in enumerate(blocks):
        left = starts[n]
        while left:
            lane, left = first_lane(left), left & left - 1
            # The column's four bits in each block, with those under the run's start set.
            column, above = lane & ~3, block
            bits = np.int64(words[block]) >> column & 15 | (1 << (lane & 3)) - 1
            while bits == 15:
                above += 1
                bits = np.int64(words[above]) >> column & 15
            runs[count, X] = first_voxel[block, 0] + (lane >> 4)
            runs[count, Y] = first_voxel[block, 1] + (lane >> 2 & 3)
            runs[count, BOTTOM] = first_voxel[block, 2] + (lane & 3)
            runs[count, TOP] = first_voxel[block, 2] + SIDE * (above - block) + first_lane(~bits)
            count += 1
    return runs


@kernel
def _find_parts(runs: Array, groups: Array, shape: tuple[int, int]) -> tuple[Array, int, Array]:
    """Each run's part, the number of parts, and (P, 2) the parts that touch."""
    # Each column's runs are a linked list of 1 + their numbers. The border stays empty.
    stride = shape[1] + 2
    first, following = np.zeros((shape[0] + 1) * stride, np.int32), np.empty(len(runs), np.int32)
    parent = np.arange(len(runs), dtype=np.int32)
    for run in range(len(runs)):
        column = runs[run, X] * stride + runs[run, Y] + 1
        following[run], first[column] = first[column], run + 1
    # Two columns with a and b runs have fewer than a + b pairs that touch.
    pairs, count = np.empty((8 * len(runs), 2), np.int32), 0
    for run in range(len(runs)):
        column, root = runs[run, X] * stride + runs[run, Y] + 1, root_of(parent, run)
        for step in (1, stride - 1, stride, stride + 1):
            other = first[column + step] - 1
            while other >= 0:
                if (runs[other, BOTTOM] <= runs[run, TOP]) & (
                    runs[run, BOTTOM] <= runs[other, TOP]
                ):
                    if groups[other] != groups[run]:
                        pairs[count, 0], pairs[count, 1] = run, other
                        count += 1
                    elif parent[other] != root:
                        theirs = root_of(parent, other)
                        parent[max(root, theirs)] = min(root, theirs)
                        root = min(root, theirs)
                other = following[other] - 1
    part, parts = _number(parent, np.ones(len(runs), np.bool_))
    for pair in range(count):
        pairs[pair, 0], pairs[pair, 1] = part[pairs[pair, 0]], part[pairs[pair, 1]]
    return part, parts, pairs[:count]


@kernel
def _unite(pairs: Array, kept: Array) -> tuple[Array, int]:
    """Number the sets of `kept` nodes that the pairs link."""
    parent = np.arange(len(kept), dtype=np.int32)
    for pair in range(len(pairs)):
        if kept[pairs[pair, 0]] and kept[pairs[pair, 1]]:
            a, b = root_of(parent, pairs[pair, 0]), root_of(parent, pairs[pair, 1])
            parent[max(a, b)] = min(a, b)
    return _number(parent, kept)


@kernel
def _number(parent: Array, kept: Array) -> tuple[Array, int]:
    """Each node's set, or −1 if it is not `kept`, and the number of sets. No parent is higher than
    its node, so it is numbered first."""
    number, sets = np.full(len(kept), -1, np.int32), 0
    for node in range(len(kept)):
        if kept[node]:
            number[node] = sets if parent[node] == node else number[parent[node]]
            sets += parent[node] == node
    return number, sets
