"""The newest of what the graph publishes, as snapshots for the web page."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy

from fg_core import messages
from fg_core.arrays import Image
from fg_core.camera import Camera
from fg_core.errors import InputError
from fg_core.messages import Message
from fg_core.rig import Rig
from fg_core.separation import Separation
from fg_core.tracks import Track3D
from fg_core.zone import RoomState, ZoneEvent
from fg_ros import frames
from fg_ros.calibrations import LiveCalibration
from fg_ros.diagnostics import ERROR, OK
from fg_ros.interfaces import interface
from fg_ros.node import CompanionNode
from fg_ros.watchdog import Watchdog
from fg_view.pictures.trails import Trails
from fg_view.web.snapshot import EVENT_COUNT, PATH_S, CameraView, RoomSnapshot

_MAX_LAG_S = 1.5
"""A message is dropped when it came this long before the newest state of the room."""
_DIAGNOSTIC_S = 3.5
"""Nodes report once a second."""
_IMAGE_PERIOD_S = 0.5
_QUEUE = 100
_EXTRA_SPINS = 12
"""For the topics with a queue. Together they bring about ten messages a second."""


class RoomFeed:
    """Subscribes until it is closed, on a node of its own that spins only in `snapshot`.

    Most topics have a depth of 1, so DDS drops what is not shown before Python sees it.
    """

    def __init__(self, owner: Node, rig: Rig, watchdog: Watchdog) -> None:
        self._rig, self._watchdog = rig, watchdog
        self._node = node = CompanionNode(
            owner,
            f"{owner.get_name()}_feed",
            [Parameter("use_sim_time", value=False)],
            start_parameter_services=False,
            enable_rosout=False,
        )
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._newest: dict[str, tuple[float, Message]] = {}
        self._statuses: dict[str, tuple[float, Message]] = {}
        self._events: deque[tuple[str, ZoneEvent]] = deque(maxlen=EVENT_COUNT)
        self._trails = Trails(rig.grid.voxel_size)
        self._read_volume = messages.VolumeReader(rig.grid)
        self._images: dict[str, tuple[Image, Image]] = {}
        self._images_s = self._reference_s = 0.0

        topics = {"room": "RoomState", "tracks": "Tracks3D", "full_volume": "FullVolume"}
        topics |= {f"{camera.name}/full_evidence": "FullEvidence" for camera in rig.cameras}
        topics |= {"separation": "Separations", "robots": "RobotShapes"} if rig.robots else {}
        self._spins = len(topics) + _EXTRA_SPINS
        for topic, kind in topics.items():
            self._subscribe(
                f"fg3d/msg/{kind}", owner.resolve_topic_name(topic), partial(self._keep, topic), 1
            )
        self._subscribe(
            "fg3d/msg/ZoneEvent", owner.resolve_topic_name("events"), self._on_event, _QUEUE
        )
        diagnostics = "diagnostic_msgs/msg/DiagnosticArray"
        self._subscribe(diagnostics, "/diagnostics", self._on_diagnostics, _QUEUE)

        self._models: dict[str, Camera] = {}
        from_tf = frames.HAVE_TF and any(camera.pose is None for camera in rig.cameras)
        poses = frames.PoseListener(node, rig.world_frame) if from_tf else None
        self._calibrations = {
            camera.name: LiveCalibration(node, camera, rig.grid, poses)
            for camera in rig.cameras
            if not (camera.intrinsics and camera.pose)
        }

    def close(self) -> None:
        """Drop every subscription."""
        self._executor.shutdown()
        self._node.destroy_node()

    def snapshot(self) -> RoomSnapshot:
        """The room now. With no recent state from the tracker, it holds only the cameras."""
        for _ in range(self._spins):
            self._executor.spin_once(timeout_sec=0)
        self._watchdog.overdue()
        stale = self._watchdog.stale
        self._reference_s = time.monotonic() if stale else self._newest["room"][0]
        statuses = self._recent_statuses()
        blank = RoomSnapshot(
            "No data",
            self._problems(statuses, stale),
            events=tuple(self._events),
            cameras=self._cameras(statuses),
            separations=[Separation(robot.name, "stale") for robot in self._rig.robots],
        )
        if stale:
            return blank
        room = messages.read_room(self._newest["room"][1])
        tracks = self._tracks(room)
        self._trails.add(self._reference_s, {track.id: track.position for track in tracks})
        return replace(
            blank,
            caption=f"Live, {time.strftime('%X')}",
            room=room,
            volume=self._read("full_volume", self._read_volume),
            tracks=tracks,
            paths=self._trails.paths(self._reference_s - PATH_S),
            separations=self._read("separation", messages.read_separations) or blank.separations,
            robot_spheres=self._read("robots", messages.read_robot_spheres),
        )

    def _subscribe(
        self, kind: str, topic: str, callback: Callable[[Any], None], depth: int
    ) -> None:
        qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._node.create_subscription(interface(kind), topic, callback, qos)

    def _keep(self, topic: str, message: Message) -> None:
        self._newest[topic] = time.monotonic(), message
        if topic == "room":
            self._watchdog.feed(messages.stamp_ns(message))

    def _on_event(self, message: Message) -> None:
        self._events.append((time.strftime("%X"), messages.read_zone_event(message)))

    def _on_diagnostics(self, message: Message) -> None:
        for status in message.status:
            node_name = "/" + status.name.partition(":")[0]
            if (node_name.rpartition("/")[0] or "/") == self._node.get_namespace():
                self._statuses[status.name] = time.monotonic(), status

    def _read(self, topic: str, read: Callable[[Message], Any]) -> Any:
        """The topic's newest content; None if it is missing, old or damaged."""
        if topic in self._newest and self._newest[topic][0] >= self._reference_s - _MAX_LAG_S:
            with suppress(InputError):
                return read(self._newest[topic][1])
        return None

    def _tracks(self, room: RoomState) -> list[Track3D]:
        tracks = self._read("tracks", messages.read_tracks_3d) or []
        return [replace(t, kind="person" if t.id in room.person_ids else "thing") for t in tracks]

    def _recent_statuses(self) -> list[Message]:
        since_s = time.monotonic() - _DIAGNOSTIC_S
        return [status for at_s, status in self._statuses.values() if at_s >= since_s]

    def _problems(self, statuses: list[Message], stale: bool) -> list[str]:
        problems = ["Nothing comes from the tracker node."] if stale else []
        names = [camera.name for camera in self._rig.cameras]
        faults = [status for status in statuses if status.level != OK]
        for status in faults:
            if status.message.startswith("unvouched"):
                problems.append(
                    "No space counts as free until you confirm, under Jobs, that the room is empty."
                )
            elif status.hardware_id not in names:
                problems.append(f"{status.hardware_id}: {status.message}")
        if faulty := [name for name in names if any(s.hardware_id == name for s in faults)]:
            problems.append(f"Check {', '.join(faulty)}: see Cameras.")
        return problems

    def _cameras(self, statuses: list[Message]) -> dict[str, CameraView]:
        if time.monotonic() - self._images_s >= _IMAGE_PERIOD_S:
            self._images_s = time.monotonic()
            self._images = {
                camera.name: images
                for camera in self._rig.cameras
                if (images := self._read(f"{camera.name}/full_evidence", _image_and_mask))
            }
            for name, calibration in self._calibrations.items():
                if newest := self._newest.get(f"{name}/full_evidence"):
                    calibration.image_frame = newest[1].header.frame_id
                if model := calibration.update():
                    self._models[name] = model
        views = {}
        for name in (camera.name for camera in self._rig.cameras):
            view = _health([status for status in statuses if status.hardware_id == name])
            image, mask = self._images.get(name, (None, None))
            views[name] = replace(view, image=image, mask=mask, model=self._models.get(name))
        return views


def _image_and_mask(message: Message) -> tuple[Image, Image]:
    evidence = messages.EvidenceReader()(message)
    image = evidence.probability // 2 if evidence.colour is None else evidence.colour
    return image, evidence.probability


def _health(statuses: list[Message]) -> CameraView:
    """One camera's health, from its own node's line in /diagnostics and from fusion's."""
    if not statuses:
        return CameraView()
    if faults := list(dict.fromkeys(s.message for s in statuses if s.level != OK)):
        words = " ".join(
            f"{fault[:1].upper()}{fault[1:].rstrip('.')}{'.' * (fault[-1:] != '?')}"
            for fault in faults
        )
        return CameraView(words, "error" if any(s.level == ERROR for s in statuses) else "warning")
    rate_hz = next((v.value for s in statuses for v in s.values if v.key == "rate_hz"), "0")
    return CameraView(f"Working, at {float(rate_hz):.0f} frames a second.", "ok")
