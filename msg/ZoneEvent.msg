# A track came into a zone or is no longer in it.

std_msgs/Header header
string zone
uint32 track_id
# "enter", "leave", or "lost" if the track ended inside without being seen to leave.
string kind
