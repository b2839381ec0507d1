"""The hull of one instant: its voxels, and their projection into every camera."""

from collections.abc import Mapping, Sequence

import numpy as np

from fg_core.arrays import Array, Image
from fg_volumetric.classification.patches import before_patches, mark_patches
from fg_volumetric.geometry.blocks import Blocks
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.geometry.voxel_set import VoxelSet
from fg_volumetric.silhouette import Silhouette


class Hull:
    """Classification adds to it, and the later stages read it. Its grids serve set after set."""

    def __init__(self, layout: Blocks, remove_patches: bool) -> None:
        self.voxels = VoxelSet(layout)
        self.projections: dict[int, HullProjection] = {}
        """By camera, for those that vote and those that are distrusted."""
        self.views: list[HullProjection] = []
        """The projections of the cameras that vote."""
        self.unsupported = np.empty(0, np.int32)
        """The codes of voxels left out because patches explain all their views but one."""
        self._remove_patches = remove_patches

    def start(
        self,
        silhouettes: Sequence[Silhouette],
        voters: Sequence[Silhouette],
        patches: Mapping[int, Image],
    ) -> None:
        """Empty the hull for a new set. `patches` are each camera's cells known to show one."""
        self.voxels.clear()
        self.unsupported = self.unsupported[:0]
        self.projections = {
            each.camera: HullProjection(
                each, patches[each.camera], self.projections.get(each.camera)
            )
            for each in silhouettes
        }
        self.views = [self.projections[voter.camera] for voter in voters]

    def add(self, codes: Array) -> None:
        """Add the voxels that are new and no patch on a surface, and draw them in every view."""
        if not len(codes):
            return
        codes, indices = self.voxels.propose(codes)
        if self._remove_patches:
            on_surfaces = mark_patches(self.voxels, codes, indices, self.views)
            for projection in self.projections.values() if len(on_surfaces) else ():
                projection.projector.paint(on_surfaces, projection.patches)
            numbers, in_doubt = before_patches(codes, self.views)
            if len(numbers):
                in_doubt &= self.voxels.slots[tuple(indices[numbers].T)] > 0
                self.unsupported = np.concatenate([self.unsupported, codes[numbers[in_doubt]]])
                self.voxels.set_aside(indices[numbers])
        surface = self.voxels.accept(codes, indices)
        codes = self.voxels.codes.take(surface)
        for projection in self.projections.values():
            projection.draw(codes, surface)
