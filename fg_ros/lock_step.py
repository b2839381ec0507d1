"""A player that sends each set when the one before has been answered, however slow the machine."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions

from fg_core import messages
from fg_core.decoding import ImageDecoder
from fg_core.errors import InputError
from fg_core.messages import Message
from fg_core.sync import SECOND
from fg_ros.graph import Graph, Process
from fg_ros.images import IMAGE
from fg_ros.interfaces import OUTPUT_DEPTH, interface
from fg_ros.node import new_executor
from fg_ros.nodes.player import PlayerNode

_START_S, _ANSWER_S, _SETTLE_S = 1800.0, 60.0, 1.0
_ROOM_TOPICS = {"full_volume": "FullVolume", "tracks": "Tracks3D", "room": "RoomState"}
_ROBOT_TOPICS = {"separation": "Separations", "robots": "RobotShapes"}


def play_in_lock_step(
    graph: Graph, exit_code: Callable[[], int | None]
) -> Iterator[dict[str, Any]]:
    """For each set, the fields of a `Played`. `exit_code` is None while the nodes run."""
    rclpy.init(args=graph.ros_arguments, signal_handler_options=SignalHandlerOptions.NO)
    session = _Session(graph, exit_code)
    try:
        yield from session.play()
    finally:
        session.close()
        rclpy.shutdown()


class _Session:
    def __init__(self, graph: Graph, exit_code: Callable[[], int | None]) -> None:
        self._rig = rig = graph.rig
        self._exit_code = exit_code
        self._player = player = PlayerNode(graph, Process("player", rig.cameras))
        self._stamp_ns: int | None = None
        self._answers: dict[str, Message] = {}
        self._events: list[Message] = []
        self._topics = _ROOM_TOPICS | (_ROBOT_TOPICS if rig.robots else {})
        kinds = {topic: f"fg3d/msg/{name}" for topic, name in self._topics.items()}
        kinds |= {f"{camera.name}/mask": IMAGE for camera in rig.cameras}
        self._subscriptions = [
            player.create_subscription(
                interface(kind), topic, partial(self._keep, topic), OUTPUT_DEPTH
            )
            for topic, kind in kinds.items()
        ]
        event = interface("fg3d/msg/ZoneEvent")
        player.create_subscription(event, "events", lambda m: self._events.append(m), 1000)
        self._executor = new_executor()
        self._executor.add_node(player)

    def close(self) -> None:
        self._executor.shutdown()
        self._player.close()

    def play(self) -> Iterator[dict[str, Any]]:
        self._wait(self._is_connected, _START_S)
        settled_s = time.monotonic() + _SETTLE_S
        self._wait(lambda: time.monotonic() > settled_s, _ANSWER_S)
        read_volume, read_image = messages.VolumeReader(), ImageDecoder().decode
        start_ns = time.time_ns()
        for time_ns, frames in self._player.instants():
            time_s, self._stamp_ns, self._answers = time_ns / SECOND, start_ns + time_ns, {}
            self._player.play_frames((time_ns, frames), self._stamp_ns)
            self._wait(partial(self._has, len(self._topics) + len(frames)), _ANSWER_S)
            answers, events, self._events = self._answers, self._events, []
            masks = [answers.get(f"{camera.name}/mask") for camera in self._rig.cameras]
            robots: dict[str, Any] = {}
            if self._rig.robots:
                robots = {
                    "separations": messages.read_separations(answers["separation"]),
                    "robot_spheres": messages.read_robot_spheres(answers["robots"]),
                }
            yield robots | {
                "time_s": time_s,
                "volume": replace(read_volume(answers["full_volume"]), time_s=time_s),
                "tracks": messages.read_tracks_3d(answers["tracks"]),
                "room": messages.read_room(answers["room"]),
                "events": [
                    replace(
                        messages.read_zone_event(event),
                        time_s=(messages.stamp_ns(event) - start_ns) / SECOND,
                    )
                    for event in events
                ],
                "masks": [mask and read_image(mask) for mask in masks],
            }

    def _keep(self, topic: str, message: Message) -> None:
        if messages.stamp_ns(message) == self._stamp_ns:
            self._answers[topic] = message

    def _has(self, count: int) -> bool:
        return len(self._answers) == count

    def _is_connected(self) -> bool:
        return self._player.is_awaited() and all(
            each.get_publisher_count() for each in self._subscriptions
        )

    def _wait(self, condition: Callable[[], bool], limit_s: float) -> None:
        deadline_s = time.monotonic() + limit_s
        while not condition():
            self._executor.spin_once(timeout_sec=0.1)
            if self._exit_code() is not None:
                raise InputError("the nodes have ended; the reason is above")
            if time.monotonic() > deadline_s:
                raise InputError(
                    f"the nodes did not answer for {limit_s:.0f} s; does a firewall block UDP on "
                    "the loopback interface?"
                )
