"""The life of a node's process: arguments, start-up, spinning and a clean end."""

import argparse
import gc
import json
import logging
import os
import signal
import sys
import threading
import time
from typing import Any

import cv2
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from fg_core.errors import InputError
from fg_core.rig import Rig, RigCamera, load_rig
from fg_core.validation import suggestion
from fg_ros.supervisor import BAD_INPUT, FINISHED, PARENT_VARIABLE


def main() -> None:
    arguments = _parse(remove_ros_args(sys.argv)[1:])
    label = " ".join([arguments.role, *arguments.cameras[: arguments.role == "camera"]])
    logging.basicConfig(format=f"Warning: {label}: %(message)s")
    cv2.setNumThreads(1)
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    try:
        rig = load_rig(arguments.rig, arguments.overrides, footage=arguments.cameras)
        cameras = [_camera(rig, name) for name in arguments.cameras]
        _init_ros()
        sys.exit(_run(arguments.role, rig, cameras, arguments.once))
    except (InputError, OSError) as error:
        print(f"Error: {label}: {error}", file=sys.stderr)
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


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m fg_ros")
    parser.add_argument("role", choices=["camera", "fusion", "tracker", "player"])
    parser.add_argument("cameras", nargs="*", help="one for `camera`, several for `player`")
    parser.add_argument("--rig", required=True)
    parser.add_argument("--overrides", type=json.loads, default={}, help="settings, as JSON")
    parser.add_argument("--once", action="store_true", help="the player ends with its recordings")
    arguments = parser.parse_args(words)
    if arguments.role == "camera" and len(arguments.cameras) != 1:
        parser.error("name one camera")
    return arguments


def _camera(rig: Rig, name: str) -> RigCamera:
    by_name = {camera.name: camera for camera in rig.cameras}
    if name not in by_name:
        raise InputError(f"no camera is named {name}. {suggestion(name, by_name)}")
    return by_name[name]


def _init_ros() -> None:
    try:
        rclpy.init(args=sys.argv, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(" ".join(str(error).split())) from None


def _run(role: str, rig: Rig, cameras: list[RigCamera], once: bool) -> int:
    # Each role imports only its own stage, which keeps start-up short.
    if role == "player":
        from fg_ros.player import PlayerNode

        player = PlayerNode(rig, cameras)
        _serve_aside(player)
        player.play(stop := _stop_on_signals(), once)
        return 0 if stop.is_set() else FINISHED
    if role == "fusion":
        from fg_ros.fusion_node import FusionNode

        _spin(FusionNode(rig))
    elif role == "tracker":
        from fg_ros.tracker_nodes import VolumeTrackerNode

        _spin(VolumeTrackerNode(rig))
    else:
        from fg_ros.camera_node import CameraNode
        from fg_ros.camera_services import CameraServices
        from fg_ros.tracker_nodes import BlobTrackerNode

        camera = CameraNode(rig, cameras[0])
        tracker = BlobTrackerNode(rig, cameras[0])
        _serve_aside(CameraServices(camera))
        _spin(camera, tracker)
    return 0


def _spin(*nodes: Node) -> None:
    stop, executor = _stop_on_signals(), new_executor()
    for node in nodes:
        executor.add_node(node)
    # A full collection of all that numba and rclpy have loaded would hold up several frames.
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


def _end_with_supervisor() -> None:
    """Leave no orphan if `fg3d live` is killed outright."""
    if parent := os.environ.get(PARENT_VARIABLE):
        while os.getppid() == int(parent):
            time.sleep(1)
        os.kill(os.getpid(), signal.SIGTERM)
