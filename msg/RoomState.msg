# Zones, lines and people at one instant. Zones and lines are in the rig's order.

std_msgs/Header header
ZoneOccupancy[] zones
LineCount[] lines
# The tracks that are people, anywhere in the volume. The other tracks are things.
uint32[] person_ids
# The tracks that have fallen and have not been seen to get up.
uint32[] fallen_ids
# The share of the volume that is known. At 0, a count of no people says nothing.
float64 known_fraction
