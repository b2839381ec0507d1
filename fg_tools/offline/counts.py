"""What every run keeps of its tracks, for its summary and its overview."""

from collections import Counter
from collections.abc import Sequence
from typing import Generic, TypeVar

from fg_core.tracks import Track2D, Track3D

T = TypeVar("T")


def counted(number: int, noun: str) -> str:
    """As in "1 track" and "1,200 frames"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


class TrackCounts(Generic[T]):
    """Counts frames and tracks, and keeps the step that best shows the run."""

    def __init__(self) -> None:
        self.frames = 0
        self.typical: T | None = None
        """The last step with the usual number of tracks, not counting steps with none."""
        self._ids: set[int] = set()
        self._crowds: Counter[int] = Counter()
        self._best = (False, False)

    def add(self, step: T, tracks: Sequence[Track2D | Track3D], shows_something: bool) -> None:
        """Count one step."""
        self.frames += 1
        self._ids.update(track.id for track in tracks)
        self._crowds[len(tracks)] += bool(tracks)
        merit = (bool(tracks), shows_something)
        if merit >= self._best and self._crowds[len(tracks)] == max(self._crowds.values()):
            self.typical, self._best = step, merit

    def summary(self) -> dict[str, int]:
        """For summary.json."""
        return {
            "frames": self.frames,
            "tracks": len(self._ids),
            "most_tracks_at_once": max(self._crowds, default=0),
        }

    def __str__(self) -> str:
        return f"{counted(self.frames, 'frame')}, {counted(len(self._ids), 'track')}"
