"""The fusion node's robots: their states come in, and their separation goes out."""

import time
from collections import deque
from collections.abc import Sequence
from functools import partial

from rclpy.node import Node

from fg_core import messages
from fg_core.errors import InputError
from fg_core.messages import Message
from fg_core.rig import Rig
from fg_core.robots import RobotPose, Robots, all_spheres
from fg_core.robots.robot import DESCRIPTION, TF_STATIC_TOPIC
from fg_core.separation import Separation
from fg_core.sync import SECOND
from fg_core.topics import RECORDING_TIME
from fg_core.tracks import Track3D
from fg_ros.diagnostics import ERROR, Status
from fg_ros.interfaces import Output, interface, make, now_ns
from fg_ros.markers import robot_markers
from fg_ros.matched import MatchedSubscription
from fg_tracking import SeparationMonitor
from fg_volumetric import Fused

_STATE_DEPTH = 200
"""States come at up to 1 kHz, and wait while a set is fused."""
_REFERENCES = 50


class RobotLink:
    """Call `poses` before fusing a set, `publish` after it, and `tick` several times a second."""

    def __init__(self, node: Node, rig: Rig, robots: Robots) -> None:
        self._node, self._rig, self._robots = node, rig, robots
        self._monitor = SeparationMonitor(rig.robots, rig.occluders, rig.settings.separation)
        self._tracks: Sequence[Track3D] = ()
        self._references: deque[tuple[int, int]] = deque(maxlen=_REFERENCES)
        """Stamps, each with the time in the recordings that the player published under it."""
        self._last = self._monitor.stale("no images yet")
        self._last_set_s = 0.0
        self._inputs = [
            MatchedSubscription(
                node,
                topic,
                [kind],
                partial(self._receive, topic),
                latched=kind == DESCRIPTION or topic == TF_STATIC_TOPIC,
                depth=_STATE_DEPTH,
            )
            for topic, kind in robots.topics.items()
        ]
        node.create_subscription(interface("fg3d/msg/Tracks3D"), "tracks", self._on_tracks, 1)
        if any(robot.recorded for robot in rig.robots):
            reference = interface("sensor_msgs/msg/TimeReference")
            node.create_subscription(reference, RECORDING_TIME, self._on_reference, _REFERENCES)
        self._separation = Output(node, "fg3d/msg/Separations", "separation")
        self._factors = [
            Output(node, "std_msgs/msg/Float64", f"robots/{robot.name}/speed_factor", depth=1)
            for robot in robots
        ]
        self._shapes = Output(node, "fg3d/msg/RobotShapes", "robots")
        self._markers = Output(node, "visualization_msgs/msg/MarkerArray", "robot_markers")

    def poses(self, stamp_ns: int) -> list[RobotPose]:
        """Each robot at a set's stamp."""
        recording_s = None
        if self._references:
            sent_ns, time_ns = min(self._references, key=lambda each: abs(each[0] - stamp_ns))
            recording_s = (time_ns + stamp_ns - sent_ns) / SECOND
        return self._robots.poses(stamp_ns / SECOND, recording_s)

    def publish(self, stamp_ns: int, fused: Fused) -> None:
        """Measure and publish the separation of a set."""
        delay_s, self._last_set_s = (now_ns(self._node) - stamp_ns) / SECOND, time.monotonic()
        found = self._monitor.update(fused.volume_of_people, fused.robots, self._tracks, delay_s)
        self._send(make.header(stamp_ns, self._rig.world_frame), found)

    def show(self, header: Message, poses: Sequence[RobotPose]) -> None:
        """Publish what is only for display, after all that is urgent."""
        self._shapes.offer(lambda: messages.robot_shapes_message(make, header, all_spheres(poses)))
        self._markers.offer(lambda: robot_markers(header, poses, self._last))

    def tick(self) -> None:
        """While no sets come, say again and again that every robot must stop."""
        for subscription in self._inputs:
            subscription.refresh()
        if time.monotonic() - self._last_set_s > self._rig.settings.separation.max_age_s:
            header = make.header(now_ns(self._node), self._rig.world_frame)
            self._send(header, self._monitor.stale("no images are coming"))

    def statuses(self) -> list[Status]:
        """A line of /diagnostics for each robot."""
        return [
            Status(each.robot, values={"distance_m": each.distance_m, "speed": each.speed_factor})
            if each.status == "ok"
            else Status(each.robot, ERROR, each.status, each.reason)
            for each in self._last
        ]

    def _send(self, header: Message, separations: list[Separation]) -> None:
        self._last = separations
        self._separation.offer(lambda: messages.separations_message(make, header, separations))
        for output, each in zip(self._factors, separations, strict=True):
            output.offer(partial(make, "std_msgs/msg/Float64", data=float(each.speed_factor)))

    def _receive(self, topic: str, message: Message) -> None:
        try:
            self._robots.receive(topic, message)
        except InputError as error:
            self._node.get_logger().error(str(error), throttle_duration_sec=10)

    def _on_tracks(self, message: Message) -> None:
        self._tracks = messages.read_tracks_3d(message)

    def _on_reference(self, message: Message) -> None:
        time_ns = message.time_ref.sec * SECOND + message.time_ref.nanosec
        self._references.append((messages.stamp_ns(message), time_ns))
