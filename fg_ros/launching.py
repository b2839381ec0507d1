"""What the launch files share: their arguments, and one `Node` for each process of the graph.

`ros2 launch` runs in the system's Python, which may lack our dependencies. So this module imports
none of them, and asks `fg3d live --describe`, which runs in the active environment.
"""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage, FindPackageShare
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

from fg_core.topics import DEFAULT_NAMESPACE

# An included file sees every argument that was set before it. nav2_bringup and many others set
# `namespace` and `params_file`, so ours have a prefix.
_ARGUMENTS = {
    "fg3d_namespace": (DEFAULT_NAMESPACE[1:], "Of all nodes and topics, within any pushed one."),
    "fg3d_params_file": ("", "A ROS parameter file. It overrides the rig and `set`."),
    "use_sim_time": ("false", "Follow /clock, as from `ros2 bag play --clock`."),
    "rviz": ("false", "Start RViz with fg3d's layout."),
    "web": ("false", "Serve the room as a web page, by default at http://localhost:8080."),
    "host": ("", "Start only the cameras with this `host`, for fusion on another machine."),
    "set": ("", "Settings, as in 'camera.scale=0.5 fusion.min_views=3'."),
}
_SHOWN_TOPICS = ("occupied", "unknown", "floor", "markers", "cam1/mask")
_RESPAWN_DELAY_S = 2.0


def graph_actions(launch_file: str, what: Any) -> GroupAction:
    """The arguments and the nodes. `what` is a substitution for a rig file, or `--demo`."""
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in _ARGUMENTS.items()
    ]
    # In a group, so that our defaults do not reach the files that are included after this one.
    return GroupAction([*declared, OpaqueFunction(function=_nodes, args=[Path(launch_file), what])])


def _nodes(context: Any, launch_file: Path, what: Any) -> list[Any]:
    given = {name: LaunchConfiguration(name).perform(context) for name in _ARGUMENTS}
    given |= _typed_without_prefix(context, launch_file)
    pushed = context.launch_configurations.get("ros_namespace")
    namespace = make_namespace_absolute(prefix_namespace(pushed, given["fg3d_namespace"])) or "/"
    settings = shlex.split(given["set"])
    files = [Path(name).expanduser()] if (name := given["fg3d_params_file"]) else []
    options = [f"--namespace={namespace}", *(f"--params-file={path}" for path in files)]
    options += [f"--host={given['host']}"] if given["host"] else []
    options += ["--web"] if _is_true(given["web"]) else []
    options += [f"--set={pair}" for pair in settings]
    graph = _describe(context, [what.perform(context), *options])

    clock = {"use_sim_time": True} if _is_true(given["use_sim_time"]) else {}
    shared = {"rig": graph["rig"], **clock, **({"set": settings} if settings else {})}
    nodes = [
        Node(
            package="fg3d",
            executable=node["executable"],
            name=name,
            exec_name=name,
            namespace=namespace,
            parameters=[shared | node["parameters"], *files],
            additional_env=graph["environment"],
            output="screen",
            respawn=True,
            respawn_delay=_RESPAWN_DELAY_S,
        )
        for name, node in graph["nodes"].items()
    ]
    if _is_true(given["rviz"]):
        layout = FindPackageShare("fg3d").perform(context) + "/config/room.rviz"
        moved = {topic: topic.replace("cam1", graph["cameras"][0]) for topic in _SHOWN_TOPICS}
        nodes.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=namespace,
                arguments=["-d", layout, "-f", graph["world_frame"]],
                parameters=[clock] if clock else [],
                remappings=[(f"{DEFAULT_NAMESPACE}/{old}", new) for old, new in moved.items()],
                additional_env=graph["environment"],
            )
        )
    return nodes


def _typed_without_prefix(context: Any, launch_file: Path) -> dict[str, str]:
    """`namespace:=` and `params_file:=` on the command line, if that launches this very file."""
    words = sys.argv[1:]
    by_package = "fg3d" in words and launch_file.name in words
    if not (by_package or any(Path(word).resolve() == launch_file.resolve() for word in words)):
        return {}
    typed = (word.partition(":=") for word in context.argv)
    return {f"fg3d_{name}": value for name, _, value in typed if f"fg3d_{name}" in _ARGUMENTS}


def _describe(context: Any, arguments: list[str]) -> Any:
    program = ExecutableInPackage("fg3d", "fg3d").perform(context)
    command = [program, "live", *arguments, "--describe"]
    answer = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if answer.returncode:
        raise RuntimeError("fg3d cannot start; the reason is above")
    return json.loads(answer.stdout)


def _is_true(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise RuntimeError(f"{text!r} is neither true nor false")
    return text.lower() in ("true", "1")
