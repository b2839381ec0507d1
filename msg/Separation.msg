# How near anything that may be a person is to one robot. It is not safety-rated.

string robot
# ok; stale: its state or the images are missing or too old; misplaced: it is not where its state
# says. Unless it is ok, the distance and the speed factor are 0, and `reason` says why.
string status
string reason
# From the robot's surface; it errs short. Infinite if nothing can be near.
float64 distance_m
# What is that near: occupied, or unknown space in which a person could be. Empty if neither, and
# the two points then mean nothing.
string nearest
geometry_msgs/Point robot_point
geometry_msgs/Point nearest_point
# How fast the distance shrinks; negative while it grows.
float64 closing_speed_m_s
# The track at `nearest_point`, or 0.
uint32 track_id
# 0 to 1: the share of its top speed at which the robot could still stop in time.
float64 speed_factor
