"""The `fg3d` command: finds subcommands, and turns bad input into one line."""

import importlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from fg_core.errors import InputError
from fg_core.redaction import redacted
from fg_core.startup import tune_process

# Name: (module with a click command called `command`, its line in `fg3d --help`).
COMMANDS = {
    "demo": ("fg_cli.demo", "Run the built-in simulated room, and score it."),
    "run": ("fg_cli.run", "Turn a rig's recordings, or a bag, into volumes and tracks."),
    "segment": ("fg_cli.segment", "Find and track the foreground of one camera."),
    "live": ("fg_cli.live", "Run a rig as ROS 2 nodes."),
    "room-is-empty": ("fg_cli.room_is_empty", "Tell the running nodes that the room is empty."),
    "view": ("fg_cli.view", "Replay a run's results on a web page."),
    "still": ("fg_cli.still", "Find what was left in one camera's view, and when."),
    "init": ("fg_cli.init", "Draft a rig file from videos, cameras, calibrations or a bag."),
    "record": ("fg_cli.record", "Record a rig's cameras into videos that start together."),
    "board": ("fg_cli.board", "Write a calibration board, or the origin's tag, to print."),
    "lens": ("fg_cli.lens", "Calibrate one camera's lens from footage of a board."),
    "calibrate": (
        "fg_cli.calibrate",
        "Find or repair poses and time offsets, from people walking.",
    ),
    "check": ("fg_cli.check", "Test a rig, and draw what its cameras cover."),
    "settings": ("fg_cli.settings", "List every setting."),
    "score": ("fg_cli.score", "Score masks or tracks against truth."),
    "ros-setup": ("fg_cli.ros_setup", "Compile the ROS messages, after installing the ros extra."),
}


class _Commands(click.Group):
    """Imports a command only to run it, so that `--help` is quick."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return importlib.import_module(COMMANDS[cmd_name][0]).command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (_, line) in COMMANDS.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _without_passwords():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _without_passwords():
                return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(" ".join(str(error).splitlines())) from None
        except BrokenPipeError:
            raise  # click ends quietly when the reader of its output has gone.
        except OSError as error:
            named = error.filename and error.strerror
            message = f"{error.filename}: {error.strerror}" if named else str(error)
            raise click.ClickException(redacted(message)) from None


@contextmanager
def _without_passwords() -> Iterator[None]:
    """click quotes the arguments that it does not expect, such as a URL after `--set key`."""
    try:
        yield
    except click.ClickException as error:
        error.message = redacted(error.message)  # type: ignore[misc]
        raise


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fg3d")
def cli() -> None:
    """A 3D map, with tracks, of whatever is in a room that does not belong to it."""


def main() -> None:
    """The entry point."""
    tune_process()
    logging.basicConfig(format="Warning: %(message)s", level=logging.WARNING)
    cli(prog_name="fg3d")
