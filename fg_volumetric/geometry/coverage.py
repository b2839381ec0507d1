"""Which space is known: seen by enough of the cameras that vote."""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array
from fg_core.camera import Camera
from fg_core.grid import Grid
from fg_core.regions import Box
from fg_volumetric.geometry.blocks import Blocks
from fg_volumetric.geometry.projector import VoxelProjector


class Coverage:
    """Keeps `known` up to date, and the same object while nothing changes."""

    def __init__(self, layout: Blocks) -> None:
        self._layout = layout
        self._inputs: list[object] = []
        self.words = np.zeros(layout.count, np.uint64)
        """A bit for each known voxel."""
        self._set(np.zeros(layout.grid.shape, bool))

    def update(
        self, projectors: Sequence[VoxelProjector], allowed: Array, min_views: int, blocks: Array
    ) -> None:
        """`blocks` are those whose visibility has changed. Nothing is reconstructed where the prior
        is 0, so that space is unknown too."""
        inputs = [*projectors, allowed, min_views]
        if list(map(id, inputs)) != list(map(id, self._inputs)):
            self._inputs, blocks = inputs, np.arange(self._layout.count)
        if not len(blocks):
            return
        at_least = [allowed[blocks], *np.zeros((min_views, len(blocks)), np.uint64)]
        for projector in projectors:
            visible = projector.visible[blocks]
            for views in range(min_views, 0, -1):
                at_least[views] |= at_least[views - 1] & visible
        changes = at_least[-1] ^ self.words[blocks]
        if changes.any():
            self.words[blocks], known = at_least[-1], self.known.copy()
            self._layout.flip(blocks, changes, known)
            self._set(known)

    def _set(self, known: Array) -> None:
        known.flags.writeable = False
        self.known, self.count = known, int(np.count_nonzero(known))


def count_views(grid: Grid, cameras: Sequence[Camera], occluders: Sequence[Box] = ()) -> Array:
    """uint8, of the grid's shape: how many of the cameras see each voxel."""
    layout, counts = Blocks(grid), np.zeros(grid.shape, np.uint8)
    for camera in cameras:
        size = camera.intrinsics.width, camera.intrinsics.height
        counts += layout.unpack(VoxelProjector(camera, layout, size, None, occluders).in_view)
    return counts
