"""`fg3d init`."""

import shlex
from pathlib import Path
from typing import Any

import click

from fg_cli.options import set_option


@click.command("init")
@click.argument(
    "inputs",
    metavar="BAG | CALIBRATION...",
    nargs=-1,
    required=True,
    type=click.Path(path_type=Path),
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="rig.yaml",
    metavar="FILE",
    help="The rig file to write, or its folder.  [default: rig.yaml]",
)
@click.option("--overwrite", is_flag=True, help="Replace that file if it exists.")
@set_option
def command(
    inputs: tuple[Path, ...], out: Path, overwrite: bool, overrides: dict[str, Any]
) -> None:
    """Draft a rig file from a ROS 2 bag, or from calibration files.

    Reads the files of ROS, Kalibr, OpenCV, EasyMocap, Anipose and caliscope. What had to be
    guessed is printed, and heads the file.
    """
    from fg_core.documents import format_yaml
    from fg_core.errors import InputError
    from fg_core.rig.loading import with_overrides
    from fg_setup.drafting import draft_from_files
    from fg_tools.bags.reader import is_bag
    from fg_tools.writers.folder import write_whole

    out = out / "rig.yaml" if out.is_dir() or not out.suffix else out
    if out.exists() and (
        not overwrite or any(path.exists() and out.samefile(path) for path in inputs)
    ):
        raise InputError(f"{out} exists: choose another --out, or add --overwrite to replace a rig")
    bag = next((path for path in inputs if is_bag(path)), None)
    if bag and len(inputs) > 1:
        raise InputError(f"{bag} is a bag: give it alone, and add calibration files to the draft")
    if bag:
        from fg_setup.bag_drafting import draft_from_bag

        draft = draft_from_bag(bag)
    else:
        draft = draft_from_files(list(inputs), out.parent)
    text = "".join(f"# {note}\n" for note in draft.notes) + format_yaml(
        with_overrides(draft.data, overrides)
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    write_whole(out, text.encode())
    click.echo(f"Wrote {out} with {len(draft.data['cameras'])} camera(s).")
    for note in draft.notes:
        click.echo(f"- {note}")
    click.echo(
        f"Then: {shlex.join(['fg3d', 'check', str(out), *(['--bag', str(bag)] if bag else [])])}"
    )
