"""The hull as one camera sees it: which cells it covers, and how near."""

from typing import NamedTuple

from fg_core.arrays import Array, Image
from fg_volumetric.geometry.projector import VoxelProjector
from fg_volumetric.silhouette import Silhouette


class HullProjection(NamedTuple):
    """Only `Hull` draws into it; the later stages read it."""

    silhouette: Silhouette
    projector: VoxelProjector
    patches: Image
    """255 on cells that show a patch on the floor or a side."""
    covered: Image
    """255 on the cells that a voxel covers."""
    inverse_depth: Array
    """1 / metres to the nearest voxel on each cell, or 0."""
