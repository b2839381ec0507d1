# An object in one image, in pixels from the image's top left corner.

uint32 id
# Left, top, width and height.
float64[4] box
# Pixels per second, right and down.
float64[2] velocity
float64 age_s
# How long it has stayed where it is; 0 while it moves.
float64 still_s
# Not seen in this frame: the box is a prediction.
bool coasting
