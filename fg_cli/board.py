"""`fg3d board`."""

from pathlib import Path

import click

from fg_core.errors import InputError

board_option = click.option(
    "--board",
    "board_name",
    default="charuco:9x7",
    show_default=True,
    metavar="KIND:SIZE",
    help="A ChArUco board by its squares, or a chessboard by its inner corners: chessboard:8x6.",
)


@click.command("board")
@board_option
@click.option(
    "--tag", is_flag=True, help="The tag for `fg3d calibrate --tag`, in place of a board."
)
@click.option(
    "--out",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE",
    help="[default: board.png or tag.png]",
)
@click.option("--overwrite", is_flag=True, help="Replace that file.")
def command(board_name: str, tag: bool, out: Path | None, overwrite: bool) -> None:
    """Write a page to print: a board for `fg3d lens`, or the tag that marks the origin.

    Any size serves, as long as the squares stay square.
    """
    from fg_core.documents import user_path
    from fg_setup.boards.patterns import Board, tag_page
    from fg_tools.writers.folder import write_png

    path = user_path(out or ("tag.png" if tag else "board.png"))
    if path.suffix.lower() != ".png":
        raise InputError(f"--out {path}: the page is a PNG file, so end its name with .png")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists: choose another --out, or add --overwrite")
    write_png(path, tag_page() if tag else Board(board_name).page())
    click.echo(f"Wrote {path}. Print it as large as you can, and keep it flat.")
