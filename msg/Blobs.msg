# The connected regions of one camera's final mask, in input pixels.

std_msgs/Header header
uint32 width
uint32 height

# Left, top, width and height of each blob.
int32[] boxes
# The number of pixels in each blob.
int32[] areas

# A thinned copy of the blobs' pixels: horizontal runs from every row_step-th row.
uint32 row_step
# Row, first column and length of each run.
uint16[] runs
# The blob of each run.
int32[] labels
# Mean blue, green and red of each run; empty for ready-made silhouettes.
uint8[] colours

# The camera has no usable background now, so an empty list says nothing.
bool blind
