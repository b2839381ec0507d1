"""player_node: publishes the cameras whose images come from files, devices or streams."""

import heapq
import itertools
import threading
import time
from collections.abc import Iterator
from typing import Any

from fg_core.arrays import Image
from fg_core.errors import InputError
from fg_core.footage import is_live
from fg_core.messages import image_message
from fg_core.messages.cdr import make_plain
from fg_core.rig import RigCamera
from fg_core.sync import SECOND
from fg_core.topics import RECORDING_TIME
from fg_ros.graph import Graph, Process
from fg_ros.images import IMAGE
from fg_ros.interfaces import INPUT_DEPTH, Output, interface, make
from fg_ros.names import image_topic, optical_frame
from fg_ros.node import GraphNode
from fg_ros.service_calls import call_all
from fg_tools.sources import DEFAULT_FPS, open_camera

Instant = tuple[int, list[tuple[RigCamera, Image]]]
"""Nanoseconds on the recordings' shared clock, and the frames taken then."""

_VOUCH = "fg3d/srv/Vouch"
_TIME_REFERENCE = "sensor_msgs/msg/TimeReference"
_RETRY_S = 2.0
_SETTLE_S = 0.5
_ANSWER_S = 10.0
_PATIENCE_S = 30.0
_MAX_LATE_NS = SECOND // 5


class PlayerNode(GraphNode):
    """Plays recordings at their own rate, stamped with the present time, and relays streams.

    A recording's stamps are the present less its `time_offset_s`, which fusion adds again.
    """

    def __init__(self, graph: Graph, process: Process) -> None:
        super().__init__(graph, process)
        self._rig, self._once, cameras = graph.rig, process.once, process.cameras
        self._streams = [c for c in cameras if is_live(c.source or c.masks or "")]
        self._recorded = [c for c in cameras if c not in self._streams]
        # Opened now, so that a file that cannot be read is refused at the start.
        self._opened = {camera: open_camera(camera, self._rig.fps) for camera in self._recorded}
        self.claim_outputs()
        self._outputs = {c: Output(self, IMAGE, image_topic(c), INPUT_DEPTH) for c in cameras}
        self._time = None
        if any(robot.recorded for robot in self._rig.robots):
            self._time = Output(self, _TIME_REFERENCE, RECORDING_TIME)
        self._vouch: dict[RigCamera, Any] = {
            c: self.side.create_client(
                interface(_VOUCH), self.resolve_service_name(f"{c.name}/vouch")
            )
            for c in self._recorded
            if self._rig.starts_empty and not c.masks
        }

    def work(self) -> None:
        """Until the node is stopped or, if it plays once, until the recordings end."""
        player = threading.Thread(target=self._play, daemon=True)
        player.start()
        super().work()
        player.join(_RETRY_S)

    def _play(self) -> None:
        for camera in self._streams:
            threading.Thread(target=self._relay, args=(camera,), daemon=True).start()
        with self.failing_on_error():
            self._await_nodes()
            while self._recorded and not self.stopping.is_set():
                self._play_recordings()
                if self._once and not self.stopping.wait(2 * _SETTLE_S):
                    self.finish()

    def _await_nodes(self) -> None:
        started_s = time.monotonic()
        while self._recorded and not self.is_awaited() and not self.stopping.wait(0.1):
            if time.monotonic() - started_s > _PATIENCE_S:
                self.get_logger().info("waiting for the cameras, fusion and the tracker", once=True)
        self.stopping.wait(_SETTLE_S)

    def is_awaited(self) -> bool:
        """Whether the nodes are up, so that a recording's first frames will not be lost."""
        topics = ["full_volume", *(f"{camera.name}/full_evidence" for camera in self._recorded)]
        return all(self._outputs[camera].wanted for camera in self._recorded) and all(
            self.count_publishers(topic) and self.count_subscribers(topic)
            for topic in map(self.resolve_topic_name, topics)
        )

    def instants(self) -> Iterator[Instant]:
        """The recordings from their start, merged by time."""
        frames = heapq.merge(*map(self._frames, self._recorded), key=lambda frame: frame[0])
        for time_ns, group in itertools.groupby(frames, key=lambda frame: frame[0]):
            yield time_ns, [(camera, image) for _, camera, image in group]

    def play_frames(self, instant: Instant, stamp_ns: int) -> None:
        """Publish an instant of the recordings, which fusion is to see under `stamp_ns`."""
        time_ns, frames = instant
        if self._time:
            # Robots' recorded states are on the recordings' clock.
            header = make.header(stamp_ns, "")
            self._time.publish(make(_TIME_REFERENCE, header=header, time_ref=make.time(time_ns)))
        stamps_ns = {camera: stamp_ns - camera.time_offset_ns for camera, _ in frames}
        if self._vouch:
            self._vouch_for_first_frames(stamps_ns)
        for camera, image in frames:
            self._publish(camera, stamps_ns[camera], image)

    def _vouch_for_first_frames(self, stamps_ns: dict[RigCamera, int]) -> None:
        """Only the player knows where a recording starts: a camera node may have been restarted."""
        request = interface(_VOUCH).Request
        calls = {
            camera.name: (client, request(stamp=make.time(stamp_ns), recording_starts=True))
            for camera, stamp_ns in stamps_ns.items()
            if (client := self._vouch.pop(camera, None))
        }
        for name, reason in call_all(calls, _ANSWER_S).items():
            self.get_logger().warning(f"starts_empty did not reach {name}: {reason}")

    def _publish(self, camera: RigCamera, stamp_ns: int, image: Image) -> None:
        header = make.header(stamp_ns, optical_frame(self.get_namespace(), camera))
        self._outputs[camera].offer(lambda: image_message(make_plain, header, image))

    def _frames(self, camera: RigCamera) -> Iterator[tuple[int, RigCamera, Image]]:
        for time_s, image in self._opened.pop(camera, None) or open_camera(camera, self._rig.fps):
            if image is not None:
                yield round(time_s * SECOND) + camera.time_offset_ns, camera, image

    def _play_recordings(self) -> None:
        # One frame after the end of the pass before, and with the first frame of any camera.
        lead_ns = round(SECOND / (self._rig.fps or DEFAULT_FPS))
        lead_ns -= min(camera.time_offset_ns for camera in self._recorded)
        due_ns, start_ns = time.monotonic_ns() + lead_ns, time.time_ns() + lead_ns
        played = False
        for time_ns, frames in self.instants():
            late_ns = time.monotonic_ns() - due_ns - time_ns
            if self.stopping.wait(max(0, -late_ns) / SECOND):
                return
            if late_ns > _MAX_LATE_NS:
                # Catching up would send a burst that the cameras could only drop.
                due_ns, start_ns = due_ns + late_ns, start_ns + late_ns
            self.play_frames((time_ns, frames), start_ns + time_ns)
            played = True
        if not played:
            raise InputError("the recordings hold no readable frame")

    def _relay(self, camera: RigCamera) -> None:
        while not self.stopping.is_set():
            try:
                source, start_s = open_camera(camera, self._rig.fps), time.time()
                for time_s, image in source:
                    if not source.live:
                        time_s += start_s
                    if self.stopping.wait(max(0.0, time_s - time.time())):
                        return
                    if image is not None:
                        self._publish(camera, round(time_s * SECOND), image)
            except (InputError, OSError) as error:
                self.get_logger().warning(str(error), throttle_duration_sec=60)
            self.stopping.wait(_RETRY_S)


NODE = PlayerNode
