"""The simulated room in a loop, on this machine only: `ros2 launch fg3d demo.launch.py`."""

from launch import LaunchDescription
from launch.substitutions import TextSubstitution

from fg_ros.launching import graph_actions


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([graph_actions(__file__, TextSubstitution(text="--demo"))])
