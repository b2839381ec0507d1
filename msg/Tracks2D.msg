# The confirmed tracks of one camera.

std_msgs/Header header
Track2D[] tracks
