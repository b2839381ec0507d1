"""Reading a run's CSV files by frame, without holding their rows in memory."""

import csv
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from pathlib import Path

from fg_core.errors import InputError


class TableReader:
    """Scans a table once for where each frame's rows begin. A missing file has no rows."""

    def __init__(self, path: Path, required: Sequence[str] = ()) -> None:
        self.path = path
        self.columns: list[str] = []
        self.frames = array("q")
        """The frames that have rows, in rising order."""
        self.times_s = array("d")
        self._offsets = array("q")
        if path.exists():
            try:
                self._scan(["frame", "time", *required])
            except UnicodeDecodeError:
                raise InputError(f"{path} is not UTF-8 text") from None

    def rows(self, first: int, last: int) -> list[dict[str, str]]:
        """The rows of the frames from `first` to `last`, by column name."""
        begin, end = bisect_left(self.frames, first), bisect_right(self.frames, last)
        if begin >= end:
            return []
        with self.path.open("rb") as file:
            file.seek(self._offsets[begin])
            text = file.read(self._offsets[end] - self._offsets[begin]).decode()
        cells = csv.reader(f"{line}\n" for line in text.split("\n"))
        return [dict(zip(self.columns, row, strict=True)) for row in cells if any(row)]

    def _scan(self, required: Sequence[str]) -> None:
        with self.path.open("rb") as file:
            reader = csv.reader(line.decode("utf-8-sig") for line in file)
            try:
                self.columns = next(reader, [])
                if missing := [name for name in required if name not in self.columns]:
                    raise InputError(f"{self.path} has no comma-separated column `{missing[0]}`")
                frame_at, time_at = self.columns.index("frame"), self.columns.index("time")
                offset = file.tell()
                for row in filter(any, reader):
                    if len(row) < len(self.columns) and not file.peek(1):
                        break  # The run was killed, or is still going, in the middle of this row.
                    if len(row) != len(self.columns):
                        raise ValueError(f"{len(row)} cells for {len(self.columns)} columns")
                    self._note(int(row[frame_at]), row[time_at], offset)
                    offset = file.tell()
                self._offsets.append(offset)
            except (UnicodeDecodeError, InputError):
                raise
            except (csv.Error, ValueError, OverflowError) as error:
                raise InputError(f"{self.path}, line {reader.line_num}: {error}") from None

    def _note(self, frame: int, time_s: str, offset: int) -> None:
        if self.frames and frame < self.frames[-1]:
            raise ValueError("the rows are not sorted by frame")
        if not self.frames or frame > self.frames[-1]:
            self.frames.append(frame)
            self.times_s.append(float(time_s))
            self._offsets.append(offset)
