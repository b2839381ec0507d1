# Where shape is likely, from outside. It holds until the next one.

std_msgs/Header header
# The number of voxels along x, y and z. It must be that of the rig's volume, as in Volume.
uint32[3] shape
# The prior probability of shape for each voxel, with z changing fastest. Empty takes it back.
float32[] probability
