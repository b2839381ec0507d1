"""What the offline commands say when they start and end."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

import click
import cv2
from numba.core import event

from fg_tools.offline.counts import counted


class _CompileNotice(event.Listener):
    """numba raises this event only for what is not in its cache."""

    said = False

    def on_start(self, _: Any) -> None:
        if not self.said:
            self.said = True
            click.echo("Compiling for this machine. Later runs will start at once.", err=True)

    def on_end(self, _: Any) -> None:
        pass


def begin() -> None:
    """Prepare the process for a run."""
    # Cameras are decoded side by side already, and OpenCV's idle threads spin.
    cv2.setNumThreads(1)
    event.register("numba:compile", _CompileNotice())


def end(summary: dict[str, Any], folder: Path, live: bool = False) -> None:
    """Say what a run found. Ctrl-C is the normal end of a live run, and a failure of any other."""
    if "tracks" in summary:
        found = f"{counted(summary['frames'], 'frame')}, {counted(summary['tracks'], 'track')}"
        click.echo(f"{found}. Results are in {folder}")
    click.echo(f"Start with {folder / 'overview.png'}")
    if (folder / "frames.csv").exists():
        click.echo(f"To replay it in a browser: {_program()} view {shlex.quote(str(folder))}")
    if summary["status"] == "interrupted" and not live:
        click.echo("Interrupted: the results stop at that frame.", err=True)
        raise click.exceptions.Exit(130)


def _program() -> str:
    """How to call fg3d again. After `make demo`, it is not on the PATH."""
    by_path = Path(sys.argv[0]).name == "fg3d" and not shutil.which("fg3d")
    return shlex.quote(sys.argv[0]) if by_path else "fg3d"
