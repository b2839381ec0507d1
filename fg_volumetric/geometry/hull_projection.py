"""The hull as one camera sees it: which cells it covers, and how near."""

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_volumetric.geometry.blocks import Voxels
from fg_volumetric.geometry.voxel_set import VoxelSet
from fg_volumetric.silhouette import Silhouette


class HullProjection:
    """Only `Hull` draws into it; the later stages read it."""

    def __init__(self, silhouette: Silhouette, patches: Image) -> None:
        self.silhouette, self.projector = silhouette, silhouette.projector
        self.patches = patches.copy()
        """255 on cells that show a patch on the floor or a side."""
        self.inverse_depth = np.zeros(self.projector.cells, np.float32)
        """1 / metres to the nearest voxel on each cell, or 0."""
        self.drawn: list[tuple[Array, Array]] = []
        """The codes of the voxels that face the camera, with their centres as `draw` gives them."""
        self._covered: Image | None = None

    @property
    def covered(self) -> Image:
        """255 on the cells that a voxel covers."""
        if self._covered is None:
            self._covered = _drawn_on(self.inverse_depth)
        return self._covered

    def draw(self, hull: VoxelSet, voxels: Voxels) -> None:
        """Draw those of the hull's `voxels` that face the camera."""
        codes = hull.facing(voxels, self.projector.eye_in_voxels)
        self.drawn.append((codes, self.projector.draw(codes, self.inverse_depth)))
        self._covered = None


@kernel
def _drawn_on(inverse_depth: Array) -> Image:
    covered = np.empty(inverse_depth.shape, np.uint8)
    depths, marks = inverse_depth.reshape(-1), covered.reshape(-1)
    for cell in range(len(depths)):
        marks[cell] = 255 if depths[cell] > 0 else 0
    return covered
