# The confirmed tracks of the room.

std_msgs/Header header
# The share of the volume that enough live cameras see. At 0, an empty list says nothing.
float32 known_fraction
Track3D[] tracks
