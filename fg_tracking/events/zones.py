"""What is in each zone, who enters and leaves, and how long they stay."""

from collections.abc import Sequence

from fg_core.arrays import Array
from fg_core.clock import FrameClock
from fg_core.errors import InputError
from fg_core.grid import Grid
from fg_core.regions import Box
from fg_core.tracks import Track3D
from fg_core.volume import Volume
from fg_core.zone import EventKind, Zone, ZoneEvent, ZoneState, ZoneStatus
from fg_tracking.events.people import possible_person_voxels
from fg_tracking.events.tuning import TUNING
from fg_tracking.events.zone_voxels import ZoneVoxels


class Zones:
    """Monitors the zones of a rig. It is not a safety-rated device.

    `occluders` are solid, so a zone can be clear although no camera sees into those inside it.
    """

    def __init__(self, zones: Sequence[Zone], grid: Grid, occluders: Sequence[Box] = ()) -> None:
        names = [zone.name for zone in zones]
        for name in names:
            if names.count(name) > 1:
                raise InputError(f"two zones are named {name!r}: rename one")
        self._grid, self._clock = grid, FrameClock()
        self._monitors = [_ZoneMonitor(zone, grid, occluders) for zone in zones]
        self._any_people_only = any(zone.people_only for zone in zones)

    def update(
        self, volume: Volume, tracks: Sequence[Track3D]
    ) -> tuple[list[ZoneState], list[ZoneEvent]]:
        """The state of each zone, in the rig's order, and the events since the last update."""
        if self._monitors and volume.grid != self._grid:
            raise InputError(
                "the volume is not that of the zones' rig: give all nodes one rig file"
            )
        step_s = self._clock.advance(volume.time_s)
        people = possible_person_voxels(volume, tracks) if self._any_people_only else volume.indices
        states, events = [], []
        for monitor in self._monitors:
            zone = monitor.zone
            for track_id, kind in monitor.follow(tracks, step_s):
                events.append(ZoneEvent(volume.time_s, zone.name, track_id, kind))
            states.append(monitor.state(volume, people if zone.people_only else volume.indices))
        return states, events


class _ZoneMonitor:
    """The tracks and the status of one zone."""

    def __init__(self, zone: Zone, grid: Grid, occluders: Sequence[Box]) -> None:
        self.zone, self._voxels = zone, ZoneVoxels(zone, grid, occluders)
        self._coverage: Array | None = None
        self._covered = 0
        self._now_s = 0.0
        self._entered_s: dict[int, float] = {}
        self._lost: dict[int, tuple[float, float]] = {}
        """When each track that was lost inside had entered, and when it was lost."""
        self._person_ids: tuple[int, ...] = ()

    def follow(self, tracks: Sequence[Track3D], step_s: float) -> list[tuple[int, EventKind]]:
        """Update who is inside, and return the events. A coasting track causes none."""
        self._now_s += step_s
        self._lost = {k: v for k, v in self._lost.items() if self._now_s - v[1] <= TUNING.memory_s}
        events: list[tuple[int, EventKind]] = []
        for track in tracks:
            if not track.coasting and (kind := self._move(track)):
                events.append((track.id, kind))
        for ended in sorted(self._entered_s.keys() - {track.id for track in tracks}):
            self._lost[ended] = self._entered_s.pop(ended), self._now_s
            events.append((ended, "lost"))
        people = {track.id for track in tracks if track.kind == "person"}
        self._person_ids = tuple(sorted(people & self._entered_s.keys()))
        return events

    def _move(self, track: Track3D) -> EventKind | None:
        was_inside = track.id in self._entered_s
        margin_m = TUNING.leave_margin_widths * min(track.extent[:2]) if was_inside else 0.0
        counts = track.kind == "person" or not self.zone.people_only
        inside = counts and self._voxels.holds(track, margin_m)
        entered_s, _ = self._lost.pop(track.id, (self._now_s, None))
        if inside == was_inside:
            return None
        if inside:
            self._entered_s[track.id] = entered_s
            return "enter"
        del self._entered_s[track.id]
        return "leave"

    def state(self, volume: Volume, occupied: Array) -> ZoneState:
        """The zone now. `occupied` is the (N, 3) indices of the voxels that count for it."""
        if volume.coverage is not self._coverage:
            self._coverage = volume.coverage
            self._covered = self._voxels.count_covered(volume.coverage)
        unresolved = self._voxels.count_to_see(volume.unresolved)
        seen_fraction = (self._covered - unresolved) / self._voxels.size
        count = self._voxels.count(occupied)
        status: ZoneStatus = "unknown"
        if count or (self._entered_s and self._covered):
            status = "occupied"
        # `min_seen` accepts blind spots that the user knows of. Unresolved space may hold someone.
        elif seen_fraction >= self.zone.min_seen and not unresolved:
            status = "clear"
        return ZoneState(
            self.zone.name,
            status,
            count * volume.grid.voxel_size**3,
            seen_fraction,
            tuple(sorted(self._entered_s)),
            self._person_ids,
            tuple(self._now_s - self._entered_s[person] for person in self._person_ids),
        )
