"""The nodes of one rig: `ros2 launch fg3d room.launch.py rig:=rig.yaml`."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration

from fg_ros.launching import graph_actions


def generate_launch_description() -> LaunchDescription:
    rig = DeclareLaunchArgument("rig", description="The rig file.")
    return LaunchDescription([rig, graph_actions(__file__, LaunchConfiguration("rig"))])
