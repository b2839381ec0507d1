"""`fg3d init`."""

import shlex
from pathlib import Path
from typing import Any

import click

from fg_cli.options import calibrate_command, set_option


@click.command("init")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="rig.yaml",
    metavar="FILE",
    help="The rig file to write, or its folder.  [default: rig.yaml]",
)
@click.option("--overwrite", is_flag=True, help="Replace that file if it exists.")
@set_option
def command(inputs: tuple[str, ...], out: Path, overwrite: bool, overrides: dict[str, Any]) -> None:
    """Draft a rig file from videos, cameras, calibration files or a ROS 2 bag.

    Each INPUT is a video, a folder of them, a device (0, /dev/video0), a stream's URL, or a
    calibration file of ROS, Kalibr, OpenCV, EasyMocap, Anipose or caliscope. A bag is given alone.
    What had to be guessed is printed, and heads the file.
    """
    from fg_core.documents import user_path
    from fg_core.errors import InputError
    from fg_core.footage import is_live
    from fg_core.rig.loading import with_overrides
    from fg_core.rig.schema import MISSING
    from fg_tools.bags.reader import is_bag
    from fg_tools.writers.rig import write_rig

    out, paths = user_path(out), [user_path(each) for each in inputs if not is_live(each)]
    out = out / "rig.yaml" if out.is_dir() or not out.suffix else out
    if out.exists() and (not overwrite or any(p.exists() and out.samefile(p) for p in paths)):
        raise InputError(f"{out} exists: choose another --out, or add --overwrite to replace a rig")
    if out.exists() and out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{out} is no YAML file, so --overwrite leaves it: choose another --out")
    bag = next((path for path in paths if is_bag(path)), None)
    if bag and len(inputs) > 1:
        raise InputError(f"{bag} is a bag: give it alone, and add calibration files to the draft")
    if bag:
        from fg_setup.drafting.bags import draft_from_bag

        proposal = draft_from_bag(bag)
    else:
        from fg_setup.drafting.inputs import draft_from_inputs

        proposal = draft_from_inputs(list(inputs), out.parent)
    document = with_overrides(proposal.data, overrides)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_rig(out, document, proposal.notes)

    click.echo(f"Wrote {out} with {len(document['cameras'])} camera(s).")
    for note in proposal.notes:
        click.echo(f"- {note}")
    unknown = any(MISSING in (c.get("pose"), c.get("intrinsics")) for c in document["cameras"])
    has_a_pose = any(camera.get("pose") != MISSING for camera in document["cameras"])
    words = ["fg3d", *(calibrate_command(has_a_pose) if unknown else ["check"]), str(out)]
    click.echo(f"Then: {shlex.join([*words, '--bag', str(bag)] if bag else words)}")
