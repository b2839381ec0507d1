"""The simulated room as files, for `fg3d live --demo` and demo.launch.py."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from fg_tools import simulator


def demo_folder() -> Path:
    """Where the room is kept. The name changes with the simulator's code."""
    sources = sorted(Path(simulator.__file__).parent.glob("*.py"))
    version = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fg3d")
    return cache / f"room-{version}"


def demo_rig(say: Callable[[str], object]) -> Path:
    """The room's rig file. It is rendered once, and again when the simulator has changed."""
    folder = demo_folder()
    cache = folder.parent
    if not folder.is_dir():
        say(f"Rendering the simulated room into {folder}, once.")
        for older in cache.glob("room-*"):
            shutil.rmtree(older, ignore_errors=True)
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as unfinished:
            simulator.Room().write(Path(unfinished, "room"), truth=False).parent.rename(folder)
    return folder / "rig.yaml"
