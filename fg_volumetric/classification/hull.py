"""The hull of one instant: its voxels, and their projection into every camera."""

from collections.abc import Mapping, Sequence

from fg_core.arrays import Image
from fg_volumetric.classification.patches import before_patches, on_patches
from fg_volumetric.geometry.blocks import Blocks, Voxels
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.geometry.voxel_set import VoxelSet
from fg_volumetric.silhouette import Silhouette


class Hull:
    """Classification adds to it, and the later stages read it. Its sets serve step after step."""

    def __init__(self, layout: Blocks, remove_patches: bool) -> None:
        self.voxels = VoxelSet(layout)
        self.proposed = VoxelSet(layout)
        """`voxels`, and those that were left out because of patches."""
        self.projections: dict[int, HullProjection] = {}
        """By camera, for those that vote and those that are distrusted."""
        self.views: list[HullProjection] = []
        """The projections of the cameras that vote."""
        self.unsupported: list[Voxels] = []
        """Those left out because patches explain all their views but one."""
        self._remove_patches = remove_patches

    def start(
        self,
        silhouettes: Sequence[Silhouette],
        voters: Sequence[Silhouette],
        patches: Mapping[int, Image],
    ) -> None:
        """Empty the hull for a new set. `patches` are each camera's cells known to show one."""
        self.voxels.clear()
        self.proposed.clear()
        self.unsupported = []
        self.projections = {s.camera: HullProjection(s, patches[s.camera]) for s in silhouettes}
        self.views = [self.projections[voter.camera] for voter in voters]

    def add(self, voxels: Voxels) -> None:
        """Add the voxels that are new and no patch on a surface, and draw them in every view."""
        if not len(voxels.blocks):
            return
        blocks, words = self.proposed.add(voxels)
        if self._remove_patches:
            flat = on_patches(self.proposed, Voxels(blocks, words), self.views)
            if len(codes := Voxels(blocks, flat).codes()):
                for projection in self.projections.values():
                    projection.projector.paint(codes, projection.patches)
            left_out, in_doubt = before_patches(Voxels(blocks, words := words & ~flat), self.views)
            self.unsupported.append(Voxels(blocks, in_doubt))
            words = words & ~left_out
        new = self.voxels.add(Voxels(blocks, words))
        for projection in self.projections.values() if len(new.blocks) else ():
            projection.draw(self.voxels, new)
