"""Which voxels enough cameras see."""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array
from fg_core.camera import Camera
from fg_core.grid import Grid
from fg_core.jit import kernel
from fg_core.regions import Box
from fg_volumetric.geometry.blocks import Blocks, count_bits
from fg_volumetric.geometry.projector import VoxelProjector


class Coverage:
    """The voxels that are in enough of the cameras' sets, kept up to date block by block."""

    def __init__(self, layout: Blocks) -> None:
        self._layout = layout
        self._inputs: list[object] = []
        self.words = np.zeros(layout.count, np.uint64)
        """A bit for each of those voxels."""
        self.count = 0
        self._grid, self._grid_words = np.zeros(layout.grid.shape, bool), self.words.copy()
        self._grid.flags.writeable, self._grid_is_current = False, True

    def update(self, seen: Sequence[Array], allowed: Array, min_views: int, blocks: Array) -> None:
        """`seen` has each camera's words, and `blocks` are those in which any has changed.

        Nothing is reconstructed where the prior is 0, so only `allowed` voxels count.
        """
        inputs = [*seen, allowed, min_views]
        if list(map(id, inputs)) != list(map(id, self._inputs)):
            self._inputs, blocks = inputs, np.arange(self._layout.count)
        if not len(blocks):
            return
        rows = np.array([each[blocks] for each in seen], np.uint64).reshape(-1, len(blocks))
        words = allowed[blocks] & in_at_least(rows, min_views)
        if (words != self.words[blocks]).any():
            self.words[blocks], self._grid_is_current = words, False
            self.count = count_bits(self.words)

    @property
    def grid(self) -> Array:
        """Bool, of the grid's shape; read-only, and the same object while nothing changes."""
        if not self._grid_is_current:
            blocks = np.flatnonzero(self.words != self._grid_words)
            self._grid = self._grid.copy()
            self._layout.flip(blocks, (self.words ^ self._grid_words)[blocks], self._grid)
            self._grid_words, self._grid_is_current = self.words.copy(), True
            self._grid.flags.writeable = False
        return self._grid


@kernel
def in_at_least(seen: Array, views: int) -> Array:
    """The bits that are set in at least `views` (1 or more) rows of (cameras, blocks) words."""
    more_than = np.zeros((views, seen.shape[1]), np.uint64)
    for camera in range(len(seen)):
        for count in range(views - 1, 0, -1):
            for n in range(seen.shape[1]):
                more_than[count, n] |= more_than[count - 1, n] & seen[camera, n]
        for n in range(seen.shape[1]):
            more_than[0, n] |= seen[camera, n]
    return more_than[-1]


def count_views(grid: Grid, cameras: Sequence[Camera], occluders: Sequence[Box] = ()) -> Array:
    """uint8, of the grid's shape: how many of the cameras see each voxel."""
    layout, counts = Blocks(grid), np.zeros(grid.shape, np.uint8)
    for camera in cameras:
        size = camera.intrinsics.width, camera.intrinsics.height
        counts += layout.unpack(VoxelProjector(camera, layout, size, None, occluders).in_view)
    return counts
