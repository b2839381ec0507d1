"""Still objects: how well a simulated box's age and outline are found, and what that costs."""

import math
from collections.abc import Iterator
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple

import cv2
import numpy as np

from benchmarks.common import SIZES, Stopwatch, data_folder, print_table, start
from fg_core.arrays import Image
from fg_planar.persistence import PersistenceRecord, analyse, warm_up
from fg_tools.simulator import Room
from fg_tools.sources import read_frames

DURATION_S = 30.0
TROUBLES: dict[str, dict[str, Any]] = {
    "3 people": {},
    "6 people, JPEG 70": {"people": 6, "jpeg": 70},
}


class Outcome(NamedTuple):
    """What one camera made of the box."""

    hidden: bool
    """People hid more than half of it when it was put down."""
    age_error: float | None
    """As a share of the true age; None if it was not found."""
    overlap: float
    strays: int
    """Objects that are neither the box nor a person."""


def box_outcomes(seed: int, options: dict[str, Any]) -> Iterator[Outcome]:
    """One for each camera of a room."""
    put_down_s = 4.07 + 2.53 * (seed % 6)
    common = {"seed": seed, "size": (384, 288), "fps": 5, "vary_layout": True, "box": put_down_s}
    room = Room(**common, slide=None, duration_s=DURATION_S, **options)
    records = [PersistenceRecord() for _ in room.cameras]
    for frame in room:
        for record, image in zip(records, frame.images, strict=True):
            record.update(image, frame.time_s)
    alone = Room(**common, people=0).frame(frame.index)
    arrival = room.frame(math.ceil(put_down_s * 5))
    for camera, record in enumerate(records):
        truth, error, best, strays = alone.mask(camera), None, 0.0, 0
        for found in analyse(record.snapshot()).objects:
            mask = cv2.fillPoly(np.zeros_like(truth), [found.outline], (255,))
            overlap = cv2.countNonZero(mask & truth) / cv2.countNonZero(mask | truth)
            strays += cv2.countNonZero(mask & (truth | frame.mask(camera))) < 0.3 * found.area
            if overlap > max(best, 0.3):
                error, best = abs(found.age_s / (frame.time_s - put_down_s) - 1), overlap
        visible = np.count_nonzero(arrival.labels(camera) == arrival.bodies[-1].id)
        yield Outcome(bool(visible < 0.5 * cv2.countNonZero(truth)), error, best, strays)


def accuracy(seeds: range) -> Iterator[list[object]]:
    """The rows of the first table."""
    rooms = {
        name: [outcome for seed in seeds for outcome in box_outcomes(seed, options)]
        for name, options in TROUBLES.items()
    }
    groups = {name: [each for each in views if not each.hidden] for name, views in rooms.items()}
    groups["hidden when put down"] = [v for views in rooms.values() for v in views if v.hidden]
    for name, views in groups.items():
        if errors := [view.age_error for view in views if view.age_error is not None]:
            counts = (len(views), len(errors), sum(error <= 0.05 for error in errors))
            shares = (f"{fmean(errors):.1%}", f"{max(errors):.1%}")
            overlap, strays = fmean(v.overlap for v in views), sum(v.strays for v in views)
            yield [name, *counts, *shares, overlap, strays]


def cost(name: str, frames: list[Image]) -> list[object]:
    """One row of the second table."""
    record, updates, snapshots, trees = PersistenceRecord(), Stopwatch(), Stopwatch(), Stopwatch()
    for n, image in enumerate(frames):
        with updates.lap():
            record.update(image, n / 5)
    for _ in range(3):
        with snapshots.lap():
            snapshot = record.snapshot()
        with trees.lap():
            scene = analyse(snapshot)
    times = (updates.mean_ms(skip=5), snapshots.mean_ms(), trees.mean_ms() / 1e3)
    return [name, *times, scene.tree.leaves]


def costs(count: int) -> Iterator[list[object]]:
    """The rows of the second table."""
    for size in SIZES:
        frames = [frame.image(0) for frame in islice(Room(size=size, fps=5, box=1), count)]
        yield cost(f"simulated, {size[0]}×{size[1]}", frames)
    if data := data_folder():
        video = islice(read_frames(data / "single/pets09_s2l1/vtest.avi"), 0, 2 * count, 2)
        yield cost("pets09_s2l1, 768×576", [image for _, image in video])
    noise = np.random.default_rng(0).integers(0, 256, (576, 768, 3), np.uint8)
    yield cost("random colours, 768×576", [noise] * 10)


def main() -> None:
    """Print the tables."""
    quick = start(__doc__)
    warm_up()
    header = ["room", "views", "found", "age within 5%", "mean error", "worst", "outline IoU"]
    rows = accuracy(range(20, 21 if quick else 26))
    print_table("A box put down among people", [*header, "strays"], rows)
    header = ["footage", "update, ms", "snapshot, ms", "tree and objects, s", "leaves"]
    print_table("CPU time", header, list(costs(20 if quick else 50)))


if __name__ == "__main__":
    main()
