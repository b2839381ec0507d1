"""Sources, writers and the offline commands at three image sizes."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from benchmarks import decoding
from benchmarks.commands import fg3d
from benchmarks.common import SIZES, Stopwatch, print_table, start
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
from fg_view.recorders.run import RunPictures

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


Column = dict[str, object]


def cpu_ms_each(items: Iterable[object]) -> float:
    """CPU time over all threads, for each item."""
    watch = Stopwatch()
    with watch.lap():
        count = sum(1 for _ in items)
    return watch.mean_ms() / count


def writers(rig_path: Path) -> Column:
    """CPU ms for each set of five cameras. The bag of inputs is left for `sources`."""
    column: Column = {}
    rig = load_rig(rig_path)
    footage = open_footage(rig, threads=False)
    steps = list(pipeline_steps(Pipeline(rig), footage, SAMPLE_SETS / footage.fps))
    for index, (name, saves) in enumerate(WRITERS.items()):
        watch = Stopwatch()
        folder = Folder(rig_path.parent / f"out{index}", "run", **vars(saves))
        recorders = [RunRecorder(rig, saves), RunPictures(rig, footage.fps, saves.video)]
        folder.open()
        with ExitStack() as stack:
            for recorder in recorders:
                recorder.open(folder, stack)
            for step in steps:
                with watch.lap():
                    for recorder in recorders:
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
        "Motion JPEG, plain `cv2.VideoCapture`": cpu_ms_each(decoding.read_with_opencv(avi)),
        "Motion JPEG": cpu_ms_each(read_frames(avi)),
        "MPEG-4": cpu_ms_each(read_frames(folder / "one.mp4")),
        "JPEG files": cpu_ms_each(read_frames(folder / "*.jpg")),
        "PNG files": cpu_ms_each(read_frames(folder / "*.png")),
        "MCAP bag of PNG": cpu_ms_each(open_footage(rig, str(bag), False).sets) / len(rig.cameras),
    }


def commands(rig_path: Path) -> Column:
    """As users meet them: in a new process, by the clock."""
    out, video = rig_path.parent / "out", rig_path.parent / "cam1/video.avi"
    for warming in (("segment", video), ("run", rig_path), ("still", video)):
        fg3d(*warming, "--duration", 0.3, out=out)
    first, whole = (
        fg3d("run", rig_path, "--duration", 0.01, out=out),
        fg3d("run", rig_path, out=out),
    )
    decoded_per_s, decoding_ms = decoding.side_by_side(decoding.read_with_opencv, rig_path)
    cpu_s, wall_s = whole.cpu_s - first.cpu_s, whole.wall_s - first.wall_s
    return {
        "`fg3d --help`, s": fg3d("--help").wall_s,
        "`fg3d run` of one set, start to exit, s": first.wall_s,
        "`fg3d segment` of one frame, s": fg3d("segment", video, "--duration=0.01", out=out).wall_s,
        "decoding alone, CPU ms a set": decoding_ms,
        "`fg3d run`, CPU ms a set": 1000 * cpu_s / (whole.frames - 1),
        "`fg3d run`, cores busy": cpu_s / wall_s,
        "decoding alone, sets/s": round(decoded_per_s),
        "`fg3d run`, sets/s": whole.frames_per_s,
        "`fg3d run --no-threads`, sets/s": fg3d(
            "run", rig_path, "--no-threads", out=out
        ).frames_per_s,
        "`fg3d segment`, frames/s": fg3d("segment", video, out=out).frames_per_s,
        "`fg3d still`, frames/s": fg3d("still", video, out=out).frames_per_s,
    }


def options(rig_path: Path) -> Column:
    """Sets a second of `fg3d run` with each writer, and then from the bag of inputs."""
    out, column = rig_path.parent / "saved", Column()
    for name in WRITERS:
        words = name.strip("`").split() if name.startswith("`") else []
        column[name] = fg3d("run", rig_path, "--duration=2", *words, out=out).frames_per_s
    from_bag = fg3d("run", rig_path, "--bag", out / "bag", out=rig_path.parent / "out")
    return column | {"`--bag`, of PNG": from_bag.frames_per_s}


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
        cost = fg3d("run", folder / "long.yaml", out=folder / "out")
        yield cost.frames, cost.cpu_s, cost.peak_mb


def main() -> None:
    """Print the tables."""
    quick = start(__doc__)
    sizes = SIZES[:1] if quick else SIZES
    with TemporaryDirectory() as scratch:
        rigs = [
            Room.calm(
                seed=41,
                size=size,
                duration_s=2 if quick else 8 if size[0] < 1000 else 3,
                background_s=1.2,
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
        middle = len(rigs) // 2
        rates = options(rigs[middle]).items()
        print_table("`fg3d run` with an option, sets/s", ["", header[1 + middle]], rates)
        rows = long_runs(rigs[0], (1, 10))
        print_table("Long runs at 320×240", ["sets", "CPU s", "peak MB"], rows)
        title = f"Five H.264 videos of {header[-1]} at {decoding.BITS_PER_S / 1e6:g} Mbit/s"
        print_table(title, decoding.HEADER, decoding.rows(decoding.as_h264(rigs[-1])))


if __name__ == "__main__":
    main()
