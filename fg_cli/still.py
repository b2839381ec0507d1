"""`fg3d still`."""

from pathlib import Path
from typing import Any

import click

from fg_cli.options import (
    duration_option,
    folder_options,
    set_option,
    source_options,
    source_settings,
)


@click.command("still")
@click.argument("spec", metavar="SOURCE")
@source_options
@folder_options
@duration_option()
@set_option
def command(
    spec: str,
    roi: str | None,
    fps: float | None,
    out: Path | None,
    overwrite: bool,
    duration_s: float | None,
    overrides: dict[str, Any],
) -> None:
    """Find what came into SOURCE's view and is still there at its end, and since when.

    SOURCE is a video, an image folder, a glob in quotes, a device number or a stream's URL.
    Writes overview.png (the objects, the persistence map and its tree), summary.json (their
    outlines and ages) and resolved.yaml.
    """
    from fg_tools.sources import open_source, read_image
    from fg_tools.writers.folder import Folder

    settings, fps = source_settings(overrides, fps)
    folder = Folder(out, "still", overwrite)
    folder.protect([spec, roi])
    source = open_source(spec, fps)

    from fg_cli.progress import begin, end
    from fg_planar.persistence import PersistenceRecord
    from fg_tools.offline.loop import record
    from fg_tools.offline.still import StillRecorder, readable_frames
    from fg_view.recorders.still import StillPicture

    begin()
    watch = PersistenceRecord(settings.persistence, read_image(roi, grey=True) if roi else None)
    frames = readable_frames(source, duration_s)
    recorder = StillRecorder(watch, source.fps)
    summary = record(
        frames, [recorder, StillPicture(recorder)], folder, source.count, threads=False
    )
    click.echo(f"{len(summary['objects'])} still object(s) after {summary['watched_s']:.1f} s")
    for number, found in enumerate(summary["objects"], start=1):
        left, top, width, height = found["box"]
        click.echo(
            f"{number}: {width}×{height} pixels at ({left}, {top}), for {found['age_s']:.1f} s, "
            f"since {found['arrived_s']:.1f} s"
        )
    end(summary, folder.path, source.live)
