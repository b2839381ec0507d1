"""Reading tracks for scoring: MOTChallenge boxes, and tables of positions such as tracks.csv."""

import csv
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from fg_core.errors import InputError

POSITION_COLUMNS = ("frame", "id", "x", "y")
LAYOUTS = (
    "give MOTChallenge rows (frame,id,left,top,width,height) or a comma-separated table with the "
    "columns frame, id, x and y"
)


@dataclass
class TrackFile:
    """A file's objects by frame and id."""

    kind: str | None = None
    """`boxes`, `positions`, or None if the file is empty."""
    frames: dict[int, dict[str, list[float]]] = field(default_factory=dict)


def read_tracks(path: Path, truth: bool = False) -> TrackFile:
    """Read either layout. In MOTChallenge `truth`, a row whose seventh value is 0 is not scored."""
    result = TrackFile()
    columns = [0, 1, 2, 3, 4, 5]
    for line, row in _rows(path):
        if result.kind is None:
            names = [cell.lower() for cell in row]
            result.kind = "positions" if set(POSITION_COLUMNS) <= set(names) else "boxes"
            if result.kind == "positions":
                columns = [names.index(name) for name in POSITION_COLUMNS]
                continue
        try:
            frame, name, *values = (row[column] for column in columns)
            numbers = [float(value) for value in (frame, *values)]
            ignored = truth and result.kind == "boxes" and len(row) > 6 and float(row[6] or 1) == 0
        except (ValueError, IndexError):
            raise InputError(f"{path}, line {line} is not a track: {LAYOUTS}") from None
        if not (all(map(math.isfinite, numbers)) and numbers[0].is_integer() and name):
            raise InputError(f"{path}, line {line} needs a whole frame, an id and finite numbers")
        if result.kind == "boxes" and min(numbers[3:]) < 0:
            raise InputError(f"{path}, line {line} has a box of negative size: {LAYOUTS}")
        if not ignored:
            objects = result.frames.setdefault(int(numbers[0]), {})
            if name in objects:
                raise InputError(f"{path}, line {line}: id {name} is in frame {frame} twice")
            objects[name] = numbers[1:]
    return result


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            reader = csv.reader(stream, skipinitialspace=True)
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells):
                    yield reader.line_num, cells
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"{path} is not UTF-8 text: {LAYOUTS}") from None
