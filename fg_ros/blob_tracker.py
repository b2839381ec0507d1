"""The 2D tracker: one camera's blobs to tracks in its image. It shares the camera's process."""

from typing import Any

from rclpy.node import Node

import fg_tracking
from fg_core import messages
from fg_core.errors import InputError
from fg_core.messages import Message
from fg_core.messages.cdr import make_plain
from fg_core.rig import Rig, RigCamera
from fg_ros.interfaces import INPUT_DEPTH, Output, interface, make
from fg_ros.node import CompanionNode
from fg_ros.parameters import Parameters
from fg_ros.warm import warm
from fg_ros.watchdog import Watchdog


class BlobTrackerNode(CompanionNode):
    """It asks for blobs only while somebody wants the tracks."""

    def __init__(self, owner: Node, rig: Rig, camera: RigCamera) -> None:
        # A launch file can give parameters only to the executable's main node.
        handed_on = [
            parameter
            for name, parameter in owner._parameter_overrides.items()
            if name == "use_sim_time" or name.startswith("tracking.")
        ]
        super().__init__(owner, f"tracker_{camera.name}", handed_on)
        self._sync = Parameters(self, "sync", rig.settings.sync)
        settings = Parameters(self, "tracking", rig.settings.tracking)
        warm("tracking", lambda: fg_tracking.warm_up(settings.value))
        self._tracker = fg_tracking.BlobTracker(settings.value)
        settings.on_change = lambda new: setattr(self._tracker, "settings", new)
        self._topic, self._frame = f"{camera.name}/blobs", ""
        self._watchdog = Watchdog(self, self._sync)
        self._tracks = Output(self, "fg3d/msg/Tracks2D", f"{camera.name}/tracks")
        self._blobs: Any = None

    def _on_blobs(self, message: Message) -> None:
        try:
            blobs = messages.read_blobs(message)
        except InputError as error:
            self.get_logger().warning(f"unusable blobs: {error}", throttle_duration_sec=10)
            return
        tracks = self._tracker.update(blobs, blobs.time_s)
        self._tracks.publish(messages.tracks_2d_message(make_plain, message.header, tracks))
        self._frame = message.header.frame_id
        self._watchdog.feed(messages.stamp_ns(message))

    def tick(self) -> None:
        """Call it several times a second."""
        if self._tracks.wanted and self._blobs is None:
            kind = interface("fg3d/msg/Blobs")
            self._blobs = self.create_subscription(kind, self._topic, self._on_blobs, INPUT_DEPTH)
            self._watchdog = Watchdog(self, self._sync)
        elif not self._tracks.wanted and self._blobs is not None:
            self.destroy_subscription(self._blobs)
            self._blobs = None
        if self._blobs and self._watchdog.fed and (stamp_ns := self._watchdog.overdue()):
            header = make.header(stamp_ns, self._frame)
            self._tracks.publish(messages.tracks_2d_message(make_plain, header, []))
