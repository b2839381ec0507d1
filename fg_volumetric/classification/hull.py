"""The hull of one instant: its voxels, and their projection into every camera."""

from collections.abc import Mapping, Sequence

import numpy as np

from fg_core.arrays import Array, Image
from fg_volumetric.classification.patches import before_patches, on_patches
from fg_volumetric.geometry.blocks import Blocks, Voxels, joined
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.geometry.views import (
    ProjectorPool,
    Views,
    draw_views,
    paint_views,
    stacked,
    unstacked,
)
from fg_volumetric.geometry.voxel_set import VoxelSet
from fg_volumetric.silhouette import Silhouette


class Hull:
    """Classification adds to it, and the later stages read it. Its sets serve step after step."""

    voting: Views
    """The cameras that vote."""
    means: Array
    patches: Array
    covered: Array
    inverse_depths: Array
    """Stacks of the projections' images, the voters' first."""
    projections: dict[int, HullProjection]
    """By camera, for those that vote and those that are distrusted."""
    views: list[HullProjection]
    """The projections of the cameras that vote."""
    unsupported: list[Voxels]
    """Those left out because patches explain all their views but one."""
    drawings: list[tuple[Array, Array]]
    """What `draw_views` has returned for each `draw`."""

    def __init__(self, layout: Blocks, remove_patches: bool) -> None:
        self.voxels = VoxelSet(layout)
        self.proposed = VoxelSet(layout)
        """`voxels`, and those that were left out because of patches."""
        self._remove_patches, self._pool = remove_patches, ProjectorPool()
        self._undrawn: list[Voxels] = []

    def start(
        self,
        silhouettes: Sequence[Silhouette],
        voters: Sequence[Silhouette],
        patches: Mapping[int, Image],
    ) -> None:
        """Empty the hull for a new set. `patches` are each camera's cells known to show one."""
        self.voxels.clear()
        self.proposed.clear()
        self.unsupported, self.drawings, self._undrawn = [], [], []
        ordered = [*voters, *(each for each in silhouettes if each not in voters)]
        self._all = self._pool.views({each.camera: each.projector for each in ordered})
        self.voting = self._all.first(len(voters))
        self.means = stacked([each.mean for each in ordered])
        self.patches = stacked([patches[each.camera] for each in ordered])
        self.covered = np.zeros(self.means.shape, np.uint8)
        self.inverse_depths = np.zeros(self.means.shape, np.float32)
        shapes = [each.projector.cells for each in ordered]
        images = (unstacked(s, shapes) for s in (self.patches, self.covered, self.inverse_depths))
        self.projections = {
            each.camera: HullProjection(each, each.projector, *own)
            for each, *own in zip(ordered, *images, strict=True)
        }
        self.views = [self.projections[voter.camera] for voter in voters]

    def propose(self, voxels: Voxels) -> None:
        """Add the voxels that are new, and that patches on surfaces do not explain."""
        if not len(voxels.blocks):
            return
        blocks, words = self.proposed.add(voxels)
        if self._remove_patches:
            flat = on_patches(self.proposed, Voxels(blocks, words), self.voting)
            paint_views(self._all, blocks, flat[None], self.patches)
            words, in_doubt = before_patches(self.voting, blocks, words & ~flat, self.patches)
            self.unsupported.append(Voxels(blocks, in_doubt))
        self.add(Voxels(blocks, words))

    def add(self, voxels: Voxels) -> None:
        """Add voxels as they are."""
        if len(voxels.blocks) and len((new := self.voxels.add(voxels)).blocks):
            self._undrawn.append(new)

    def draw(self) -> None:
        """Bring the projections up to date with what has been added."""
        if self._undrawn:
            surface, self._undrawn = self.voxels.surface(joined(self._undrawn)), []
            images = self.inverse_depths, self.covered
            first_voxel = self.voxels.layout.first_voxel
            self.drawings.append(draw_views(self._all, surface, first_voxel, *images))
