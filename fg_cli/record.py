"""`fg3d record`."""

import shlex
from pathlib import Path
from typing import Any

import click

from fg_cli.options import calibrate_command, duration_option, folder_options, positive, set_option


@click.command("record")
@click.argument("rig_path", metavar="RIG")
@folder_options
@duration_option("[default: until Ctrl-C]")
@click.option(
    "--delay", "delay_s", type=positive, metavar="SECONDS", help="Wait this long before starting."
)
@click.option("--empty", is_flag=True, help="The room is empty: use the videos as `background`.")
@set_option
def command(
    rig_path: str,
    out: Path | None,
    overwrite: bool,
    duration_s: float | None,
    delay_s: float | None,
    empty: bool,
    overrides: dict[str, Any],
) -> None:
    """Record the devices and streams of the rig file RIG, with no ROS.

    Writes videos/<camera>.mkv, which start together, and a rig.yaml that reads them. RIG needs no
    volume, poses or intrinsics.
    """
    from fg_core.rig import load_draft
    from fg_setup.recording import record_cameras
    from fg_tools.offline.counts import counted
    from fg_tools.writers.folder import Folder

    rig = load_draft(rig_path, overrides, footage=False)
    folder = Folder(out, "record", overwrite)
    folder.protect([rig_path, *rig.files()])
    summary = record_cameras(rig, folder, duration_s, delay_s or 0, empty)
    for name, camera in summary["cameras"].items():
        click.echo(f"{name}: {counted(camera['frames'], 'frame')} in {summary['duration_s']:.1f} s")
    written = shlex.quote(str(folder.path / "rig.yaml"))
    if empty:
        click.echo(f"{written} is your rig with these videos as its backgrounds.")
    else:
        calibrated = rig.grid and all(camera.pose and camera.intrinsics for camera in rig.cameras)
        words = ["run"] if calibrated else calibrate_command(any(c.pose for c in rig.cameras))
        click.echo(f"Then: fg3d {' '.join(words)} {written}")
