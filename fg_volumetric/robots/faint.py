"""The parts of objects that some views show only faintly, such as a hand over a wooden floor.

They are too weak to be occupied, but they are often what is nearest to a robot.
"""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.geometry.blocks import LANES, SIDE
from fg_volumetric.robots.tuning import TUNING
from fg_volumetric.silhouette import Silhouette
from fg_volumetric.tuning import TUNING as FUSION_TUNING

_FACES = ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1))


def faint_parts(voters: Sequence[Silhouette], covered: Array, occupied: Array) -> Array:
    """(N, 3) indices of the voxels of `covered` (words) that no view shows as clear background, and
    that lead face to face to one of the `occupied` codes within `TUNING.faint_reach_m`."""
    layout = voters[0].projector.blocks
    words = np.zeros_like(covered)
    blocks = _open_around(occupied, layout.neighbours, covered.view(np.int64), words.view(np.int64))
    for each in voters:
        each.projector.clear_background(each.probability, FUSION_TUNING.faint_level, blocks, words)
        blocks = blocks[words[blocks] != 0]
    steps = max(round(TUNING.faint_reach_m / layout.grid.voxel_size), 1)
    return _grow(layout.indices(occupied), steps, layout.shape, words.view(np.int64))


@kernel
def _open_around(occupied: Array, neighbours: Array, covered: Array, words: Array) -> Array:
    """Set the covered voxels that are not occupied, in the blocks around those that are. Returns
    those blocks."""
    last = -1
    for code in occupied:
        if code // LANES != last:
            last = code // LANES
            for step in neighbours:
                if 0 <= last + step < len(words):
                    words[last + step] = covered[last + step]
    for code in occupied:
        words[code // LANES] &= ~(1 << code % LANES)
    return np.flatnonzero(words).astype(np.int32)


@kernel
def _grow(seeds: Array, steps: int, shape: tuple[int, ...], words: Array) -> Array:
    """The voxels of `words` within so many steps from face to face of (N, 3) seeds, which are
    cleared in it. `shape` counts blocks, and its last layers are empty."""
    queue = [(seed[0] + 0, seed[1] + 0, seed[2] + 0) for seed in seeds]
    done = 0
    for _ in range(steps):
        for n in range(done, len(queue)):
            done = n + 1
            for dx, dy, dz in _FACES:
                x, y, z = queue[n][0] + dx, queue[n][1] + dy, queue[n][2] + dz
                block = ((x // SIDE) * shape[1] + y // SIDE) * shape[2] + z // SIDE
                bit = 1 << (x % SIDE * SIDE + y % SIDE) * SIDE + z % SIDE
                if min(x, y, z) >= 0 and words[block] & bit:
                    words[block] &= ~bit
                    queue.append((x, y, z))
    found = np.empty((len(queue) - len(seeds), 3), np.int16)
    for n in range(len(found)):
        found[n, 0], found[n, 1], found[n, 2] = queue[len(seeds) + n]
    return found
