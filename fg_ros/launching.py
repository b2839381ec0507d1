"""What the launch files share: `fg3d live` and RViz, as launch actions.

`ros2 launch` runs in the system's Python, which may lack our dependencies. So this module imports
none of them. The `fg3d` command runs in the active environment.
"""

import json
import shlex
import subprocess
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage, FindPackageShare

from fg_core.topics import DEFAULT_NAMESPACE

_ARGUMENTS = {
    "namespace": (DEFAULT_NAMESPACE, "The namespace of all nodes and topics."),
    "use_sim_time": ("false", "Follow /clock, as from `ros2 bag play --clock`."),
    "rviz": ("false", "Start RViz with fg3d's layout."),
    "host": ("", "Start only the cameras with this `host`, for fusion on another machine."),
    "set": ("", "Settings, as in 'camera.scale=0.5 fusion.min_views=3'."),
    "params_file": ("", "A ROS parameter file. It overrides the rig and `set`."),
}
_SHOWN_TOPICS = ("occupied", "unknown", "floor", "markers", "cam1/mask")


def graph_actions(what: Any) -> list[Any]:
    """The shared arguments and the nodes. `what` is a substitution for a rig file, or `--demo`."""
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in _ARGUMENTS.items()
    ]
    return [*declared, OpaqueFunction(function=_nodes, args=[what])]


def _nodes(context: Any, what: Any) -> list[Any]:
    given = {name: LaunchConfiguration(name).perform(context) for name in _ARGUMENTS}
    arguments = ["live", what.perform(context)]
    for name in ("namespace", "host", "params_file"):
        arguments += [f"--{name.replace('_', '-')}={given[name]}"] if given[name] else []
    arguments += [f"--set={pair}" for pair in shlex.split(given["set"])]
    graph = _describe(context, arguments)

    shared = {
        "namespace": given["namespace"],
        "parameters": [{"use_sim_time": True}] if _is_true(given["use_sim_time"]) else [],
    }
    nodes = [
        Node(
            package="fg3d",
            executable="fg3d",
            arguments=arguments,
            output="screen",
            respawn=True,
            respawn_delay=2.0,
            **shared,
        )
    ]
    if _is_true(given["rviz"]):
        layout = FindPackageShare("fg3d").perform(context) + "/config/room.rviz"
        moved = {topic: topic.replace("cam1", graph["cameras"][0]) for topic in _SHOWN_TOPICS}
        nodes.append(
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=["-d", layout, "-f", graph["world_frame"]],
                remappings=[(f"{DEFAULT_NAMESPACE}/{old}", new) for old, new in moved.items()],
                **shared,
            )
        )
    return nodes


def _describe(context: Any, arguments: list[str]) -> Any:
    command = [ExecutableInPackage("fg3d", "fg3d").perform(context), *arguments, "--describe"]
    answer = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if answer.returncode:
        raise RuntimeError("fg3d cannot start; the reason is above")
    return json.loads(answer.stdout)


def _is_true(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise RuntimeError(f"{text!r} is neither true nor false")
    return text.lower() in ("true", "1")
