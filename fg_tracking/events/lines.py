"""Directed crossings of lines on the floor, and their counts."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from fg_core.clock import FrameClock
from fg_core.errors import InputError
from fg_core.grid import Grid
from fg_core.tracks import Track3D
from fg_core.zone import EventKind, Line, LineCount, ZoneEvent
from fg_tracking.events.tuning import TUNING


class Lines:
    """Counts crossings from each track's path, so a fast walker at a low frame rate is not missed.

    A crossing counts once the track is a margin past the line, so swaying on it counts nothing.
    """

    def __init__(self, lines: Sequence[Line], grid: Grid) -> None:
        self._clock = FrameClock()
        self._counters = [_LineCounter(line) for line in lines]
        for line in lines:
            for axis in range(2):
                low, high = sorted((line.start[axis], line.to[axis]))
                if high < grid.origin[axis] or low > grid.end[axis]:
                    raise InputError(
                        f"line {line.name!r} lies outside the volume, which runs from "
                        f"{list(grid.origin)} to {grid.end.round(6).tolist()}. Is it in metres?"
                    )

    def update(
        self, tracks: Sequence[Track3D], time_s: float
    ) -> tuple[list[LineCount], list[ZoneEvent]]:
        """The counts of each line, in the rig's order, and the crossings since the last update."""
        step_s = self._clock.advance(time_s)
        events = [
            ZoneEvent(time_s, counter.line.name, track_id, kind)
            for counter in self._counters
            for track_id, kind in counter.follow(tracks, step_s)
        ]
        return [counter.count() for counter in self._counters], events


@dataclass
class _Passage:
    """One track in the frame of one line."""

    along_m: float
    """Where it was last seen: the distance along the line from its start..."""
    left_m: float
    """...and the distance to the left of it."""
    on_left: bool
    """The side on which it was last settled."""
    through: bool = False
    """Its path since then has gone between the line's ends an odd number of times."""
    leftward_m_per_s: float = 0.0
    is_person: bool = False
    missing_s: float = 0.0


class _LineCounter:
    """The crossings of one line."""

    def __init__(self, line: Line) -> None:
        self.line = line
        self._length_m = math.dist(line.start, line.to)
        self._dx = (line.to[0] - line.start[0]) / self._length_m
        self._dy = (line.to[1] - line.start[1]) / self._length_m
        self._passages: dict[int, _Passage] = {}
        self._totals: Counter[str] = Counter()

    def count(self) -> LineCount:
        return LineCount(self.line.name, **self._totals)

    def follow(self, tracks: Sequence[Track3D], step_s: float) -> list[tuple[int, EventKind]]:
        """Move each track that is seen, and return the crossings."""
        settled = []
        for track in tracks:
            if not track.coasting and abs(self._move(track).left_m) >= TUNING.crossing_margin_m:
                settled.append(track.id)
        for track_id in sorted(self._passages.keys() - {track.id for track in tracks}):
            passage = self._passages[track_id]
            away_m_per_s = passage.leftward_m_per_s * math.copysign(1, passage.left_m)
            if passage.missing_s > TUNING.memory_s:
                del self._passages[track_id]
            elif away_m_per_s >= TUNING.exit_speed_m_per_s:
                settled.append(track_id)
            passage.missing_s += step_s
        crossings = [(key, kind) for key in settled if (kind := self._settle(self._passages[key]))]
        self._totals.update(kind for _, kind in crossings)
        return crossings

    def _move(self, track: Track3D) -> _Passage:
        x, y = track.position[0] - self.line.start[0], track.position[1] - self.line.start[1]
        along_m, left_m = x * self._dx + y * self._dy, y * self._dx - x * self._dy
        passage = self._passages.setdefault(track.id, _Passage(along_m, left_m, left_m > 0))
        if (left_m > 0) != (passage.left_m > 0):
            share = passage.left_m / (passage.left_m - left_m)
            at_m = passage.along_m + share * (along_m - passage.along_m)
            passage.through ^= 0 <= at_m <= self._length_m
        passage.along_m, passage.left_m, passage.missing_s = along_m, left_m, 0.0
        passage.leftward_m_per_s = track.velocity[1] * self._dx - track.velocity[0] * self._dy
        passage.is_person = track.kind == "person"
        return passage

    def _settle(self, passage: _Passage) -> EventKind | None:
        """Take the track's present side as its own, and name the crossing that led there."""
        on_left = passage.left_m > 0
        crossed = passage.through and on_left != passage.on_left
        passage.on_left, passage.through = on_left, False
        if not crossed or (self.line.people_only and not passage.is_person):
            return None
        return "right_to_left" if on_left else "left_to_right"
