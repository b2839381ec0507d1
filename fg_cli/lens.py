"""`fg3d lens`."""

from pathlib import Path
from typing import Any

import click

from fg_cli.board import board_option
from fg_cli.options import bag_option, duration_option, folder_options

LIVE_S = 60.0
VIEW_EVERY_S = 0.2


@click.command("lens")
@click.argument("source")
@board_option
@click.option(
    "--model",
    type=click.Choice(["plumb_bob", "rational_polynomial", "equidistant"]),
    default="plumb_bob",
    show_default=True,
    help="For usual lenses, wide ones and fisheyes.",
)
@click.option("--camera", metavar="NAME", help="SOURCE is a rig file: use this camera of it.")
@bag_option
@duration_option(f"Stop after this much footage.  [default: all, or {LIVE_S:g} live]")
@folder_options
def command(
    source: str,
    board_name: str,
    model: Any,
    camera: str | None,
    bag: str | None,
    duration_s: float | None,
    out: Path | None,
    overwrite: bool,
) -> None:
    """Calibrate one lens from SOURCE: a video, folder, device or stream that shows a board.

    Writes lens.yaml, for a camera's `intrinsics` or a ROS driver, and coverage.png, which shows
    where the board has not been yet. Ctrl-C ends a live recording early.
    """
    from fg_core.documents import format_yaml
    from fg_core.errors import InputError
    from fg_setup.boards.lens import BoardViews, camera_info
    from fg_setup.boards.patterns import Board
    from fg_setup.tuning import TUNING
    from fg_tools.writers.folder import Folder, write_png, write_whole

    views, folder = BoardViews(Board(board_name)), Folder(out, "lens", overwrite)
    folder.protect([source, bag])
    _collect(views, _opened(source, camera, bag), duration_s)
    if views.image is None:
        raise InputError(f"{source} gave no frame")
    try:
        fit = views.fit(model)
    except InputError as error:
        if overwrite and (folder.path / "lens.yaml").exists():
            raise  # An earlier lens is worth more than this picture.
        folder.open()
        write_png(picture := folder.claim("coverage.png"), views.picture())
        folder.summarise({"status": "failed", "error": str(error)})
        raise InputError(f"{error}. See {picture}") from None

    folder.open()
    write_png(picture := folder.claim("coverage.png"), views.picture())
    written, covered = folder.claim("lens.yaml"), float(views.covered().mean())
    write_whole(written, format_yaml(camera_info(fit.lens, camera or "camera")).encode())
    figures = {key: round(vars(fit)[key], 3) for key in ("views", "residual_px", "focal_error_px")}
    folder.summarise({"status": "complete", **figures, "covered": round(covered, 3)})
    click.echo(
        f"From {fit.views} views: focal length {fit.lens.K[0, 0]:.1f} ± {fit.focal_error_px:.1f} "
        f"px, corners within {fit.residual_px:.2f} px, {covered:.0%} of the image covered."
    )
    if covered < TUNING.good_coverage:
        click.echo(f"Note: the lens is a guess where {picture} is red. Record again to cover it.")
    if not fit.whole_image:
        click.echo(
            "Note: the model does not reach the image's corners, which will count as unseen. "
            "Cover them, or try --model equidistant."
        )
    click.echo(f"Give {written} as the camera's `intrinsics`.")


def _opened(source: str, camera: str | None, bag: str | None) -> Any:
    """The source itself or, through a rig, one camera in the mode or bag topic that it names."""
    from dataclasses import replace

    from fg_core.errors import InputError
    from fg_core.rig import load_draft
    from fg_core.validation import suggestion
    from fg_tools.sources import open_cameras, open_source

    if camera is None:
        if bag:
            raise InputError("with --bag, SOURCE is a rig file, and --camera names its camera")
        return open_source(source)
    rig = load_draft(source, footage=False)
    names = [each.name for each in rig.cameras]
    if camera not in names:
        raise InputError(f"no camera is named {camera}. {suggestion(camera, names)}")
    return open_cameras(replace(rig, cameras=(rig.cameras[names.index(camera)],)), bag)[1][0]


def _collect(views: Any, source: Any, duration_s: float | None) -> None:
    """Show `views` a few frames a second, or every photograph of a short series."""
    import math

    import cv2

    from fg_setup.tuning import TUNING
    from fg_tools.offline.loop import progress_bar, stop_requests

    limit_s = duration_s or (LIVE_S if source.live else math.inf)
    total_s = min(limit_s, (source.count or math.inf) / source.fps)
    few = (source.count or math.inf) <= 4 * TUNING.max_board_views
    start_s, last_s = None, -math.inf
    layout = "Finding the board: {bar} {desc}"
    with (
        stop_requests() as stop,
        progress_bar(total=total_s if math.isfinite(total_s) else None, bar_format=layout) as bar,
    ):
        for time_s, image in source:
            start_s = time_s if start_s is None else start_s
            if stop.is_set() or time_s - start_s >= limit_s:
                return
            if image is not None and (few or time_s - last_s >= VIEW_EVERY_S):
                last_s = time_s
                views.add(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image)
                bar.desc = f"{len(views.views)} views, {views.covered().mean():.0%} covered"
                bar.update(min(time_s - start_s, total_s) - bar.n)
