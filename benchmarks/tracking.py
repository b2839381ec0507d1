"""Identities and CPU time of the trackers, beside a baseline on the same blobs and volumes."""

import gc
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import cv2
import numpy as np

import fg_tracking
from benchmarks.common import Stopwatch, data_folder, print_table, start
from benchmarks.tracking_peers import NearestNeighbour
from fg_core.grid import Grid
from fg_core.settings import CameraSettings, TrackingSettings
from fg_core.volume import Volume
from fg_planar import CameraStage
from fg_planar.blobs import find_blobs
from fg_tools import Pipeline
from fg_tools.scoring.track_files import read_tracks
from fg_tools.scoring.tracks import score_boxes, score_positions
from fg_tools.simulator import Room
from fg_tools.sources import read_frames

Row = Sequence[object]

NAMES = ("fg3d", "fg3d, optimal assignment", "nearest neighbour")


def race(inputs: Sequence[Any]) -> Iterator[tuple[str, list[Any], float]]:
    """Each tracker's name, its tracks in every frame, and its CPU ms per frame."""
    ours = fg_tracking.VolumeTracker if isinstance(inputs[0], Volume) else fg_tracking.BlobTracker
    optimal = TrackingSettings(assignment="optimal")
    trackers: list[Any] = [ours(), ours(optimal), NearestNeighbour()]
    for name, tracker in zip(NAMES, trackers, strict=True):
        watch, frames = Stopwatch(), []
        gc.collect()
        for seen in inputs:
            with watch.lap():
                frames.append(tracker.update(seen, seen.time_s))
        yield name, frames, watch.mean_ms(skip=5)


def four_people(data: Path, quick: bool) -> Iterator[Row]:
    """The recording as it is, and made harder. Fusion starts afresh for each case."""
    everything = range(136)
    cases: dict[str, tuple[Sequence[int], int | None]] = {
        "as recorded": (everything, None),
        "backwards": (everything[::-1], None),
        "from frame 30, in a huddle": (everything[30:], None),
        "every fourth frame dropped": ([n for n in everything if n % 4 != 3], None),
        **{f"without cam{index + 1}": (everything, index) for index in range(4)},
    }
    for case, (order, dead) in list(cases.items())[: 1 if quick else None]:
        pipeline = Pipeline.from_file(data / "multi/four_people/rig.yaml")
        masks = [
            [None if index == dead else mask for _, mask in read_frames(str(camera.masks), 5, True)]
            for index, camera in enumerate(pipeline.rig.cameras)
        ]
        volumes = [
            pipeline.step([view[n] for view in masks], abs(n - order[0]) / 5).volume for n in order
        ]
        cells = []
        for _, frames, _ in race(volumes):
            four = fmean(len(tracks) == 4 for tracks in frames[5:])
            cells.append(f"{four:.0%}, {len({t.id for tracks in frames for t in tracks})}")
        yield case, *cells


def rooms(quick: bool) -> Iterator[Row]:
    """Rooms with every trouble, each with a layout of its own."""
    for people in (3, 5):
        results: dict[str, list[tuple[float, int, float]]] = {}
        for seed, cameras, fps in ((21, 5, 10), (22, 4, 5), (23, 5, 25))[: 1 if quick else None]:
            room = Room(
                seed=seed + 10 * people,
                people=people,
                cameras=cameras,
                fps=fps,
                vary_layout=True,
                size=(384, 288),
            )
            pipeline, volumes, truth = room.pipeline(), [], {}
            for frame in room:
                volumes.append(pipeline.step(frame.images, frame.time_s).volume)
                truth[frame.index] = frame.positions
            for name, frames, ms in race(volumes):
                found = {n: {t.id: t.position for t in tracks} for n, tracks in enumerate(frames)}
                score = score_positions(found, truth)
                results.setdefault(name, []).append((score.idf1, score.switches, ms))
        for name, runs in results.items():
            idf1, switches, times_ms = zip(*runs, strict=True)
            yield (
                people,
                name,
                f"{fmean(idf1):.3f}",
                f"{min(idf1):.3f}",
                sum(switches),
                fmean(times_ms),
            )


def pets(data: Path) -> Iterator[Row]:
    folder, stage = data / "single/pets09_s2l1", CameraStage(CameraSettings())
    blobs = [
        stage.finish(stage.classify(image, time_s), None).blobs
        for time_s, image in read_frames(str(folder / "vtest.avi"))
        if image is not None
    ]
    truth = read_tracks(folder / "gt.txt", truth=True).frames
    for name, frames, ms in race(blobs):
        found = {n: {t.id: t.box for t in tracks} for n, tracks in enumerate(frames, 1)}
        score = score_boxes(found, truth)
        yield name, score.idf1, score.mota, score.switches, score.identities, ms


def crowd(count: int, frames: int, flat: bool) -> list[Any]:
    """People walking in rows: in an image of 768×576 per 50, or a hall with 5 cm voxels."""
    places = np.array([(index % 10, index // 10) for index in range(count)])
    rows = max(5, count // 10)
    inputs: list[Any] = []
    if flat:
        for frame in range(frames):
            image = np.zeros((115 * rows + 1, 768, 3), np.uint8)
            for x, y in (places * (65, 115) + (30 + frame, 60)).tolist():
                cv2.ellipse(image, (x, y), (14, 40), 0, 0, 360, (90, x % 256, y % 256), -1)
            inputs.append(find_blobs((image[..., 0] > 0) * np.uint8(255), image, frame / 25))
        return inputs
    grid = Grid((0, 0, 0), (400, 40 * rows, 60), 0.05)
    known, box = np.ones(grid.shape, bool), np.argwhere(np.ones((10, 10, 35)))
    body = box[(((box + 0.5 - (5, 5, 17.5)) / (4.6, 3.2, 17.5)) ** 2).sum(axis=1) < 1]
    labels = np.repeat(np.arange(count, dtype=np.int32), len(body))
    colours = np.full((len(labels), 3), 90, np.uint8)
    for frame in range(frames):
        corners = np.c_[places * (30, 40) + (10 + frame, 15), np.zeros(count)]
        indices = (corners[:, None] + body).reshape(-1, 3).astype(np.int16)
        inputs.append(Volume(frame / 25, grid, indices, labels, colours, known))
    return inputs


def speeds(quick: bool) -> Iterator[Row]:
    for flat in (True, False):
        for count in (5, 50) if quick else (5, 50, 200):
            results = list(race(crowd(count, 80, flat)))
            yield (
                f"{count} {'blobs' if flat else 'volumes'}",
                len(results[0][1][-1]),
                *(ms for _, _, ms in results),
            )


def main() -> None:
    quick, data = start(__doc__), data_folder()
    fg_tracking.warm_up(TrackingSettings(assignment="optimal"))
    if data:
        title = "four_people: frames with four tracks, and identities"
        print_table(title, ["case", *NAMES], four_people(data, quick))
        header = ["tracker", "IDF1", "MOTA", "switches", "identities", "ms"]
        print_table("pets09_s2l1", header, pets(data))
    header = ["people", "tracker", "mean IDF1", "lowest IDF1", "switches", "ms"]
    print_table("Simulated rooms", header, rooms(quick))
    print_table("CPU ms per update", ["input", "tracks", *NAMES], speeds(quick))


if __name__ == "__main__":
    main()
