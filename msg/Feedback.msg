# The feedback image in compact form, for a camera on another machine.

# The header of the camera's image.
std_msgs/Header header
# 255 protects a pixel, 0 has it learned as background, 128 is no opinion.
PackedImage feedback
