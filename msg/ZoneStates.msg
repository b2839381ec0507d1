# Every zone of the rig file.

std_msgs/Header header
ZoneState[] zones
