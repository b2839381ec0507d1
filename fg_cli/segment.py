"""`fg3d segment`."""

from pathlib import Path
from typing import Any

import click

from fg_cli.options import (
    camera_outputs,
    duration_option,
    set_option,
    source_options,
    source_settings,
)


@click.command("segment")
@click.argument("spec", metavar="SOURCE")
@click.option("--background", metavar="SOURCE", help="Footage or an image of the empty scene.")
@source_options
@camera_outputs
@duration_option()
@set_option
def command(
    spec: str,
    background: str | None,
    roi: str | None,
    fps: float | None,
    out: Path | None,
    overwrite: bool,
    threads: bool,
    masks: bool,
    video: bool,
    duration_s: float | None,
    overrides: dict[str, Any],
) -> None:
    """Find and track the foreground in SOURCE, with no calibration.

    SOURCE is a video, an image folder, a glob in quotes, a device number or a stream's URL.
    Writes tracks.txt (MOTChallenge), overview.png, summary.json and resolved.yaml.
    """
    from fg_core.rig import RigCamera
    from fg_tools.sources import open_source
    from fg_tools.writers.folder import Folder

    settings, fps = source_settings(overrides, fps)
    folder = Folder(out, "segment", overwrite, masks=masks, video=video)
    folder.protect([spec, background, roi])
    source = open_source(spec, fps)

    from fg_cli.progress import begin, end
    from fg_tools.cameras import open_stage
    from fg_tools.offline.loop import Saves, expected_frames, record
    from fg_tools.offline.segment import SegmentRecorder, segment_steps
    from fg_view.recorders.segment import SegmentPictures

    begin()
    camera = RigCamera("camera", settings.camera, None, None, spec, background=background, roi=roi)
    steps = segment_steps(source, open_stage(camera), settings, duration_s, threads)
    count = expected_frames(source.count, source.fps, duration_s)
    recorders = [
        SegmentRecorder(settings, source.fps, Saves(masks=masks)),
        SegmentPictures(source.fps, video),
    ]
    end(record(steps, recorders, folder, count, threads), folder.path, source.live)
