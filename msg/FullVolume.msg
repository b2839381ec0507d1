# A Volume with its unknown space in two parts. This is what the tracker reads.
# A voxel that is not occupied is free if it is in the coverage and not unresolved.

# The earliest stamp of the fused set, and the world frame.
std_msgs/Header header

# These six fields are those of Volume.
geometry_msgs/Point origin
float64 voxel_size
uint32[3] shape
int16[] indices
int32[] labels
uint8[] colours

# 1 where enough cameras could see an object, with x as rows, y as columns and z as channels.
PackedImage coverage
# x, y and z index of each voxel of the coverage where something may be in this instant.
int16[] unresolved
StandingBody[] bodies
