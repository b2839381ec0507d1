# The crossings of one line since the tracker started.

string name
# Left and right are as seen walking from the line's `from` to its `to`.
uint32 left_to_right
uint32 right_to_left
