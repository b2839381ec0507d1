# Zones, lines and people at one instant. Zones and lines are in the rig's order.

std_msgs/Header header
ZoneOccupancy[] zones
LineCount[] lines
# The number of people who are tracked anywhere in the volume.
uint32 people
# The tracks that have fallen and have not been seen to get up.
uint32[] fallen_ids
# The share of the volume that is known. At 0, a count of no people says nothing.
float64 known_fraction
