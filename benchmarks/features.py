"""Each method and each kind of scene, through Python, the command line and ROS."""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import psutil

import fg_planar
import fg_tracking
import fg_volumetric
from benchmarks.commands import fg3d
from benchmarks.common import SIZES, Stopwatch, have_ros, print_table, start
from fg_core.settings import Settings
from fg_tools import Pipeline
from fg_tools.simulator import Room
from fg_tools.sources.sets import open_footage

FPS, MOST_SETS, FEWEST_SETS, SKIP = 25, 100, 12, 4
BUDGET_MS = 2000
"""A slow method gets fewer sets."""
HEADER = ("", "Python, CPU ms", "`fg3d run`, sets/s", "its peak MB", "nodes, CPU ms")
CHOICES = (
    *("fusion.rule", "fusion.projection_test", "fusion.recovery", "fusion.feedback"),
    "tracking.assignment",
)
SCENES: dict[str, dict[str, Any]] = {
    "2 cameras": {"cameras": 2},
    "16 cameras": {"cameras": 16},
    "empty": {"people": 0},
    "1 person": {"people": 1},
    "10 people": {"people": 10},
    "10 × the voxels (1.4 cm)": {"voxel_size": 0.014},
}


def in_python(rig_path: Path, overrides: Mapping[str, Any]) -> tuple[float, int]:
    """CPU ms for a `Pipeline.step`, and the number of sets that the budget allowed."""
    pipeline, watch = Pipeline.from_file(rig_path, overrides), Stopwatch()
    fg_planar.warm_up(pipeline.rig.settings.camera)
    fg_volumetric.warm_up(pipeline.rig.settings.fusion)
    fg_tracking.warm_up(pipeline.rig.settings.tracking)
    with closing(open_footage(pipeline.rig, threads=False).sets) as sets:
        for count, shots in enumerate(sets, start=1):
            with watch.lap():
                pipeline.step([shot and shot.image for shot in shots.items], shots.time_s)
            if count >= FEWEST_SETS and sum(watch.laps_ms[SKIP:]) > BUDGET_MS:
                break
    return watch.mean_ms(SKIP), count


def in_nodes(rig_path: Path, overrides: Mapping[str, Any], count: int) -> float:
    """CPU ms of all the nodes for a set, each set being sent when the last is answered."""
    from fg_ros.demo import play

    def used_ms() -> float:
        nodes = psutil.Process().children(recursive=True)
        return 1000 * sum(sum(node.cpu_times()[:2]) for node in nodes)

    with closing(play(rig_path, overrides)) as results:
        list(islice(results, SKIP))
        before_ms = used_ms()
        played = sum(1 for _ in islice(results, count - SKIP))
        return (used_ms() - before_ms) / played


def row(name: str, rig_path: Path, overrides: Mapping[str, Any], ros: bool) -> list[object]:
    step_ms, count = in_python(rig_path, overrides)
    options = [f"--set={key}={json.dumps(value)}" for key, value in overrides.items()]
    run = fg3d("run", rig_path, f"--duration={count / FPS}", *options, out=rig_path.parent / "out")
    nodes_ms = f"{in_nodes(rig_path, overrides, count):.0f}" if ros else ""
    return [name, f"{step_ms:.1f}", run.frames_per_s, run.peak_mb, nodes_ms]


def others(key: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each value of a setting but its default."""
    section, name = key.split(".")
    field = type(getattr(Settings(), section)).model_fields[name]
    for value in get_args(field.annotation):
        if value != field.default:
            yield f"`{key}={value}`", {key: value}


def main() -> None:
    """Print the tables."""
    quick, ros = start(__doc__), have_ros()
    with TemporaryDirectory() as scratch:

        def filmed(name: str, **options: Any) -> Path:
            duration_s = (FEWEST_SETS if quick else MOST_SETS) / FPS
            room = Room(seed=40, duration_s=duration_s, background_s=0.48, **options)
            return room.write(Path(scratch, name), truth=False)

        for size in SIZES[1:2] if quick else SIZES:
            rig_path = filmed(str(size[0]), size=size)
            keys = [] if quick or size != SIZES[1] else ["camera.method", *CHOICES]
            cases = [("defaults", {}), *(case for key in keys for case in others(key))]
            rows = (row(name, rig_path, overrides, ros) for name, overrides in cases)
            print_table(f"Five cameras of {size[0]}×{size[1]}", HEADER, rows)
        if not quick:
            rows = (row(name, filmed(name, **more), {}, ros) for name, more in SCENES.items())
            print_table("Other scenes at 768×576", HEADER, rows)


if __name__ == "__main__":
    main()
