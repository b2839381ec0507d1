"""CSV files that are complete up to the last frame, however a run ends."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from fg_core.tracks import Track2D, Track3D
from fg_core.zone import LineCount, ZoneEvent, ZoneState

TRACK_COLUMNS = [
    *("id", "x", "y", "z", "vx", "vy", "vz", "size_x", "size_y", "size_z"),
    *("height", "cov_xx", "cov_xy", "cov_xz", "cov_yy", "cov_yz", "cov_zz"),
    *("age_s", "still_s", "coasting", "kind"),
]
EVENT_COLUMNS = ["zone", "id", "event"]
ZONE_COLUMNS = [
    *("zone", "status", "occupied_m3", "seen_fraction", "ids"),
    *("people", "person_ids", "dwell_s"),
]
LINE_COLUMNS = ["line", "left_to_right", "right_to_left"]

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
        track.kind,
    ]


def event_row(event: ZoneEvent) -> Row:
    """The columns of events.csv after `frame` and `time`."""
    return [spreadsheet_text(event.zone), event.track_id, event.kind]


def zone_row(zone: ZoneState) -> Row:
    """The columns of zones.csv after `frame` and `time`."""
    return [
        spreadsheet_text(zone.name),
        zone.status,
        f"{zone.occupied_m3:.4g}",
        f"{zone.seen_fraction:.3f}",
        id_list(zone.track_ids),
        zone.people,
        id_list(zone.person_ids),
        " ".join(f"{dwell_s:.2f}" for dwell_s in zone.dwell_s),
    ]


def line_row(line: LineCount) -> Row:
    """The columns of lines.csv after `frame` and `time`."""
    return [spreadsheet_text(line.name), line.left_to_right, line.right_to_left]


def id_list(ids: Iterable[int]) -> str:
    """Track ids as one cell."""
    return " ".join(map(str, ids))


def mot_row(frame: int, track: Track2D) -> Row:
    """A line of a MOTChallenge file, which counts frames and pixels from 1."""
    left, top, width, height = track.box
    box = (f"{value:.1f}" for value in (left + 1, top + 1, width, height))
    return [frame + 1, track.id, *box, 1, -1, -1, -1]


def spreadsheet_text(name: str) -> str:
    """A name as a cell. A spreadsheet would run one that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name
