"""The tracker nodes: volumes to 3D tracks and zones, and one camera's blobs to 2D tracks."""

from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import fg_tracking
from fg_core import messages
from fg_core.errors import InputError
from fg_core.messages import Message
from fg_core.rig import Rig, RigCamera
from fg_core.volume import Volume
from fg_ros.frames import TrackFrames
from fg_ros.interfaces import INPUT_DEPTH, OUTPUT_DEPTH, Output, interface, make
from fg_ros.markers import Markers, detections_message
from fg_ros.node import ERROR, StageNode, Status, Watchdog
from fg_ros.outputs import unknown_volume
from fg_ros.parameters import Parameters


class VolumeTrackerNode(StageNode):
    """Tracks and zones of the room."""

    def __init__(self, rig: Rig) -> None:
        super().__init__("tracker", rig)
        settings = Parameters(self, "tracking", rig.settings.tracking)
        fg_tracking.warm_up(settings.value)
        self._tracker = fg_tracking.VolumeTracker(settings.value)
        self._zones = fg_tracking.Zones(rig.zones, rig.grid, rig.occluders)
        settings.on_change = lambda new: setattr(self._tracker, "settings", new)

        self._rig, self._watchdog = rig, Watchdog(self)
        self._read_volume, self._unknown = messages.VolumeReader(), unknown_volume(rig.grid)
        self._known_fraction = 0.0
        self._has_seen = False
        self._count = 0
        self._draw = Markers(rig.grid, rig.zones)
        self._frames = TrackFrames(self)
        self._tracks = Output(self, "fg3d/msg/Tracks3D", "tracks")
        self._zone_states = Output(self, "fg3d/msg/ZoneStates", "zones")
        self._events = Output(self, "fg3d/msg/ZoneEvent", "events", depth=1000)
        self._markers = Output(self, "visualization_msgs/msg/MarkerArray", "markers")
        self._detections = None
        if find_spec("vision_msgs"):
            self._detections = Output(self, "vision_msgs/msg/Detection3DArray", "detections")
        self._volumes = self.create_subscription(
            interface("fg3d/msg/Volume"), "volume", self._on_volume, OUTPUT_DEPTH
        )
        self.start()

    def _on_volume(self, message: Message) -> None:
        try:
            volume = self._read_volume(message)
            if volume.grid != self._rig.grid:
                raise InputError("its grid is not that of this node's rig; restart all nodes")
        except InputError as error:
            self.get_logger().error(f"unusable volume: {error}", throttle_duration_sec=10)
            return
        self._watchdog.feed(messages.stamp_ns(message))
        self._update(messages.stamp_ns(message), volume)

    def _update(self, stamp_ns: int, volume: Volume) -> None:
        self._known_fraction = volume.known_fraction
        # Until the first frames, stamps are the node's own and may be later than theirs.
        self._has_seen |= bool(self._known_fraction)
        volume = replace(volume, time_s=self.stage_time_s(stamp_ns) if self._has_seen else 0.0)
        tracks = self._tracker.update(volume, volume.time_s) if self._has_seen else []
        header = make.header(stamp_ns, self._rig.world_frame)
        states, events = self._zones.update(volume, tracks)
        known, self._count = self._known_fraction, len(tracks)
        for event in events:
            self._events.publish(messages.zone_event_message(make, header, event))
        self._tracks.offer(lambda: messages.tracks_3d_message(make, header, tracks, known))
        self._zone_states.offer(lambda: messages.zones_message(make, header, states))
        self._markers.offer(lambda: self._draw(header, tracks, states, blind=known == 0))
        if self._detections:
            self._detections.offer(lambda: detections_message(header, tracks))
        self._frames.publish(header, tracks)

    def tick(self) -> None:
        if (stamp_ns := self._watchdog.overdue()) is not None:
            self._update(stamp_ns, self._unknown)

    def statuses(self, elapsed_s: float) -> list[Status]:
        values = {"tracks": self._count, "known_fraction": self._known_fraction}
        values["fusion_connected"] = self._volumes.get_publisher_count() > 0
        if self._watchdog.stale:
            return [Status("tracker", ERROR, "no volumes", "is the fusion node running?", values)]
        return [Status("tracker", values=values)]


class BlobTrackerNode(StageNode):
    """Tracks in one camera's image. It asks for blobs only while somebody wants the tracks."""

    def __init__(self, rig: Rig, camera: RigCamera) -> None:
        super().__init__(f"tracker_{camera.name}", rig)
        settings = Parameters(self, "tracking", rig.settings.tracking)
        fg_tracking.warm_up(settings.value)
        self._tracker = fg_tracking.BlobTracker(settings.value)
        settings.on_change = lambda new: setattr(self._tracker, "settings", new)
        self._topic, self._frame = f"{camera.name}/blobs", ""
        self._watchdog = Watchdog(self)
        self._tracks = Output(self, "fg3d/msg/Tracks2D", f"{camera.name}/tracks")
        self._blobs: Any = None
        self.start()

    def _on_blobs(self, message: Message) -> None:
        blobs = messages.read_blobs(message)
        tracks = self._tracker.update(blobs, blobs.time_s)
        self._tracks.publish(messages.tracks_2d_message(make, message.header, tracks))
        self._frame = message.header.frame_id
        self._watchdog.feed(messages.stamp_ns(message))

    def tick(self) -> None:
        if self._tracks.wanted and self._blobs is None:
            kind = interface("fg3d/msg/Blobs")
            self._blobs = self.create_subscription(kind, self._topic, self._on_blobs, INPUT_DEPTH)
            self._watchdog = Watchdog(self)
        elif not self._tracks.wanted and self._blobs is not None:
            self.destroy_subscription(self._blobs)
            self._blobs = None
        if self._blobs and self._watchdog.fed and (stamp_ns := self._watchdog.overdue()):
            header = make.header(stamp_ns, self._frame)
            self._tracks.publish(messages.tracks_2d_message(make, header, []))
