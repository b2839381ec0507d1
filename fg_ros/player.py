"""The player: publishes the cameras whose images come from files, devices or streams."""

import heapq
import itertools
import threading
import time
from collections.abc import Iterator, Sequence

from rclpy.node import Node

from fg_core.arrays import Image
from fg_core.errors import InputError
from fg_core.footage import is_live
from fg_core.messages import image_message
from fg_core.rig import Rig, RigCamera
from fg_core.sync import SECOND
from fg_core.validation import within
from fg_ros.images import IMAGE
from fg_ros.interfaces import INPUT_DEPTH, Output, make
from fg_ros.names import image_topic, optical_frame
from fg_tools.sources import DEFAULT_FPS, Source, open_source

Instant = tuple[float, list[tuple[RigCamera, Image]]]
"""Seconds from the recording's start, and the frames taken then."""

_RETRY_S = 2.0
_SETTLE_S = 0.5
_MAX_LATE_S = 0.2


class PlayerNode(Node):
    """Plays recordings at their own rate, stamped with the present time."""

    def __init__(self, rig: Rig, cameras: Sequence[RigCamera]) -> None:
        super().__init__("player")
        self._rig = rig
        self._streams = [c for c in cameras if is_live(c.source or c.masks or "")]
        self._recorded = [c for c in cameras if c not in self._streams]
        self._outputs = {c: Output(self, IMAGE, image_topic(c), INPUT_DEPTH) for c in cameras}

    def play(self, stop: threading.Event, once: bool) -> None:
        """Until `stop` is set or, if `once`, until the recordings end."""
        for camera in self._streams:
            threading.Thread(target=self._relay, args=(camera, stop), daemon=True).start()
        while not self.is_awaited() and not stop.wait(0.1):
            pass
        stop.wait(_SETTLE_S)
        while self._recorded and not stop.is_set():
            self._play_recordings(stop)
            if once:
                stop.wait(2 * _SETTLE_S)
                return
        stop.wait()

    def is_awaited(self) -> bool:
        """Whether the nodes are up, so that a recording's first frames will not be lost."""
        evidence = [self.resolve_topic_name(f"{c.name}/evidence") for c in self._recorded]
        return (
            all(self._outputs[camera].wanted for camera in self._recorded)
            and all(map(self.count_subscribers, evidence))
            and self.count_publishers(self.resolve_topic_name("tracks")) > 0
        )

    def instants(self) -> Iterator[Instant]:
        """The recordings from their start, merged by time."""
        frames = heapq.merge(*map(self._frames, self._recorded), key=lambda frame: frame[0])
        for time_s, group in itertools.groupby(frames, key=lambda frame: frame[0]):
            yield time_s, [(camera, image) for _, camera, image in group]

    def publish(self, camera: RigCamera, stamp_ns: int, image: Image) -> None:
        header = make.header(stamp_ns, optical_frame(self.get_namespace(), camera))
        self._outputs[camera].offer(lambda: image_message(make, header, image))

    def _open(self, camera: RigCamera) -> Source:
        with within(camera.name):
            return open_source(
                camera.source or camera.masks or "", self._rig.fps, bool(camera.masks)
            )

    def _frames(self, camera: RigCamera) -> Iterator[tuple[float, RigCamera, Image]]:
        return (
            (time_s, camera, image) for time_s, image in self._open(camera) if image is not None
        )

    def _play_recordings(self, stop: threading.Event) -> None:
        start_s = time.monotonic() + 1 / (self._rig.fps or DEFAULT_FPS)
        start_ns = time.time_ns() + round((start_s - time.monotonic()) * SECOND)
        stop.wait(start_s - time.monotonic())
        for time_s, frames in self.instants():
            late_s = time.monotonic() - start_s - time_s
            if stop.wait(max(0.0, -late_s)):
                return
            if late_s > _MAX_LATE_S:
                # Catching up would send a burst that the cameras could only drop.
                start_s, start_ns = start_s + late_s, start_ns + round(late_s * SECOND)
            for camera, image in frames:
                self.publish(camera, start_ns + round(time_s * SECOND), image)

    def _relay(self, camera: RigCamera, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                source, start_s = self._open(camera), time.time()
                for time_s, image in source:
                    if not source.live:
                        time_s += start_s
                    if stop.wait(max(0.0, time_s - time.time())):
                        return
                    if image is not None:
                        self.publish(camera, round(time_s * SECOND), image)
            except InputError as error:
                self.get_logger().warning(str(error), throttle_duration_sec=60)
            stop.wait(_RETRY_S)
