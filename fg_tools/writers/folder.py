"""The folder of a run: never shared with an earlier run, and never emptied unasked."""

import itertools
import json
import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2

from fg_core.arrays import Image
from fg_core.documents import user_path
from fg_core.errors import InputError
from fg_tools.writers.inventory import EarlierRun, checksums, files_in, has_our_name
from fg_tools.writers.outputs import (
    BY_COMMAND,
    CHECKSUMS,
    INSIDE,
    ON_REQUEST,
    SUMMARY,
    WRITTEN_WHOLE,
)

DEFAULT_PARENT = Path("results")

log = logging.getLogger(__name__)


class Folder:
    """Checks a folder when made, but touches nothing until `open`, when the input has proved good.

    `saves` says which of `ON_REQUEST` this run will write. With `overwrite`, the files that an
    earlier run wrote are deleted, and no others.
    """

    def __init__(
        self, path: Path | None, command: str, overwrite: bool = False, **saves: object
    ) -> None:
        self._path_given, self._command, self._overwrite = path is not None, command, overwrite
        requested = (name for key, name in ON_REQUEST.items() if saves.get(key))
        self._planned = (*BY_COMMAND[command], *requested)
        self._claimed = [SUMMARY]
        self.path = user_path(path) if path else DEFAULT_PARENT
        self._earlier_outputs = self._check()[0] if self._path_given else []

    def protect(self, inputs: Sequence[str | Path | None]) -> None:
        """Refuse to replace earlier results that this run reads."""
        for name, each in itertools.product(self._earlier_outputs, filter(None, inputs)):
            if user_path(each).resolve().is_relative_to((self.path / name).resolve()):
                raise InputError(f"{each} is an input of this run: choose another --out")

    def open(self) -> None:
        """Make the folder ours. With no path given, it is the next free `results/<command>-N`."""
        if self._path_given:
            self._remove(*self._check())
        else:
            for number in itertools.count(1):
                self.path = DEFAULT_PARENT / f"{self._command}-{number}"
                with suppress(FileExistsError):
                    self.path.mkdir(parents=True)
                    break
        self.path.mkdir(parents=True, exist_ok=True)
        # Of two runs that start into one folder together, the second fails here.
        (self.path / SUMMARY).touch(exist_ok=False)
        self.summarise({"status": "running"})

    def claim(self, name: str) -> Path:
        """The path of an output, now listed in summary.json. A folder may be there already."""
        assert name in self._planned, f"list {name} in fg_tools/writers/outputs.py"
        if name not in self._claimed:
            self._claimed.append(name)
            self.summarise({"status": "running"})
        return self.path / name

    def summarise(self, summary: dict[str, Any]) -> None:
        """Write summary.json and, unless its status is `running`, the outputs' checksums."""
        (self.path / CHECKSUMS).unlink(missing_ok=True)
        whole = {"program": "fg3d", "command": self._command, **summary, "outputs": self._claimed}
        text = json.dumps(whole, indent=2, ensure_ascii=False)
        write_whole(self.path / SUMMARY, f"{text}\n".encode(errors="replace"))
        if summary.get("status") != "running":
            sums = checksums(self.path, self._claimed[1:])
            write_whole(self.path / CHECKSUMS, json.dumps(sums, indent=0).encode())

    def _check(self) -> tuple[list[str], list[str]]:
        """An earlier run's outputs, and its files. Raises if this run cannot have the folder."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"--out {self.path} is a file: name a folder")
        earlier = EarlierRun(self.path)
        listed = [SUMMARY, *earlier.outputs] if earlier.found else []
        for name in (SUMMARY, *self._planned):
            if name not in listed and os.path.lexists(self.path / name):
                raise InputError(
                    f"{self.path / name} is in the way, and no run of fg3d lists it: "
                    "choose another --out"
                )
        if earlier.found and not self._overwrite:
            raise InputError(
                f"{self.path} holds an earlier run's results: choose another --out, "
                "or add --overwrite to replace them"
            )
        files = earlier.unchanged_files()
        for name in (name for name in self._planned if name in INSIDE):
            for file in sorted(set(files_in(self.path, name)).difference(files)):
                if file == name or name in WRITTEN_WHOLE or has_our_name(file):
                    raise InputError(
                        f"{self.path / file} is in the way, and fg3d did not write it as it is: "
                        "move it, or choose another --out"
                    )
        return listed, files

    def _remove(self, outputs: list[str], files: list[str]) -> None:
        for file in files:
            (self.path / file).unlink()
        for name in outputs[1:]:
            path = self.path / name
            if name in INSIDE and not path.is_symlink():
                for parent, _, _ in os.walk(path, topdown=False):
                    with suppress(OSError):  # It holds something of the user's.
                        Path(parent).rmdir()
            elif name in self._planned and os.path.lexists(path):
                _set_aside(path)
        # The list goes last, so that a run which is killed here can still be replaced.
        for name in (CHECKSUMS, SUMMARY) if outputs else ():
            (self.path / name).unlink(missing_ok=True)


def _set_aside(path: Path) -> None:
    names = (path.with_stem(f"{path.stem}.edited-{number}") for number in itertools.count(1))
    kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    log.warning("%s has changed since fg3d wrote it, and is kept as %s", path, kept.name)


def write_whole(path: Path, data: bytes | memoryview, private: bool = False) -> None:
    """Write a file that is complete or absent, whenever the program is stopped.

    Only its owner can read a `private` one.
    """
    partial = path.with_name(f".{path.name}.part")
    try:
        if private:
            partial.unlink(missing_ok=True)
            partial.touch(0o600)
        partial.write_bytes(data)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None
    partial.replace(path)


def write_png(path: Path, image: Image) -> None:
    """Write a picture or a mask."""
    write_whole(path, cv2.imencode(".png", image)[1].data)
