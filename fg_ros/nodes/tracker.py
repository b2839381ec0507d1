"""tracker_node: volumes in; 3D tracks, zones, counts, events and markers out."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import fg_tracking
from fg_core import messages
from fg_core.errors import InputError
from fg_core.messages import Message
from fg_core.messages.cdr import make_plain
from fg_core.rig import Rig
from fg_core.volume import Volume
from fg_ros.diagnostics import ERROR, Status
from fg_ros.frames import TrackFrames
from fg_ros.graph import Graph, Process
from fg_ros.interfaces import Output, make
from fg_ros.markers import Markers, detections_message
from fg_ros.node import StageNode, WarmUps
from fg_ros.outputs import unknown_volume, volume_subscription
from fg_ros.parameters import Parameters
from fg_ros.warm import warm
from fg_ros.watchdog import Watchdog


class TrackerNode(StageNode):
    """Tracks and zones of the room."""

    @staticmethod
    def warm_ups(rig: Rig, process: Process) -> WarmUps:
        return {"tracking": partial(fg_tracking.warm_up, rig.settings.tracking)}

    def __init__(self, graph: Graph, process: Process) -> None:
        super().__init__(graph, process)
        self._rig = rig = graph.rig
        settings = Parameters(self, "tracking", rig.settings.tracking)
        warm("tracking", lambda: fg_tracking.warm_up(settings.value))
        self._tracker = fg_tracking.VolumeTracker(settings.value)
        self._monitor = fg_tracking.RoomMonitor(rig.grid, rig.zones, rig.lines, rig.occluders)
        settings.on_change = lambda new: setattr(self._tracker, "settings", new)
        self._watchdog = Watchdog(self, self.sync)
        self._read_volume, self._unknown = messages.VolumeReader(rig.grid), unknown_volume(rig.grid)
        self._known_fraction = 0.0
        self._has_frames = False
        self._count = 0

        self.claim_outputs()
        self._draw = Markers(rig.grid, rig.zones)
        self._frames = TrackFrames(self)
        self._tracks = Output(self, "fg3d/msg/Tracks3D", "tracks")
        self._zone_states = Output(self, "fg3d/msg/ZoneStates", "zones")
        self._room = Output(self, "fg3d/msg/RoomState", "room")
        self._events = Output(self, "fg3d/msg/ZoneEvent", "events", depth=1000)
        self._markers = Output(self, "visualization_msgs/msg/MarkerArray", "markers")
        self._detections = None
        if find_spec("vision_msgs"):
            self._detections = Output(self, "vision_msgs/msg/Detection3DArray", "detections")
        self._volumes = volume_subscription(self, self._on_volume)
        self.start()

    def _on_volume(self, message: Message) -> None:
        try:
            volume = self._read_volume(message)
        except InputError as error:
            self.get_logger().error(f"unusable volume: {error}", throttle_duration_sec=10)
            return
        self._watchdog.feed(messages.stamp_ns(message))
        self._update(messages.stamp_ns(message), volume)

    def _update(self, stamp_ns: int, volume: Volume) -> None:
        self._known_fraction = volume.known_fraction
        # Until the cameras' first frames, stamps are a node's own and may be later than theirs.
        self._has_frames |= bool(self._known_fraction or len(volume.indices))
        volume = replace(volume, time_s=self.stage_time_s(stamp_ns) if self._has_frames else 0.0)
        tracks = self._tracker.update(volume, volume.time_s) if self._has_frames else []
        header = make.header(stamp_ns, self._rig.world_frame)
        room, events = self._monitor.update(volume, tracks)
        known, self._count = self._known_fraction, len(tracks)
        for event in events:
            self._events.publish(messages.zone_event_message(make_plain, header, event))
        self._tracks.offer(lambda: messages.tracks_3d_message(make_plain, header, tracks, known))
        self._zone_states.offer(lambda: messages.zones_message(make_plain, header, room.zones))
        self._room.offer(lambda: messages.room_message(make_plain, header, room))
        self._markers.offer(lambda: self._draw(header, tracks, room.zones, blind=known == 0))
        if self._detections:
            self._detections.offer(lambda: detections_message(header, tracks))
        self._frames.publish(header, tracks)

    def tick(self) -> None:
        self._volumes.refresh()
        if (stamp_ns := self._watchdog.overdue()) is not None:
            self._update(stamp_ns, self._unknown)

    def statuses(self, elapsed_s: float) -> list[Status]:
        values = {"tracks": self._count, "known_fraction": self._known_fraction}
        values["fusion_connected"] = self._volumes.publishers > 0
        if self._watchdog.stale:
            return [Status("tracker", ERROR, "no volumes", "is the fusion node running?", values)]
        return [Status("tracker", values=values)]


NODE = TrackerNode
