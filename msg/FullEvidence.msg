# Evidence, and how far its background can be taken for free space. This is what fusion reads.

# The header of the camera's image.
std_msgs/Header header
Evidence evidence

# 255 x the probability that an object would show as foreground, over the whole view at any scale.
# Where it is 0, background is no vote. None stands for 255 everywhere.
PackedImage detectability
# The background is known to show the empty room. If not, the camera shows no space to be free.
bool vouched
# "ok", or why the camera cannot see all of its view: "starting", "dark", "flat", "frozen" or
# "covered".
string condition
