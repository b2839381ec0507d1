"""Connected components (26 neighbours), found in parts so that some can be left out afterwards."""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_core.union_find import root_of
from fg_volumetric.geometry.voxel_set import VoxelSet

X, Y, BOTTOM, TOP = range(4)


class Runs:
    """A set of voxels as vertical runs, of which there are far fewer than voxels."""

    def __init__(self, voxels: VoxelSet) -> None:
        self.voxels = voxels
        self.of_voxel = np.full(len(voxels.codes), -1, np.intp)
        self.table = _find_runs(voxels.indices, voxels.slots, self.of_voxel)
        """(runs, 4) x, y, the lowest z, and the first z above."""


class Parts:
    """The connected sets of runs of equal group."""

    def __init__(self, runs: Runs, groups: Array) -> None:
        self.runs = runs
        pairs = _touching(runs.table, runs.voxels.slots, runs.of_voxel)
        ends = groups.take(pairs)
        alike = ends[:, 0] == ends[:, 1]
        self.of_run, self.count = _unite(pairs, alike, np.ones(len(groups), bool))
        self._pairs = self.of_run.take(pairs.compress(~alike, axis=0))

    def join(self, kept: Array) -> tuple[Array, int]:
        """Each run's component, or −1 if its part is not `kept`; and the number of components."""
        ends = kept.take(self._pairs)
        component, count = _unite(self._pairs, ends[:, 0] & ends[:, 1], kept)
        return component.take(self.of_run), count


@kernel
def _find_runs(indices: Array, slots: Array, run_of_voxel: Array) -> Array:
    runs, count = np.empty((len(indices), 4), np.int32), 0
    for n in range(len(indices)):
        if run_of_voxel[n] >= 0:
            continue
        x, y, z = np.uint32(indices[n, 0]), np.uint32(indices[n, 1]), np.int64(indices[n, 2])
        while z > 0 and slots[x, y, z - 1] > 0:
            z -= 1
        runs[count, X], runs[count, Y], runs[count, BOTTOM] = x, y, z
        while z < slots.shape[2] and slots[x, y, z] > 0:
            run_of_voxel[slots[x, y, z] - 1] = count
            z += 1
        runs[count, TOP] = z
        count += 1
    return runs[:count]


@kernel
def _touching(runs: Array, slots: Array, run_of_voxel: Array) -> Array:
    """(P, 2) the runs that touch. Columns with a and b runs have fewer than a + b such pairs."""
    nx, ny, nz = slots.shape
    pairs, count = np.empty((8 * len(runs), 2), np.int32), 0
    for run in range(len(runs)):
        for dx, dy in ((0, 1), (1, -1), (1, 0), (1, 1)):
            x, y, z = runs[run, X] + dx, runs[run, Y] + dy, max(runs[run, BOTTOM] - 1, 0)
            end = min(runs[run, TOP] + 1, nz) if x < nx and 0 <= y < ny else 0
            while z < end:
                if slots[x, y, z] > 0:
                    other = run_of_voxel[slots[x, y, z] - 1]
                    pairs[count, 0], pairs[count, 1] = run, other
                    count, z = count + 1, runs[other, TOP]
                z += 1
    return pairs[:count]


@kernel
def _unite(pairs: Array, joined: Array, kept: Array) -> tuple[Array, int]:
    """Number the sets of `kept` nodes that the `joined` pairs link. Other nodes get −1."""
    parent, number = np.empty(len(kept), np.int32), np.empty(len(kept), np.int32)
    for node in range(len(kept)):
        parent[node], number[node] = node, -1
    for pair in range(len(pairs)):
        if joined[pair]:
            a, b = root_of(parent, pairs[pair, 0]), root_of(parent, pairs[pair, 1])
            parent[max(a, b)] = min(a, b)
    sets = 0
    for node in range(len(kept)):
        if kept[node]:
            # A root is the lowest node of its set, so it is numbered before the others.
            root = root_of(parent, node)
            number[node] = sets if root == node else number[root]
            sets += root == node
    return number, sets
