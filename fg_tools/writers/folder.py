"""The folder of a run: never shared with an earlier run, and never emptied unasked."""

import itertools
import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2

from fg_core.arrays import Image
from fg_core.errors import InputError

DEFAULT_PARENT = Path("results")
SUMMARY = "summary.json"
ON_REQUEST = {
    "masks": "masks",
    "video": "video.mp4",
    "volumes": "volumes",
    "mesh": "meshes",
    "bag": "bag",
    "room": "room",
}
"""What each --save option writes."""
OUTPUTS = (
    *(SUMMARY, "resolved.yaml", "overview.png", "tracks.txt", "tracks.csv", "events.csv"),
    *("zones.csv", "frames.csv", "coverage.png", "overlays", *ON_REQUEST.values()),
)


class Folder:
    """Checks a folder when made, but touches nothing until `open`, when the input has proved good.

    summary.json lists what the run writes. Only what is on that list is ever deleted.
    `saves` says which of `ON_REQUEST` this run will write.
    """

    def __init__(
        self, path: Path | None, command: str, overwrite: bool = False, **saves: object
    ) -> None:
        self._wanted, self._command, self._overwrite = path, command, overwrite
        self._unwanted = {name for key, name in ON_REQUEST.items() if not saves.get(key)}
        self._names: list[str] = []
        self.path = path or DEFAULT_PARENT
        self._earlier_outputs()

    def protect(self, inputs: Sequence[str | Path | None]) -> None:
        """Refuse to replace earlier results that this run reads."""
        for earlier in self._earlier_outputs():
            for each in filter(None, inputs):
                if Path(each).resolve().is_relative_to(earlier.resolve()):
                    raise InputError(f"{each} is an input of this run: choose another --out")

    def open(self) -> None:
        """Make the folder ours. With no path given, it is the next free `results/<command>-N`."""
        if self._wanted is None:
            for number in itertools.count(1):
                self.path = DEFAULT_PARENT / f"{self._command}-{number}"
                with suppress(FileExistsError):
                    self.path.mkdir(parents=True)
                    break
        # The list goes last, so that a run which is killed here can still be replaced.
        for earlier in reversed(self._earlier_outputs()):
            if earlier.is_dir() and not earlier.is_symlink():
                shutil.rmtree(earlier)
            else:
                earlier.unlink()
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path / SUMMARY).touch(exist_ok=False)
        self.claim(SUMMARY)

    def claim(self, name: str) -> Path:
        """The path of an output, now listed as ours."""
        assert name in OUTPUTS and name not in self._unwanted
        if name not in self._names:
            self._names.append(name)
            self.summarise({"status": "running"})
        return self.path / name

    def summarise(self, summary: dict[str, Any]) -> None:
        """Write summary.json."""
        whole = {"program": "fg3d", "command": self._command, **summary, "outputs": self._names}
        text = json.dumps(whole, indent=2, ensure_ascii=False)
        write_whole(self.path / SUMMARY, f"{text}\n".encode(errors="replace"))

    def _earlier_outputs(self) -> list[Path]:
        if self._wanted is None:
            return []
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"--out {self.path} is a file: name a folder")
        present = [path for name in OUTPUTS if (path := self.path / name).exists()]
        listed: list[str] = []
        with suppress(OSError, ValueError, LookupError, TypeError):
            summary = json.loads((self.path / SUMMARY).read_bytes())
            listed = summary["outputs"] if summary["program"] == "fg3d" else []
        present = [p for p in present if p.name in listed or p.name not in self._unwanted]
        for path in present:
            if path.name not in listed:
                raise InputError(
                    f"{path} is in the way, and no run of fg3d lists it: choose another --out"
                )
        if present and not self._overwrite:
            raise InputError(
                f"{self.path} holds an earlier run's results: choose another --out, "
                "or add --overwrite to replace them"
            )
        return present


def write_whole(path: Path, data: bytes | memoryview) -> None:
    """Write a file that is complete or absent, whenever the program is stopped."""
    partial = path.with_name(f".{path.name}.part")
    try:
        partial.write_bytes(data)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None
    partial.replace(path)


def write_png(path: Path, image: Image) -> None:
    """Write a picture or a mask."""
    write_whole(path, cv2.imencode(".png", image)[1].data)
