"""CSV files that are complete up to the last frame, however a run ends."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from fg_core.tracks import Track2D, Track3D
from fg_core.zone import ZoneEvent, ZoneState

TRACK_COLUMNS = [
    *("id", "x", "y", "z", "vx", "vy", "vz", "size_x", "size_y", "size_z"),
    *("height", "cov_xx", "cov_xy", "cov_xz", "cov_yy", "cov_yz", "cov_zz"),
    *("age_s", "still_s", "coasting"),
]
EVENT_COLUMNS = ["zone", "id", "event"]
ZONE_COLUMNS = ["zone", "status", "occupied_m3", "seen_fraction", "ids"]

Row = Sequence[Any]


class Table:
    """A CSV file that is flushed after each frame's rows."""

    def __init__(self, path: Path, columns: Row | None) -> None:
        self._file = path.open("w", encoding="utf-8", newline="")
        # The csv module quotes only the line ends that are in its terminator, so it is given both.
        self._writer = csv.writer(self, lineterminator="\r\n")
        self.add([columns] if columns else [])

    def add(self, rows: Iterable[Row]) -> None:
        """Append rows."""
        self._writer.writerows(rows)
        self._file.flush()

    def write(self, line: str) -> None:
        """Take one row from the csv module, and end it with a plain line feed."""
        self._file.write(line.removesuffix("\r\n") + "\n")

    def close(self) -> None:
        """Close the file."""
        self._file.close()


def track_row(track: Track3D) -> Row:
    """The columns of tracks.csv after `frame` and `time`."""
    lengths = (*track.position, *track.velocity, *track.extent, track.height)
    covariance = track.covariance[[0, 0, 0, 1, 1, 2], [0, 1, 2, 1, 2, 2]]
    return [
        track.id,
        *(f"{value:z.4f}" for value in lengths),
        *(f"{value:z.4g}" for value in covariance),
        f"{track.age_s:.3f}",
        f"{track.still_s:.3f}",
        int(track.coasting),
    ]


def event_row(event: ZoneEvent) -> Row:
    """The columns of events.csv after `frame` and `time`."""
    return [_text(event.zone), event.track_id, event.kind]


def zone_row(zone: ZoneState) -> Row:
    """The columns of zones.csv after `frame` and `time`."""
    ids = " ".join(map(str, zone.track_ids))
    return [
        _text(zone.name),
        zone.status,
        f"{zone.occupied_m3:.4g}",
        f"{zone.seen_fraction:.3f}",
        ids,
    ]


def mot_row(frame: int, track: Track2D) -> Row:
    """A line of a MOTChallenge file, which counts frames and pixels from 1."""
    left, top, width, height = track.box
    box = (f"{value:.1f}" for value in (left + 1, top + 1, width, height))
    return [frame + 1, track.id, *box, 1, -1, -1, -1]


def _text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name
