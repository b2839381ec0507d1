"""`fg3d demo`."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from fg_cli.options import positive, rig_outputs, set_option
from fg_core.extras import require_extra

_SCORES = {"mask_f": "Mask F", "voxel_f": "Voxel F", "idf1": "Track IDF1", "mota": "Track MOTA"}


@click.command("demo")
@click.option("--ros", is_flag=True, help="Run it through the ROS nodes, over DDS on this machine.")
@click.option(
    "--web", is_flag=True, help="Show it live on a web page, in a loop, and write no results."
)
@click.option("--seed", default=0, help="Chooses the people, their walks and the noise.")
@click.option("--people", default=3, show_default=True, help="How many walk about.")
@click.option(
    "--duration", "duration_s", type=positive, default=20.0, metavar="SECONDS", help="[default: 20]"
)
@rig_outputs
@click.option(
    "--save-room", is_flag=True, help="Write the room as videos with a rig file, in room/."
)
@set_option
def command(
    ros: bool,
    web: bool,
    out: Path | None,
    overwrite: bool,
    threads: bool,
    save_bag: Any,
    save_room: bool,
    overrides: dict[str, Any],
    seed: int,
    people: int,
    duration_s: float,
    **saves: bool,
) -> None:
    """Run the built-in simulated room, and score the result against its truth.

    Five cameras watch people walk, meet and stand still, with a table, shadows, a projector and a
    light switch. Writes what `fg3d run` writes.
    """
    if web:
        if out or save_bag or save_room or any(saves.values()):
            raise click.UsageError("--web writes no results; replay saved ones with `fg3d view`")
        require_extra("web")
    if ros or web:
        from fg_ros.build import require_ros

        require_ros()

    from fg_cli.progress import begin, end
    from fg_core.rig import load_rig
    from fg_tools.offline.demo import AISLE, CELL, ScoreRecorder, played_steps, room_footage
    from fg_tools.offline.loop import Saves, record
    from fg_tools.offline.run import RunRecorder, pipeline_steps
    from fg_tools.simulator import Room
    from fg_tools.sources.sets import open_footage
    from fg_tools.writers.folder import Folder
    from fg_view.recorders.run import RunPictures

    options = {"seed": seed, "people": people, "duration_s": duration_s}
    for key in {"volume.voxel_size", "fps"} & set(overrides):
        options[key.removeprefix("volume.")] = overrides.pop(key)
    room, folder = (
        Room(**options),
        Folder(out, "demo", overwrite, bag=save_bag, room=save_room, **saves),
    )
    rig = replace(room.rig(overrides), zones=(CELL,), lines=(AISLE,))
    begin()
    with ExitStack() as stack:
        if ros or web:
            from fg_ros.demo import play, play_on_web

            click.echo("Rendering the room's videos...", err=True)
            rig_path = room.write(stack.enter_context(TemporaryDirectory()), truth=False)
            overrides["zones"] = [CELL.model_dump(mode="json")]
            overrides["lines"] = [AISLE.model_dump(mode="json", by_alias=True)]
            if web:
                return play_on_web(rig_path, overrides)
            footage = replace(open_footage(load_rig(rig_path, overrides), threads=threads), rig=rig)
            steps = played_steps(play(rig_path, overrides), footage)
        else:
            pipeline = room.pipeline(overrides, rig.zones, rig.lines)
            footage = room_footage(room, rig, threads)
            steps = pipeline_steps(pipeline, footage, threads=threads)
        recorders = [
            RunRecorder(rig, Saves(bag=save_bag, **saves)),
            RunPictures(rig, footage.fps, saves["video"]),
            ScoreRecorder(Room(**options)),
        ]
        summary = record(steps, recorders, folder, len(room), threads)
    if save_room and summary["status"] == "complete":
        click.echo(f"The room's rig file is {room.write(folder.claim('room'), truth=False)}")
        folder.summarise(summary)
    for key, name in _SCORES.items():
        if key in summary["scores"]:
            click.echo(f"{name:11} {summary['scores'][key]:.3f}")
    end(summary, folder.path)
    click.echo("To watch the room live in a browser: add --web, or run make demo ARGS=--web")
