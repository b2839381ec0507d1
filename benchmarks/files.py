"""Sources, writers and the offline commands at three image sizes."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from benchmarks.common import Stopwatch, print_table, start
from fg_core.documents import format_yaml
from fg_core.rig import load_rig, rig_document
from fg_tools.offline.loop import Saves
from fg_tools.offline.run import RunRecorder, pipeline_steps
from fg_tools.pipeline import Pipeline
from fg_tools.simulator import Room
from fg_tools.sources import read_frames
from fg_tools.sources.sets import open_footage
from fg_tools.writers.folder import Folder
from fg_tools.writers.video import VideoFile

SIZES = [(320, 240), (768, 576), (1920, 1080)]
SAMPLE_SETS = 12
WRITERS = {
    "tables only": Saves(),
    "`--save-masks`": Saves(masks=True),
    "`--save-volumes`": Saves(volumes=True),
    "`--save-mesh`": Saves(mesh=True),
    "`--save-video`": Saves(video=True),
    "`--save-bag results`": Saves(bag="results"),
    "`--save-bag inputs`": Saves(bag="inputs"),
}

# The peak that `wait` reports would include this process's own, from before the `exec`.
_MEASURED = """
import atexit, pathlib, fg_cli.main
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
fg_cli.main.main()
"""

Column = dict[str, object]


def cpu_ms_each(items: Iterable[object]) -> float:
    """CPU time over all threads, for each item."""
    watch = Stopwatch()
    with watch.lap():
        count = sum(1 for _ in items)
    return watch.mean_ms() / count


def plain_capture(path: Path) -> Iterator[object]:
    """What a user would write instead."""
    capture = cv2.VideoCapture(str(path))
    while (image := capture.read()[1]) is not None:
        yield image


def writers(rig_path: Path) -> Column:
    """CPU ms for each set of five cameras. The bag of inputs is left for `sources`."""
    column: Column = {}
    rig = load_rig(rig_path)
    footage = open_footage(rig, threads=False)
    steps = list(pipeline_steps(Pipeline(rig), footage, SAMPLE_SETS / footage.fps))
    for index, (name, saves) in enumerate(WRITERS.items()):
        watch = Stopwatch()
        folder, recorder = (
            Folder(rig_path.parent / f"out{index}", "run", **vars(saves)),
            RunRecorder(footage, saves),
        )
        folder.open()
        with ExitStack() as stack:
            recorder.open(folder, stack)
            for step in steps:
                with watch.lap():
                    recorder.add(step)
        column[name] = watch.mean_ms(skip=2)
    return column


def sources(rig_path: Path) -> Column:
    """CPU ms for each frame."""
    folder = rig_path.parent
    avi, mp4 = folder / "cam1/video.avi", VideoFile(folder / "one.mp4", 25)
    for number, (_, image) in enumerate(islice(read_frames(avi), SAMPLE_SETS)):
        mp4.add(image)
        for kind in ("jpg", "png"):
            cv2.imwrite(str(folder / f"{number}.{kind}"), image)
    mp4.close()
    rig, bag = load_rig(rig_path), folder / f"out{len(WRITERS) - 1}/bag"
    return {
        "Motion JPEG, plain `cv2.VideoCapture`": cpu_ms_each(plain_capture(avi)),
        "Motion JPEG": cpu_ms_each(read_frames(avi)),
        "MPEG-4": cpu_ms_each(read_frames(folder / "one.mp4")),
        "JPEG files": cpu_ms_each(read_frames(folder / "*.jpg")),
        "PNG files": cpu_ms_each(read_frames(folder / "*.png")),
        "MCAP bag of PNG": cpu_ms_each(open_footage(rig, str(bag), False).sets) / len(rig.cameras),
    }


def fg3d(*arguments: object) -> tuple[float, float, float]:
    """A command's wall seconds, CPU seconds and peak MB."""
    began = time.perf_counter()
    before = os.times()
    command = [sys.executable, "-c", _MEASURED, *map(str, arguments)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    cpu_s = sum(os.times()[2:4]) - sum(before[2:4])
    return time.perf_counter() - began, cpu_s, int(output.split("VmHWM:")[1].split()[0]) / 1024


def commands(rig_path: Path) -> Column:
    """As users meet them: in a new process, by the clock."""
    out = ["--out", rig_path.parent / "out", "--overwrite"]
    video = rig_path.parent / "cam1/video.avi"

    def last_run() -> tuple[int, int]:
        summary = json.loads((rig_path.parent / "out/summary.json").read_text(encoding="utf-8"))
        return round(summary["frames"] / summary["elapsed_s"]), summary["frames"]

    def rate(*arguments: object) -> int:
        fg3d(*arguments, *out)
        return last_run()[0]

    def decoded_per_s() -> float:
        sets, began = open_footage(load_rig(rig_path)).sets, time.perf_counter()
        return sum(1 for _ in sets) / (time.perf_counter() - began)

    for warming in (("segment", video), ("run", rig_path)):
        fg3d(*warming, "--duration", 1, *out)
    first_wall_s, first_cpu_s, _ = fg3d("run", rig_path, "--duration", 0.01, *out)
    wall_s, cpu_s, _ = fg3d("run", rig_path, *out)
    run_per_s, sets = last_run()
    return {
        "`fg3d --help`, s": fg3d("--help")[0],
        "`fg3d run` of one set, start to exit, s": first_wall_s,
        "the same, CPU s": first_cpu_s,
        "`fg3d segment` of one frame, start to exit, s": fg3d(
            "segment", video, "--duration", 0.01, *out
        )[0],
        "decoding alone, CPU ms a set": cpu_ms_each(open_footage(load_rig(rig_path)).sets),
        "`fg3d run`, CPU ms a set": 1000 * (cpu_s - first_cpu_s) / (sets - 1),
        "decoding alone, sets/s": round(decoded_per_s()),
        "`fg3d run`, sets/s": run_per_s,
        "`fg3d run --no-threads`, sets/s": rate("run", rig_path, "--no-threads"),
        "`fg3d run`, cores busy": (cpu_s - first_cpu_s) / (wall_s - first_wall_s),
        "`fg3d segment`, frames/s": rate("segment", video),
    }


def long_runs(rig_path: Path, repeats: Iterable[int]) -> Iterator[tuple[int, float, int]]:
    """The footage, played forwards and backwards some number of times."""
    rig, folder = load_rig(rig_path), rig_path.parent
    for times in repeats:
        cameras = []
        for camera in rig.cameras:
            images = [image for _, image in read_frames(str(camera.source))]
            video = VideoFile(path := folder / f"{camera.name}_{times}.mp4", 25)
            for turn in range(times):
                for image in images[:: -1 if turn % 2 else 1]:
                    video.add(image)
            video.close()
            cameras.append(replace(camera, source=str(path)))
        (folder / "long.yaml").write_text(
            format_yaml(rig_document(replace(rig, cameras=tuple(cameras)))), encoding="utf-8"
        )
        _, cpu_s, peak_mb = fg3d(
            "run", folder / "long.yaml", "--out", folder / "out", "--overwrite"
        )
        yield times * len(images), cpu_s, round(peak_mb)


def main() -> None:
    """Print the tables."""
    quick = start(__doc__)
    sizes = SIZES[:1] if quick else SIZES
    with TemporaryDirectory() as scratch:
        rigs = [
            Room.calm(
                size=size, duration_s=2 if quick else 6 if size[0] < 1000 else 3, background_s=1
            ).write(Path(scratch, str(size[0])), truth=False)
            for size in sizes
        ]
        header = ["", *(f"{width}×{height}" for width, height in sizes)]
        for title, measure in (
            ("Writers, CPU ms for a set of five cameras", writers),
            ("Sources, CPU ms for a frame", sources),
            ("Commands, five cameras", commands),
        ):
            columns = [measure(rig) for rig in rigs]
            print_table(title, header, ([name, *(c[name] for c in columns)] for name in columns[0]))
        rows = long_runs(rigs[0], (1, 10) if quick else (2, 20))
        print_table("Long runs at 320×240", ["sets", "CPU s", "peak MB"], rows)


if __name__ == "__main__":
    main()
