# Something that came into a camera's view and stayed, in input pixels.

# Left, top, width and height.
int32[4] box
# x and y of each corner of a closed polygon.
int32[] outline
# The number of pixels inside the outline.
uint32 area
# Time since it arrived, including any time for which it was hidden.
float64 age_s
# Time for which it has been seen.
float64 seen_s
