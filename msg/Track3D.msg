# An object in the room, in metres.

uint32 id
geometry_msgs/Point position
geometry_msgs/Vector3 velocity
# The sides of an axis-aligned box around position.
geometry_msgs/Vector3 extent
# The z of its top.
float64 height
# Of position, row by row.
float64[9] covariance
float64 age_s
# How long it has stayed where it is; 0 while it moves.
float64 still_s
# Not seen in this set: the position is a prediction.
bool coasting
