# An upright figure that fusion has fitted to the silhouettes. It occupies nothing by itself.

# x and y of its axis, in metres. It may lie outside the grid.
float32[2] position
float32 stature_m
# The foreground that only it explains, less its cost. One clear view from 6 m adds about 1.
float32 support
# Blue, green and red from 0 to 255, for six equal bands of its height from the feet up.
float32[18] colours
# In how many views each band is not hidden. At 0, its colour means nothing.
float32[6] colour_views
