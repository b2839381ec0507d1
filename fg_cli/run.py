"""`fg3d run`."""

import logging
from pathlib import Path
from typing import Any

import click

from fg_cli.options import bag_option, duration_option, rig_outputs, set_option

log = logging.getLogger(__name__)


@click.command("run")
@click.argument("rig_path", metavar="RIG")
@bag_option
@rig_outputs
@duration_option()
@set_option
def command(
    rig_path: str,
    bag: str | None,
    out: Path | None,
    overwrite: bool,
    threads: bool,
    save_bag: Any,
    duration_s: float | None,
    overrides: dict[str, Any],
    **saves: bool,
) -> None:
    """Turn the footage of the rig file RIG into volumes and tracks.

    Writes tracks.csv, events.csv, frames.csv, overview.png, summary.json and resolved.yaml.
    """
    from fg_core.rig import load_rig
    from fg_tools.sources.sets import open_footage
    from fg_tools.writers.folder import Folder

    rig = load_rig(rig_path, overrides, footage=bag is None)
    folder = Folder(out, "run", overwrite, bag=save_bag, **saves)
    folder.protect([rig_path, bag, *rig.files()])
    footage = open_footage(rig, bag, threads)
    if save_bag in ("inputs", "all"):
        footage = footage.in_full()

    from fg_cli.progress import begin, end
    from fg_tools.offline.loop import Saves, expected_frames, record
    from fg_tools.offline.run import RunRecorder, pipeline_steps
    from fg_tools.offline.separation import SeparationRecorder
    from fg_tools.pipeline import Pipeline
    from fg_view.recorders.run import RunPictures

    begin()
    pipeline = Pipeline(footage.rig)
    if pipeline.robots.topics:
        from fg_tools.bags.robots import with_robot_states

        footage = with_robot_states(footage, bag, pipeline.robots)
    steps = pipeline_steps(pipeline, footage, duration_s, threads)
    count = expected_frames(footage.count, footage.fps, duration_s)
    recorders = [
        RunRecorder(footage.rig, Saves(bag=save_bag, **saves)),
        RunPictures(footage.rig, footage.fps, saves["video"]),
        *([SeparationRecorder()] if rig.robots else []),
    ]
    summary = record(steps, recorders, folder, count, threads)
    for name, counts in summary["cameras"].items():
        if share := counts.get("distrusted", 0) / summary["frames"]:
            log.warning(
                "%s disagreed with the others in %.0f%% of the frames: try `fg3d check`",
                name,
                100 * share,
            )
    # The pipeline has said what to do about a background that nothing vouches for.
    if not summary["known_fraction"] and all(stage.vouched for stage in pipeline.stages):
        log.warning("no part of the volume was seen by enough cameras: try `fg3d check`")
    end(summary, folder.path, footage.live)
