"""One module for each executable: `camera.py` is `ros2 run fg3d camera_node`, and so on.

A module has `NODE`, its subclass of `fg_ros.node.GraphNode`. `fg_ros.graph` says which of them a
rig needs. The rest of `fg_ros` is what they share.
"""
