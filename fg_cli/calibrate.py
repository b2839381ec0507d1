"""`fg3d calibrate`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fg_cli.options import bag_option, duration_option, folder_options, positive, set_option

if TYPE_CHECKING:
    from fg_core.rig import RigDraft

RECORDED_S, LIVE_S = 60.0, 30.0


@click.command("calibrate")
@click.argument("rig_path", metavar="RIG")
@click.option(
    "--height", "height_m", type=positive, metavar="METRES", help="The walker's, with shoes."
)
@click.option(
    "--distance",
    type=(str, str, positive),
    metavar="CAMERA CAMERA METRES",
    help="Take the scale from the distance between two lenses.",
)
@click.option(
    "--mark",
    "marks",
    type=(str, float, float, float, float, float),
    multiple=True,
    metavar="CAMERA X Y Z COLUMN ROW",
    help="A point in your own frame, and its pixel. Give three or more.",
)
@click.option("--tag", is_flag=True, help="Put the origin on the printed tag: see `fg3d board`.")
@click.option(
    "--tag-at",
    type=(float, float, float, float),
    metavar="X Y Z DEGREES",
    help="Where the tag's centre is, if not at the origin, and where its x points.",
)
@click.option("--robot", metavar="NAME", help="Marks and the tag are measured from its base.")
@bag_option
@duration_option(f"Use at most this much footage.  [default: {RECORDED_S:g}, or {LIVE_S:g} live]")
@click.option(
    "--delay",
    "delay_s",
    type=click.FloatRange(0, 3600),
    default=5.0,
    metavar="SECONDS",
    help="With live cameras, wait before the walk is recorded.  [default: 5]",
)
@folder_options
@set_option
def command(
    rig_path: str,
    tag: bool,
    tag_at: tuple[float, float, float, float] | None,
    bag: str | None,
    duration_s: float | None,
    delay_s: float,
    out: Path | None,
    overwrite: bool,
    overrides: dict[str, Any],
    **measured: Any,
) -> None:
    """Find the poses, time offsets, lenses and volume that RIG lacks, and refine those it has.

    With no poses, one person walks alone through the room for half a minute. With all poses, any
    footage of people serves. Writes a new rig.yaml, report.txt and overlays; RIG stays as it is.
    """
    from fg_core.footage import is_live
    from fg_core.rig import load_draft
    from fg_setup import results
    from fg_setup.calibrating import calibrate, check_input
    from fg_setup.pictures import write_pictures
    from fg_setup.references import References
    from fg_setup.watching import watch
    from fg_tools.offline.loop import progress_bar
    from fg_tools.writers.folder import Folder, write_whole
    from fg_tools.writers.rig import write_rig

    draft = footage = load_draft(rig_path, overrides, footage=bag is None)
    references = References(**measured, tag=tag_at or ((0.0, 0.0, 0.0, 0.0) if tag else None))
    check_input(draft, references, poses_may_come=bag is not None)
    folder = Folder(out, "calibrate", overwrite)
    folder.protect([rig_path, bag, *draft.files()])

    from fg_cli.progress import begin

    begin()
    sources = [camera.source or "" for camera in draft.cameras]
    if bag is None and all(is_live(each) for each in sources):
        walk = Folder(out / "walk" if out else None, "record", overwrite)
        footage = _recorded(draft, walk, duration_s or LIVE_S, delay_s)
    watched = watch(footage, bag, duration_s or RECORDED_S, fine=True)
    with progress_bar(total=1, bar_format="Solving: {percentage:3.0f}% {bar} {elapsed}") as bar:
        found = calibrate(footage, watched, references, lambda done: bar.update(done - bar.n))
        bar.update(1 - bar.n)

    offsets_s = found.estimate.offsets_s
    if footage is not draft:
        # The recording's own offsets only say when each of its videos began.
        pairs = zip(draft.cameras, footage.cameras, strict=True)
        offsets_s = offsets_s + [live.time_offset_s - taken.time_offset_s for live, taken in pairs]
    else:
        offsets_s = results.starting_at_zero(offsets_s, watched)
    rig = results.calibrated_rig(draft, watched, found, offsets_s)
    summary = results.summary(rig, watched, found)

    folder.open()
    written = folder.claim("rig.yaml")
    write_rig(written, results.rig_document(draft, rig, found, folder.path))
    write_whole(folder.claim("report.txt"), results.report(summary).encode())
    write_pictures(folder, rig, watched)
    folder.summarise({"status": "complete", **summary})
    click.echo(results.report(summary), nl=False)
    click.echo(f"Look at {folder.path / 'overview.png'}: the grid must lie on the floor.")
    then = ["fg3d", "run", str(written), *(["--bag", bag] if bag else [])]
    click.echo(f"The new rig is {written}. Then: {shlex.join(then)}")


def _recorded(rig: "RigDraft", folder: Any, duration_s: float, delay_s: float) -> "RigDraft":
    """Record the live cameras, and return the rig with those videos for its sources."""
    from fg_core.rig import load_draft
    from fg_setup.recording import record_cameras

    click.echo("Walk alone, in loops through every camera's view.", err=True)
    record_cameras(rig, folder, duration_s, delay_s)
    click.echo(f"The walk is kept in {folder.path}", err=True)
    return load_draft(folder.path / "rig.yaml")
