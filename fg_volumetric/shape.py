"""The voxels of one instant, as a list and as a grid that is only touched where they are."""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_volumetric.blocks import Blocks

EMPTY, FLAT = 0, -1


class Shape:
    """A growing set of voxels."""

    def __init__(self, layout: Blocks) -> None:
        self.layout = layout
        self.slots = np.zeros(layout.grid.shape, np.int32)
        """1 + each voxel's number in the list; EMPTY; or FLAT for one that was set aside."""
        self.codes = np.empty(0, np.int32)
        self.indices = np.empty((0, 3), np.int16)
        self._touched: list[Array] = []

    def clear(self) -> None:
        """Empty the set."""
        for indices in self._touched:
            _erase(indices, self.slots)
        self._touched = []
        self.codes, self.indices = self.codes[:0], self.indices[:0]

    def propose(self, codes: Array) -> tuple[Array, Array]:
        """Put the voxels that are new in the grid, and return their codes and indices."""
        indices = self.layout.indices(codes)
        count = _enter(codes, indices, EMPTY, len(self.codes), self.slots)
        self._touched.append(indices[:count])
        return codes[:count], indices[:count]

    def accept(self, codes: Array, indices: Array) -> Array:
        """Append the proposed voxels that have not been marked FLAT, and return their codes."""
        indices = indices.copy()
        count = _enter(codes, indices, 1, len(self.codes), self.slots)
        self.codes = np.concatenate([self.codes, codes[:count]])
        self.indices = np.concatenate([self.indices, indices[:count]])
        return codes[:count]

    def label(self, groups: Array) -> tuple[Array, int]:
        """Number the 26-connected sets of voxels of equal group. Group −1 gets label −1."""
        labels = np.empty(len(self.codes), np.int32)
        return labels, _label(self.indices, self.slots, groups, labels)


@kernel
def _erase(indices: Array, slots: Array) -> None:
    for n in range(len(indices)):
        slots[indices[n, 0], indices[n, 1], indices[n, 2]] = EMPTY


@kernel
def _enter(codes: Array, indices: Array, state: int, first: int, slots: Array) -> int:
    """Number the voxels whose slot has the sign `state`, and move them to the front."""
    count = 0
    for n in range(len(codes)):
        x, y, z = indices[n, 0], indices[n, 1], indices[n, 2]
        if min(slots[x, y, z], 1) == state:
            codes[count], indices[count, 0], indices[count, 1], indices[count, 2] = (
                codes[n],
                x,
                y,
                z,
            )
            count += 1
            slots[x, y, z] = first + count
    return count


@inline
def _root(parent: Array, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def _label(indices: Array, slots: Array, groups: Array, labels: Array) -> int:
    """Union-find over vertical runs, of which there are far fewer than voxels."""
    nx, ny, nz = slots.shape
    runs = np.empty((len(indices), 5), np.int32)
    count = 0
    labels[:] = -1
    for n in range(len(indices)):
        x, y, z, group = indices[n, 0], indices[n, 1], indices[n, 2] + 0, groups[n]
        if labels[n] >= 0 or group < 0:
            continue
        while z > 0 and slots[x, y, z - 1] > 0 and groups[slots[x, y, z - 1] - 1] == group:
            z -= 1
        bottom = z
        while z < nz and slots[x, y, z] > 0 and groups[slots[x, y, z] - 1] == group:
            labels[slots[x, y, z] - 1] = count
            z += 1
        runs[count, 0], runs[count, 1], runs[count, 4] = x, y, group
        runs[count, 2], runs[count, 3] = max(bottom - 1, 0), min(z + 1, nz)
        count += 1

    parent = np.arange(count)
    for run in range(count):
        for dx, dy in ((0, 1), (1, -1), (1, 0), (1, 1)):
            x, y, last = runs[run, 0] + dx, runs[run, 1] + dy, -1
            if x >= nx or not 0 <= y < ny:
                continue
            for z in range(np.uint32(runs[run, 2]), np.uint32(runs[run, 3])):
                slot = slots[x, y, z]
                other = labels[np.uint32(slot - 1)] if slot > 0 else -1
                if other != last and other >= 0 and runs[other, 4] == runs[run, 4]:
                    a, b = _root(parent, run), _root(parent, other)
                    parent[max(a, b)] = min(a, b)
                last = other

    # A root is the lowest run of its set, so it is numbered before the others.
    number, sets = np.empty(count, np.int32), 0
    for run in range(count):
        root = _root(parent, run)
        number[run] = sets if root == run else number[root]
        sets += root == run
    for n in range(len(labels)):
        if labels[n] >= 0:
            labels[n] = number[labels[n]]
    return sets
