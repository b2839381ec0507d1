"""`fg3d demo`."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from fg_cli.options import duration_option, rig_outputs, set_option
from fg_core.extras import require_extra

_SCORES = {
    "mask_f": "Mask F",
    "voxel_f": "Voxel F",
    "idf1": "Track IDF1",
    "mota": "Track MOTA",
    "distance_error_m": "Distance error, median (m)",
    "distance_excess_m": "Distance too long by at most (m)",
}


@click.command("demo")
@click.option("--ros", is_flag=True, help="Run it through the ROS nodes, over DDS on this machine.")
@click.option(
    "--web", is_flag=True, help="Show it live on a web page, in a loop, and write no results."
)
@click.option(
    "--scene",
    type=click.Choice(["room", "cell"]),
    default="room",
    show_default=True,
    help="People in a room, or a robot cell with an arm and a mobile base.",
)
@click.option("--seed", default=0, help="Chooses the people, their walks and the noise.")
@click.option(
    "--people", type=int, help="How many there are.  [default: 3 in the room, 2 in the cell]"
)
@duration_option("[default: 20]", default=20.0)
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
    scene: str,
    seed: int,
    people: int | None,
    duration_s: float,
    **saves: bool,
) -> None:
    """Run the built-in simulated room, and score the result against its truth.

    Five cameras watch people walk, meet and stand still, with a table, shadows, a projector and a
    light switch. In the cell, four watch someone reach towards an arm, and a mobile base pass
    someone else. Writes what `fg3d run` writes.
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
    from fg_tools.offline.separation import SeparationRecorder
    from fg_tools.simulator import Cell, Room
    from fg_tools.sources.sets import open_footage
    from fg_tools.writers.folder import Folder
    from fg_view.recorders.run import RunPictures

    options: dict[str, Any]
    kind, options = (Cell, {"people": 2, "mobile": True}) if scene == "cell" else (Room, {})
    options |= {"seed": seed, "duration_s": duration_s}
    options |= {} if people is None else {"people": people}
    for key in {"volume.voxel_size", "fps"} & set(overrides):
        options[key.removeprefix("volume.")] = overrides.pop(key)
    room, folder = (
        kind(**options),
        Folder(out, "demo", overwrite, bag=save_bag, room=save_room, **saves),
    )
    rig = room.rig(overrides)
    if scene == "room":
        rig = replace(rig, zones=(CELL,), lines=(AISLE,))
    begin()
    with ExitStack() as stack:
        if ros or web:
            from fg_ros.demo import play, play_on_web

            click.echo("Rendering the room's videos...", err=True)
            rig_path = room.write(stack.enter_context(TemporaryDirectory()), truth=False)
            overrides["zones"] = [zone.model_dump(mode="json") for zone in rig.zones]
            overrides["lines"] = [line.model_dump(mode="json", by_alias=True) for line in rig.lines]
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
            ScoreRecorder(kind(**options)),
            *([SeparationRecorder()] if rig.robots else []),
        ]
        summary = record(steps, recorders, folder, len(room), threads)
    if save_room and summary["status"] == "complete":
        click.echo(f"The room's rig file is {room.write(folder.claim('room'), truth=False)}")
        folder.summarise(summary)
    scores = {
        name: summary["scores"][key] for key, name in _SCORES.items() if key in summary["scores"]
    }
    for name, score in scores.items():
        click.echo(f"{name:{max(11, *map(len, scores))}} {score:.3f}")
    end(summary, folder.path)
    click.echo("To watch the room live in a browser: add --web, or run make demo ARGS=--web")
