"""Telling the files that a run wrote from the user's own, so that only the former are deleted.

A file is the run's if summary.json lists it or its folder, if its name is one that fg3d gives,
and if it has not changed since. A finished run leaves checksums for that last test. The first
release left none, so there a file has changed if it is newer than summary.json.
"""

import csv
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from fg_tools.writers.outputs import BY_COMMAND, CHECKSUMS, INSIDE, ON_REQUEST, SUMMARY

COPY_SLACK_S = 2.0
"""Copying a folder stamps its files in any order, so a file may be this much newer unchanged."""
_ANY_CAMERA = r"[A-Za-z]\w*"
_KNOWN_OUTPUTS = {*ON_REQUEST.values(), *(name for each in BY_COMMAND.values() for name in each)}


def files_in(folder: Path, output: str) -> Iterator[str]:
    """The files of one output, as paths from `folder`. A link is a file, and is never followed."""
    top = folder / output
    if top.is_symlink() or top.is_file():
        yield output
        return
    for parent, folders, files in os.walk(top):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        prefix = Path(parent).relative_to(folder).as_posix()
        yield from (f"{prefix}/{name}" for name in (*files, *links))


def has_our_name(file: str, cameras: Iterable[str] = ()) -> bool:
    """Whether fg3d gives this name to a file of an output, for one of `cameras` or for any."""
    output, _, inside = file.partition("/")
    if output not in INSIDE:
        return not inside
    camera = "|".join(map(re.escape, cameras)) or _ANY_CAMERA
    return bool(re.fullmatch(INSIDE[output].replace("{camera}", f"({camera})"), inside))


def checksums(folder: Path, outputs: Iterable[str]) -> dict[str, str]:
    """The checksum of each file of these outputs that has one of fg3d's names."""
    files = (file for output in outputs for file in files_in(folder, output))
    return {file: _checksum(folder / file) for file in sorted(files) if has_our_name(file)}


class EarlierRun:
    """What an earlier run left in a folder. With no summary.json of fg3d's, that is nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        summary = _read_mapping(folder / SUMMARY)
        listed = summary.get("outputs") if summary.get("program") == "fg3d" else None
        self.found = isinstance(listed, list)
        self.outputs = sorted(
            name for name in _KNOWN_OUTPUTS if isinstance(listed, list) and name in listed
        )
        self._summary = summary
        self._checksums = _read_mapping(folder / CHECKSUMS)

    def unchanged_files(self) -> list[str]:
        """The files that are as the run wrote them, as paths from the folder."""
        cameras = self._summary.get("cameras")
        cameras = list(cameras) if isinstance(cameras, dict) else []
        named = [
            file
            for output in self.outputs
            for file in files_in(self._folder, output)
            if has_our_name(file, cameras) and not (self._folder / file).is_symlink()
        ]
        if self._checksums:
            return [f for f in named if self._checksums.get(f) == _checksum(self._folder / f)]
        if not named or self._summary.get("status") == "running":
            return named  # A run that was killed said nothing about its last files.
        end_s = (self._folder / SUMMARY).stat().st_mtime + COPY_SLACK_S
        last = self._last_frame_number()
        return [
            file
            for file in named
            if (self._folder / file).stat().st_mtime <= end_s
            and not ((stem := Path(file).stem).isdigit() and int(stem) > last)
        ]

    def _last_frame_number(self) -> int:
        """The highest number in the name of a mask, volume or mesh."""
        frames = self._summary.get("frames")
        numbers = [frames - 1 if isinstance(frames, int) else 0]
        # Masks go by each camera's own frames, of which there may be more than there are sets.
        with (
            suppress(OSError, ValueError, csv.Error),
            (self._folder / "frames.csv").open(encoding="utf-8", newline="") as file,
        ):
            for row in csv.DictReader(file):
                numbers += (int(n) for key, n in row.items() if n and str(key).startswith("frame_"))
        return max(numbers)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _read_mapping(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, RecursionError):
        if isinstance(data := json.loads(path.read_bytes()), dict):
            return data
    return {}
