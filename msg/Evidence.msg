# One camera's view of one instant: all that fusion needs of it.

# The header of the camera's image.
std_msgs/Header header
# The size of that image.
uint32 image_width
uint32 image_height

# P(foreground) x 255 for the whole view, at the processing scale.
PackedImage probability
# The camera has no usable background now: it is training, blinded or covered.
bool abstains
# Non-zero where pixels give no vote.
PackedImage ignored
# For each pixel, from the camera's model.
float64 miss_rate
float64 false_alarm_rate
# A small BGR copy of the whole view.
PackedImage colour
