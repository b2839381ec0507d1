"""The rig file that `fg3d init` proposes."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fg_core.camera import Camera
from fg_core.rig.schema import VERSION
from fg_setup.volume import guess_volume


@dataclass
class Proposal:
    """The rig file's data, and what its user should know or still has to do."""

    data: dict[str, Any] = field(default_factory=lambda: {"version": VERSION})
    notes: list[str] = field(default_factory=list)

    def note_once(self, note: str) -> None:
        """Add a note that several cameras may call for."""
        if note not in self.notes:
            self.notes.append(note)

    def add_volume(self, cameras: list[Camera]) -> None:
        """From where the calibrated cameras look."""
        self.data["volume"] = guess_volume(cameras)
        self.notes.append("The volume is a guess. Fit it to the room, with z = 0 on the floor.")


def relative_name(path: Path, folder: Path) -> str:
    """`path` for a rig in `folder`: relative if the two can be moved together."""
    relative = os.path.relpath(path.parent.resolve() / path.name, folder.resolve())
    return str(path.absolute()) if relative.startswith("../../") else relative
