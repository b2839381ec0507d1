"""`fg3d check`."""

from pathlib import Path
from typing import Any

import click

from fg_cli.options import bag_option, folder_options, positive, set_option


@click.command("check")
@click.argument("rig_path", metavar="RIG")
@bag_option
@folder_options
@click.option(
    "--duration",
    "duration_s",
    type=positive,
    default=30.0,
    metavar="SECONDS",
    help="Watch at most this much footage.  [default: 30]",
)
@set_option
def command(
    rig_path: str,
    bag: str | None,
    out: Path | None,
    overwrite: bool,
    duration_s: float,
    overrides: dict[str, Any],
) -> None:
    """Test the rig file RIG, and name a camera that disagrees with the rest.

    Writes coverage.png, and the floor grid and volume drawn over each view: overview.png and
    overlays/. The exit status is 1 if the rig has a problem.
    """
    from fg_core.rig import load_rig
    from fg_tools.sources.sets import open_footage
    from fg_tools.writers.folder import Folder

    rig = load_rig(rig_path, overrides, footage=bag is None)
    folder = Folder(out, "check", overwrite)
    folder.protect([rig_path, bag, *rig.files()])
    footage = None
    if bag or all(camera.source or camera.masks for camera in rig.cameras):
        footage = open_footage(rig, bag)
        rig = footage.rig

    from fg_cli.progress import begin
    from fg_setup.checking import check

    begin()
    findings = check(rig, footage, duration_s, folder)
    width = max(len(name) for name in ["camera", *findings.cameras])
    click.echo(f"{'camera':{width}}  {'position (m)':^22}  sees  disagrees")
    for name, camera in findings.cameras.items():
        position = " ".join(f"{value:z6.2f}" for value in camera["position"])
        loss = "-" if camera["disagreement"] is None else f"{camera['disagreement']:.0%}"
        click.echo(f"{name:{width}}  {position:^22}  {camera['sees']:4.0%}  {loss:>9}")
    click.echo(f"Enough cameras see {findings.known_fraction:.0%} of the volume.")
    for note in findings.notes:
        click.echo(f"Note: {note}.")
    click.echo(f"Look at {folder.path / 'overview.png'} and {folder.path / 'coverage.png'}")
    for problem in findings.problems:
        click.echo(f"Problem: {problem}.", err=True)
    if findings.problems:
        raise click.exceptions.Exit(1)
    click.echo("No problem found.")
