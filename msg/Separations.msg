# Every robot of the rig, in its order.

std_msgs/Header header
Separation[] robots
