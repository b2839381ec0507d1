"""Many cameras: voxel fusion, SfIS, back-projection and components."""

from fg_volumetric.fusion import Fused, Fusion
from fg_volumetric.geometry.coverage import count_views
from fg_volumetric.outputs import floor_grid, surface
from fg_volumetric.warming import warm_up

__all__ = ["Fused", "Fusion", "count_views", "floor_grid", "surface", "warm_up"]
