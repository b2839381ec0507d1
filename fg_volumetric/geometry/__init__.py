"""The voxel grid, its projection into each camera, and which voxels each camera sees."""
