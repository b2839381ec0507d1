"""The simulated room, in a loop: `ros2 launch fg3d demo.launch.py rviz:=true`."""

from launch import LaunchDescription
from launch.actions import SetEnvironmentVariable
from launch.substitutions import TextSubstitution

from fg_ros.launching import graph_actions


def generate_launch_description() -> LaunchDescription:
    # Made-up people must not reach the robots on the network.
    at_home = SetEnvironmentVariable("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    return LaunchDescription([at_home, *graph_actions(TextSubstitution(text="--demo"))])
