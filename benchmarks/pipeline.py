"""CPU time and memory of `Pipeline.step` beside its peers, as rooms grow."""

import dataclasses
import importlib.util
import multiprocessing
import resource
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.common import Stopwatch, data_folder, print_table, start
from benchmarks.peers import Mog2, Open3dHull, TableHull
from fg_tools import Pipeline
from fg_tools.simulator import Frame, Room
from fg_tools.sources import read_frames

THESIS_ROOM = {"room_m": (4, 5.25, 4), "grid_height_m": 4, "seed": 20}
HALL = {"room_m": (20, 20, 3), "grid_height_m": 3, "voxel_size": 0.05, "cameras": 16, "people": 10}
WARM_UP = 15
SCALES: dict[str, dict[str, Any]] = {
    "320×240": {"size": (320, 240)},
    "1920×1080": {"size": (1920, 1080)},
    "2 cameras": {"cameras": 2},
    "16 cameras": {"cameras": 16},
    "empty": {"people": 0},
    "10 people": {"people": 10},
    "10 × the voxels (1.4 cm)": {"voxel_size": 0.014},
    "hall, 16 cameras, 10 people": HALL,
}


def on_masks(room: Room) -> Callable[[Frame], object]:
    """A step on the room's true masks."""
    rig = room.rig()
    cameras = tuple(dataclasses.replace(camera, masks="true") for camera in rig.cameras)
    pipeline = Pipeline(dataclasses.replace(rig, cameras=cameras))
    return lambda frame: pipeline.step(frame.masks, frame.time_s)


def on_images(room: Room, overrides: Mapping[str, Any] | None = None) -> Callable[[Frame], object]:
    """A whole step."""
    pipeline = room.pipeline(overrides)
    return lambda frame: pipeline.step(frame.images, frame.time_s)


def with_masks(room: Room) -> Callable[[Frame], object]:
    """A whole step, whose final masks are read too. Otherwise they are never made."""
    pipeline = room.pipeline()
    return lambda frame: pipeline.step(frame.images, frame.time_s).masks


def mean_ms(
    room: Room, steps: Sequence[Callable[[Frame], object]], skip: int = WARM_UP
) -> list[float]:
    """Each step's time. They take turns, ten rendered frames at a time, so drift hits all alike."""
    watches = [Stopwatch() for _ in steps]
    for first in range(0, len(room), 10):
        frames = [room.frame(index) for index in range(first, min(first + 10, len(room)))]
        for frame in frames:
            _ = frame.images, frame.masks
        for step, watch in zip(steps, watches, strict=True):
            for frame in frames:
                with watch.lap():
                    step(frame)
    return [watch.mean_ms(skip) for watch in watches]


def compared(room: Room, ours: Callable[[Frame], object] | None = None) -> list[float]:
    """Ours, the peer's and their ratio: on masks, then on images, by default `on_images`."""
    hull, models = (
        TableHull(room.rig()),
        [Mog2(room.backgrounds(c)) for c in range(len(room.cameras))],
    )
    times = mean_ms(
        room,
        [
            on_masks(room),
            lambda frame: hull(frame.masks),
            ours or on_images(room),
            lambda frame: hull(
                [model(image) for model, image in zip(models, frame.images, strict=True)]
            ),
        ],
    )
    return [*times[:2], times[1] / times[0], *times[2:], times[3] / times[2]]


def terrace_row(data: Path) -> list[object]:
    """A real crowd, which fg3d and the peer both take at full size."""
    pipeline = Pipeline.from_file(data / "multi/terrace/rig.yaml")
    rig, ours, peer = pipeline.rig, Stopwatch(), Stopwatch()
    hull = TableHull(rig)
    models = [Mog2(image for _, image in read_frames(str(c.background))) for c in rig.cameras]
    sets = list(zip(*(read_frames(str(c.source), rig.fps) for c in rig.cameras), strict=True))
    for first in range(0, len(sets), 10):
        for shots in sets[first : first + 10]:
            with ours.lap():
                pipeline.step([image for _, image in shots], shots[0][0])
        for shots in sets[first : first + 10]:
            with peer.lap():
                hull([model(image) for model, (_, image) in zip(models, shots, strict=True)])
    times = ours.mean_ms(WARM_UP), peer.mean_ms(WARM_UP)
    return ["terrace (real, full size)", "", "", "", *times, times[1] / times[0]]


def rows(quick: bool) -> Iterator[list[object]]:
    """The real crowd, the thesis's room, and that room with one thing changed."""
    if data := data_folder():
        yield terrace_row(data)
    yield ["the thesis's room", *compared(Room(**THESIS_ROOM, duration_s=4 if quick else 20))]
    room = Room(**THESIS_ROOM, duration_s=2)
    yield ["at full size", *compared(room, on_images(room, {"camera.scale": 1}))]
    yield ["with every mask read", *compared(room, with_masks(room))]
    for name, options in {} if quick else SCALES.items():
        yield [name, *compared(Room(**THESIS_ROOM | options, duration_s=2))]


def carving_row() -> list[object]:
    """Open3D is too slow to take turns with the others for long."""
    if not importlib.util.find_spec("open3d"):
        return ["Open3D is not installed", ""]
    room = Room(**THESIS_ROOM, duration_s=0.2)
    carve = Open3dHull(room.rig())
    return ["the thesis's room", *mean_ms(room, [lambda frame: carve(frame.masks)], 1)]


def hall_memory_mb() -> float:
    """Peak memory of a fresh process that renders and processes the hall."""
    room = Room(**HALL, duration_s=1, background_s=0.4)
    step = on_images(room)
    for frame in room:
        step(frame)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    """Print the tables."""
    quick = start(__doc__)
    # First, since a child starts with its parent's peak.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(
            f"Peak memory for the hall, simulator included: {pool.apply(hall_memory_mb):.0f} MB\n"
        )
    print_table(
        "CPU ms for one set",
        ["", "fg3d on masks", "NumPy hull", "ratio", "fg3d on images", "MOG2 + hull", "ratio"],
        rows(quick),
    )
    print_table("Open3D's carving of one set of masks", ["", "CPU ms"], [carving_row()])


if __name__ == "__main__":
    main()
