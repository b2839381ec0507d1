"""Zones, lines and falls as one stage, which the pipeline and the tracker node both call."""

from collections.abc import Sequence

from fg_core.grid import Grid
from fg_core.regions import Box
from fg_core.tracks import Track3D
from fg_core.volume import Volume
from fg_core.zone import Line, RoomState, Zone, ZoneEvent
from fg_tracking.events.falls import Falls
from fg_tracking.events.lines import Lines
from fg_tracking.events.zones import Zones


class RoomMonitor:
    """A volume and its tracks in; the room's state and events out."""

    def __init__(
        self,
        grid: Grid,
        zones: Sequence[Zone] = (),
        lines: Sequence[Line] = (),
        occluders: Sequence[Box] = (),
    ) -> None:
        self.zones = Zones(zones, grid, occluders)
        self._lines = Lines(lines, grid)
        self._falls = Falls()

    def update(
        self, volume: Volume, tracks: Sequence[Track3D]
    ) -> tuple[RoomState, list[ZoneEvent]]:
        """The state at the volume's time, and the events since the last update."""
        zones, events = self.zones.update(volume, tracks)
        lines, crossings = self._lines.update(tracks, volume.time_s)
        events += crossings
        for track_id in self._falls.update(volume, tracks):
            place = next((zone.name for zone in zones if track_id in zone.track_ids), "")
            events.append(ZoneEvent(volume.time_s, place, track_id, "fall"))
        people = tuple(sorted(track.id for track in tracks if track.kind == "person"))
        fallen_ids, known = self._falls.fallen_ids, volume.known_fraction
        return RoomState(tuple(zones), tuple(lines), people, fallen_ids, known), events
