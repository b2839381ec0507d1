# Where fg3d takes the robots to be. A robot whose state is stale is left out.

std_msgs/Header header
# x, y, z and radius of each of the spheres that contain them, in metres.
float32[] spheres
