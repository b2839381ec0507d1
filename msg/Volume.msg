# The occupied voxels of one instant. Any other voxel is free if it is known, else unknown.

# The earliest stamp of the fused set, and the world frame.
std_msgs/Header header

# The outer corner of voxel (0, 0, 0), in metres.
geometry_msgs/Point origin
float64 voxel_size
# The number of voxels along x, y and z.
uint32[3] shape

# x, y and z index of each occupied voxel.
int16[] indices
# The connected component of each occupied voxel, from 0.
int32[] labels
# Blue, green and red of each occupied voxel; empty if no camera sent colour.
uint8[] colours

# 1 where enough live cameras see a voxel, with x as rows, y as columns and z as channels.
PackedImage known
