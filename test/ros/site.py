"""A site for tests and benchmarks: `fg3d live`, with cameras and listeners in this process."""

import itertools
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import cv2
import numpy as np
import psutil
import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from fg_core import messages
from fg_core.arrays import Array, Image
from fg_core.documents import format_yaml
from fg_core.messages import Message
from fg_core.rig import rig_document
from fg_ros import dds
from fg_ros.images import IMAGE
from fg_ros.interfaces import interface, make
from fg_ros.node import new_executor
from fg_tools.simulator import Room

CLOUD = "sensor_msgs/msg/PointCloud2"
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
OUTPUTS = {
    "volume": "fg3d/msg/Volume",
    "tracks": "fg3d/msg/Tracks3D",
    "zones": "fg3d/msg/ZoneStates",
    "floor": "nav_msgs/msg/OccupancyGrid",
    "markers": "visualization_msgs/msg/MarkerArray",
    "cam1/probability": IMAGE,
    "cam1/feedback": IMAGE,
    "cam1/mask": IMAGE,
    "cam1/blobs": "fg3d/msg/Blobs",
    "cam1/tracks": "fg3d/msg/Tracks2D",
}
"""The room's outputs and the first camera's, other than the cloud, that come for every set."""
LIVE = (sys.executable, "-m", "fg_cli", "live")
SUPPORT_PATH = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])}
"""The variable with which another Python process can import this module."""
_NODE = re.compile("fusion|tracker|player|cam[0-9]*")


def rig_with_topics(room: Room, folder: Path) -> dict[str, Any]:
    """The room's rig file as data, with cameras on /<name>/image_raw. Writes their backgrounds."""
    rig, cameras = room.rig(), []
    for index, camera in enumerate(rig.cameras):
        (empty := folder / camera.name).mkdir(exist_ok=True)
        for number, image in zip(range(12), room.backgrounds(index), strict=False):
            cv2.imwrite(str(empty / f"{number}.bmp"), image)
        cameras.append(replace(camera, topic=f"/{camera.name}/image_raw", background=camera.name))
    document = rig_document(replace(rig, cameras=tuple(cameras)))
    return {**document, "settings": {}}


def write_rig(document: dict[str, Any], folder: Path) -> Path:
    (folder / "rig.yaml").write_text(format_yaml(document), encoding="utf-8")
    return folder / "rig.yaml"


def cloud_points(cloud: Message) -> Array:
    """(N, 3) metres."""
    return np.frombuffer(cloud.data, "<f4").reshape(-1, 4)[:, :3]


def holds_everybody(points: Array, positions: Iterable[Array], voxel_size: float) -> bool:
    """Whether the occupied voxels are the people and little else.

    Each person needs 15 to 600 litres within 0.4 m of their axis. What is further than 0.7 m from
    everybody may be at most 15 litres and a third of the whole.
    """
    litres = 1000 * voxel_size**3
    distances = np.array([np.hypot(*(points[:, :2] - at[:2]).T) for at in positions])
    distances = distances.reshape(len(distances), len(points))
    near = np.count_nonzero(distances < 0.4, axis=1) * litres
    elsewhere = np.count_nonzero((distances > 0.7).all(axis=0)) * litres
    return bool(np.all((near >= 15) & (near <= 600)) and elsewhere <= 15 + len(points) * litres / 3)


def with_stamp(heard: list[Any], stamp_ns: int) -> Any:
    """The newest message with this stamp, or None."""

    def stamp_of(message: Message) -> int:
        return messages.stamp_ns(message.markers[0] if hasattr(message, "markers") else message)

    return next((m for m in reversed(heard) if stamp_of(m) == stamp_ns), None)


def there_and_back(count: int) -> Iterator[int]:
    """Frame numbers without end, in which nobody jumps."""
    return itertools.cycle([*range(count), *range(count - 2, 0, -1)])


def qos(reliable: bool = True, depth: int = 10, latched: bool = False) -> QoSProfile:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


class Site:
    """A node on this machine alone, in a domain of its own, which spins on a thread."""

    def __init__(self, environment: dict[str, str] | None = None) -> None:
        self._exports = ExitStack()
        self.ros_home = Path(self._exports.enter_context(TemporaryDirectory()))
        variables = dds.environment() | (environment or dds.private_environment())
        variables["ROS_HOME"] = str(self.ros_home)
        self._exports.enter_context(dds.exported(variables))
        self._context = rclpy.Context()
        self._context.init(args=[])
        self.node = rclpy.create_node("site", context=self._context)
        self.heard: dict[str, list[Any]] = defaultdict(list)
        self._publishers: dict[str, Any] = {}
        self._started: list[subprocess.Popen[bytes]] = []
        self._executor = new_executor(self._context)
        self._executor.add_node(self.node)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def _spin(self) -> None:
        while not self._stop.is_set():
            self._executor.spin_once(timeout_sec=0.2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._started:
            self.stop(process)
        self._stop.set()
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()
        self._exports.close()

    def start(self, *command: Any, **options: Any) -> "subprocess.Popen[bytes]":
        """Run a command in this site's domain, until the site ends."""
        self._started.append(subprocess.Popen(list(map(str, command)), **options))
        return self._started[-1]

    @staticmethod
    def stop(process: "subprocess.Popen[bytes]") -> int:
        """Ctrl-C it, and return its exit code."""
        process.send_signal(signal.SIGINT)
        try:
            return process.wait(60)
        except subprocess.TimeoutExpired:
            process.kill()
            raise

    def node_processes(self) -> dict[str, psutil.Process]:
        """By role, or by name for cameras."""
        found = {}
        for process in (p for p in self._started if p.poll() is None):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    if child.status() != psutil.STATUS_ZOMBIE:
                        found[child.name()] = child
        return {name: child for name, child in found.items() if _NODE.fullmatch(name)}

    def cpu_s(self) -> float:
        """Used so far by the nodes and by what started them."""
        processes = [*self.node_processes().values(), psutil.Process(self._started[-1].pid)]
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    def private_mb(self) -> dict[str, float]:
        """Each node process's resident memory, without libraries and DDS's shared segments."""
        usage = {name: process.memory_info() for name, process in self.node_processes().items()}
        return {name: (used.rss - used.shared) / 1e6 for name, used in usage.items()}

    def peak_mb(self, name: str) -> float:
        """The most resident memory that a node's process has had."""
        status = Path(f"/proc/{self.node_processes()[name].pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1000

    def total_mb(self) -> float:
        """The same for all the processes together, with the pages that they share counted once."""
        ids = [process.pid for process in (*self.node_processes().values(), self._started[-1])]
        reports = [Path(f"/proc/{each}/smaps_rollup").read_text() for each in ids]
        return sum(int(report.split("Pss_Anon:")[1].split()[0]) for report in reports) / 1000

    def publisher(self, topic: str, kind: str = IMAGE, **options: Any) -> Any:
        """Made on first use, with `options` as for `qos`."""
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(
                interface(kind), topic, qos(**options)
            )
        return self._publishers[topic]

    def drop_publisher(self, topic: str, others: int = 0) -> None:
        self.node.destroy_publisher(self._publishers.pop(topic))
        self.wait(lambda: self.node.count_publishers(topic) == others)

    def send(self, camera: str, image: Image, stamp_ns: int) -> None:
        message = messages.image_message(make, make.header(stamp_ns, camera), image)
        self.publisher(f"/{camera}/image_raw").publish(message)

    def listen(
        self, topic: str, kind: str, keep: Callable[[Any], Any] = lambda m: m, **options: Any
    ) -> list[Any]:
        """A list that grows by `keep(message)` for each message."""
        if topic not in self.heard:
            heard = self.heard[topic]
            self.node.create_subscription(
                interface(kind), topic, lambda m: heard.append(keep(m)), qos(**options)
            )
        return self.heard[topic]

    def wait(
        self, condition: Callable[[], Any], limit_s: float = 120, step_s: float = 0.005
    ) -> Any:
        """The first true value of `condition`."""
        deadline_s = time.monotonic() + limit_s
        while not (value := condition()):
            if any(process.poll() for process in self._started[-1:]):
                raise RuntimeError("the nodes have failed")
            if time.monotonic() > deadline_s:
                raise TimeoutError(f"still waiting after {limit_s} s")
            time.sleep(step_s)
        return value

    def answer(self, heard: list[Any], stamp_ns: int, limit_s: float = 60) -> Any:
        """The message in `heard` with this stamp, once it has come."""
        return self.wait(lambda: with_stamp(heard, stamp_ns), limit_s)

    def wait_for_graph(self, cameras: Sequence[str]) -> None:
        """Until the nodes hear our cameras and each other, which may mean compiling first."""
        first = dict[str, psutil.Process]()
        reports = self.listen("/diagnostics", DIAGNOSTICS)
        since = len(reports)

        def is_up() -> bool:
            for name, process in self.node_processes().items():
                if first.setdefault(name, process) != process:
                    raise RuntimeError(f"{name} died while starting")
            lines = [line for report in reports[since:] for line in report.status]
            said = {(line.hardware_id, v.key, v.value) for line in lines for v in line.values}
            return ("tracker", "fusion_connected", "True") in said and all(
                (name, "fusion_connected", "True") in said
                and self.publisher(f"/{name}/image_raw").get_subscription_count()
                for name in cameras
            )

        for name in cameras:
            self.publisher(f"/{name}/image_raw")
        self.wait(is_up, 900, 0.2)
        time.sleep(1)  # For this site's own subscriptions, of which the nodes say nothing.

    def call(self, service: str, kind: str, **fields: Any) -> Any:
        client = self.node.create_client(interface(kind), service)
        self.wait(client.service_is_ready)
        future = client.call_async(interface(kind).Request(**fields))
        self.wait(future.done)
        return future.result()
