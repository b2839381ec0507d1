"""`fg3d check`."""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from fg_cli.options import bag_option, duration_option, folder_options, set_option


@click.command("check")
@click.argument("rig_path", metavar="RIG")
@bag_option
@folder_options
@duration_option("Watch at most this much footage.  [default: 30]", default=30.0)
@set_option
def command(
    rig_path: str,
    bag: str | None,
    out: Path | None,
    overwrite: bool,
    duration_s: float,
    overrides: dict[str, Any],
) -> None:
    """Test the rig file RIG, and name a camera that is turned, out of step or wrongly zoomed.

    Writes coverage.png, and the floor grid and volume drawn over each view: overview.png and
    overlays/. The exit status is 1 if the rig has a problem.
    """
    from fg_core.rig import load_draft, load_rig
    from fg_tools.writers.folder import Folder

    rig = load_rig(rig_path, overrides, footage=bag is None)
    folder = Folder(out, "check", overwrite)
    folder.protect([rig_path, bag, *rig.files()])
    if bag:
        from fg_tools.bags.calibration import completed
        from fg_tools.bags.reader import Bag

        with closing(Bag(bag)) as opened:
            rig = completed(rig, opened)

    from fg_cli.progress import begin
    from fg_setup.checking import check
    from fg_setup.marks import marks_of
    from fg_setup.pictures import write_pictures
    from fg_setup.watching import watch

    for camera in rig.cameras:
        camera.calibrated()  # Before the footage is read.
    begin()
    marks = marks_of(load_draft(rig_path, overrides, footage=False))
    has_footage = bag or all(camera.source or camera.masks for camera in rig.cameras)
    watched = watch(rig, bag, duration_s) if has_footage else []
    findings = check(rig, watched, marks)
    folder.open()
    write_pictures(folder, rig, watched, marks, findings.suspects)
    folder.summarise({"status": "complete", **vars(findings)})

    width = max(len(name) for name in ["camera", *findings.cameras])
    click.echo(f"{'camera':{width}}  {'position (m)':^22}  sees  disagrees")
    for name, row in findings.cameras.items():
        position = " ".join(f"{value:z6.2f}" for value in row["position"])
        share = "-" if row["disagreement"] is None else f"{row['disagreement']:.0%}"
        residuals_px = row.get("mark_residuals_px")
        worst = f"  marks within {max(residuals_px):.1f} px" if residuals_px else ""
        click.echo(f"{name:{width}}  {position:^22}  {row['sees']:4.0%}  {share:>9}{worst}")
    click.echo(f"Enough cameras see {findings.known_fraction:.0%} of the volume.")
    for note in findings.notes:
        click.echo(f"Note: {note}.")
    click.echo(f"Look at {folder.path / 'overview.png'} and {folder.path / 'coverage.png'}")
    for problem in findings.problems:
        click.echo(f"Problem: {problem}{'' if problem.endswith('?') else '.'}", err=True)
    if findings.problems:
        raise click.exceptions.Exit(1)
    click.echo("No problem found.")
