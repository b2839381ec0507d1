"""Many cameras: voxel fusion, SfIS, back-projection and components."""
