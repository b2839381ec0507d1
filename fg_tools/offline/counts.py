"""What every run keeps of its tracks, for its summary and its overview."""

from collections import Counter
from collections.abc import Sequence

from fg_core.tracks import Track2D, Track3D


def counted(number: int, noun: str) -> str:
    """As in "1 track" and "1,200 frames"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


class TrackCounts:
    """Counts the frames and the tracks of a run."""

    def __init__(self) -> None:
        self.frames = 0
        self._ids: set[int] = set()
        self._frames_by_size: Counter[int] = Counter()

    def add(self, tracks: Sequence[Track2D | Track3D]) -> None:
        """Count one frame."""
        self.frames += 1
        self._ids.update(track.id for track in tracks)
        self._frames_by_size[len(tracks)] += bool(tracks)

    def is_usual(self, tracks: int) -> bool:
        """Whether no other number of tracks has been more common, leaving aside empty frames."""
        return self._frames_by_size[tracks] == max(self._frames_by_size.values())

    def summary(self) -> dict[str, int]:
        """For summary.json."""
        return {
            "frames": self.frames,
            "tracks": len(self._ids),
            "most_tracks_at_once": max(self._frames_by_size, default=0),
        }

    def __str__(self) -> str:
        return f"{counted(self.frames, 'frame')}, {counted(len(self._ids), 'track')}"
