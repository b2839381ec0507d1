"""The start of `ros2 run fg3d camera_node` and the other executables.

Each takes the ROS parameters `rig` (the rig file) and `set` (a list of key=value, as for `--set`),
and those of `Process.parameters`.
"""

import os
import signal
import sys
from pathlib import Path
from typing import Any

from fg_core.startup import tune_process


def main(role: str) -> None:
    """Run the node of `fg_ros.nodes.<role>` with this process's ROS arguments, and exit."""
    # Until there is a node to close, Ctrl-C just ends this, without a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    tune_process()

    import cv2
    from rclpy.node import Node

    from fg_core.topics import DEFAULT_NAMESPACE
    from fg_ros import dds, process

    os.environ.update(dds.environment())
    # Idle worker threads would spin on the cores that the other nodes need.
    cv2.setNumThreads(1)
    with process.ros_context(f"{role}_node", sys.argv):
        # A node's name depends on its parameters, so a stand-in reads them first. It stays until
        # the node is made, or DDS would be started twice.
        options: dict[str, Any] = {"start_parameter_services": False, "enable_rosout": False}
        reader = Node(role, namespace=DEFAULT_NAMESPACE, **options)
        given = {name: each.value for name, each in reader._parameter_overrides.items()}
        node = _start(role, given)
        reader.destroy_node()
        process.run(node)


def _start(role: str, parameters: dict[str, Any]) -> Any:
    from fg_core.errors import InputError
    from fg_core.rig import load_rig
    from fg_core.validation import parse_overrides, within
    from fg_ros.graph import Graph, find_process
    from fg_ros.process import start

    if not isinstance(parameters.get("rig"), str):
        raise InputError("name the rig file, as in --ros-args -p rig:=rig.yaml")
    path, pairs = Path(parameters["rig"]).expanduser().absolute(), parameters.get("set") or []
    overrides = parse_overrides(map(str, pairs if isinstance(pairs, list) else [pairs]))
    rig = load_rig(path, overrides, footage=False)
    with within(path):
        found = find_process(rig, role, parameters)
        found.check(rig)
    return start(Graph(path, rig, [found], []), found)
