"""The life of a node's process: what it needs loaded, its start, spinning and a clean end."""

import gc
import logging
import signal
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rosidl_generator_py import import_type_support

import fg_planar
import fg_tracking
import fg_volumetric
from fg_core.errors import InputError
from fg_core.rig import Rig
from fg_planar import persistence
from fg_ros.camera_node import CameraNode
from fg_ros.camera_services import CameraServices
from fg_ros.fusion_node import FusionNode
from fg_ros.graph import Graph, Process
from fg_ros.player import PlayerNode
from fg_ros.tracker_nodes import BlobTrackerNode, VolumeTrackerNode

BAD_INPUT = 2
"""The exit code of a node that has said, in one line, why it cannot start."""
FINISHED = 3
"""The exit code of a player that was to play once, and has."""

WarmUps = dict[str, Callable[[], object]]

_PACKAGES = "builtin_interfaces diagnostic_msgs fg3d rcl_interfaces sensor_msgs std_msgs std_srvs"


def warm_ups(rig: Rig, process: Process) -> WarmUps:
    """By name, the calls that load the kernels of a process."""
    tracking: WarmUps = {"tracking": partial(fg_tracking.warm_up, rig.settings.tracking)}
    if process.role == "camera":
        settings = process.cameras[0].settings
        camera = {f"{settings.method} camera": partial(fg_planar.warm_up, settings)}
        return {**camera, "persistence": persistence.warm_up, **tracking}
    if process.role == "fusion":
        return {"fusion": partial(fg_volumetric.warm_up, rig.settings.fusion)}
    return tracking if process.role == "tracker" else {}


def load_messages() -> None:
    """Load the libraries behind the usual messages, for every process that is forked afterwards."""
    for package in _PACKAGES.split():
        import_type_support(package)


def run(graph: Graph, process: Process) -> None:
    """Run the nodes until a signal ends them, and exit."""
    logging.basicConfig(format=f"Warning: {process.name}: %(message)s", force=True)
    try:
        _init_ros(graph.ros_arguments)
        sys.exit(_run(graph, process))
    except (InputError, OSError) as error:
        print(f"Error: {process.name}: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    finally:
        rclpy.try_shutdown()


def new_executor(context: Any = None) -> Any:
    """The events executor if rclpy has it: the other's cost grows with all that a node holds."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        return SingleThreadedExecutor(context=context)
    return EventsExecutor(context=context)


def _init_ros(arguments: list[str]) -> None:
    try:
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(" ".join(str(error).split())) from None


def _run(graph: Graph, process: Process) -> int:
    rig, role, cameras = graph.rig, process.role, process.cameras
    if role == "player":
        player = PlayerNode(rig, cameras)
        _serve_aside(player)
        player.play(stop := _stop_on_signals(), graph.once)
        return 0 if stop.is_set() else FINISHED
    if role == "fusion":
        _spin(FusionNode(rig))
    elif role == "tracker":
        _spin(VolumeTrackerNode(rig))
    else:
        camera = CameraNode(rig, cameras[0])
        tracker = BlobTrackerNode(rig, cameras[0])
        _serve_aside(CameraServices(camera))
        _spin(camera, tracker)
    return 0


def _spin(*nodes: Node) -> None:
    stop, executor = _stop_on_signals(), new_executor()
    for node in nodes:
        executor.add_node(node)
    # A full collection would hold up several frames.
    gc.freeze()
    while not stop.is_set():
        executor.spin_once(timeout_sec=1.0)
    executor.shutdown()
    for node in nodes:
        node.destroy_node()


def _serve_aside(node: Node) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)

    def serve() -> None:
        try:
            executor.spin()
        except Exception:
            if rclpy.ok():
                raise

    # It ends when ROS shuts down.
    threading.Thread(target=serve).start()


def _stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # On a thread, since the signal may come while this one holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
