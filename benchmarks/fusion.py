"""Accuracy of fusion: beside MOG2 with a plain hull, stage by stage, and by the thesis's tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from benchmarks.common import print_table, start
from benchmarks.peers import Mog2, TableHull
from fg_core.arrays import Array, Image
from fg_core.evidence import Evidence
from fg_tools.simulator import Room, Scorer
from fg_tools.simulator.scorer import Confusion
from fg_volumetric import Fusion
from fg_volumetric.geometry.blocks import Blocks, Voxels
from fg_volumetric.geometry.projector import VoxelProjector

PLAIN = {
    "fusion.rule": "sfs",
    "fusion.recovery": "none",
    "fusion.remove_ghosts": False,
    "fusion.remove_phantoms": False,
    "fusion.feedback": "none",
}
STAGES = {
    "fg3d masks, plain hull": {},
    "+ posterior rule, adaptive SfIS, occlusion maps": {
        "fusion.rule": "posterior",
        "fusion.recovery": "adaptive",
    },
    "+ ghosts and flat patches removed": {
        "fusion.remove_ghosts": True,
        "fusion.remove_phantoms": True,
    },
    "+ feedback (the default)": {"fusion.feedback": "verdict"},
    "the default at full size": {"camera.scale": 1},
}
SFIS = {"fusion.recovery": "sfis"}


def stage_scores(room: Room) -> dict[str, Scorer]:
    """Every peer and stage on the same frames."""
    hull, cameras = TableHull(room.rig()), range(len(room.cameras))
    peers = {
        name: [Mog2(room.backgrounds(camera), frozen=frozen) for camera in cameras]
        for name, frozen in (("MOG2, plain hull", False), ("MOG2 frozen, plain hull", True))
    }
    pipelines, settings = {}, PLAIN
    for name, added in STAGES.items():
        settings = {**settings, **added}
        pipelines[name] = room.pipeline(settings)
    scores = {name: Scorer() for name in [*peers, *pipelines, "true masks, plain hull"]}
    for frame in room:
        masks = {
            name: [model(image) for model, image in zip(models, frame.images, strict=True)]
            for name, models in peers.items()
        }
        results = {name: p.step(frame.images, frame.time_s) for name, p in pipelines.items()}
        if frame.index % 5:
            continue
        masks["true masks, plain hull"] = frame.masks
        for name, score in scores.items():
            result = results.get(name)
            score.add_masks(frame, result.masks if result else masks[name])
            score.add_voxels(frame, result.volume.indices if result else hull(masks[name]))
    return scores


def stage_rows(rooms: Sequence[Room]) -> Iterator[list[object]]:
    """Mask F / voxel F in each room, and their means."""
    scores = [stage_scores(room) for room in rooms]
    for name in scores[0]:
        each = np.array([(score[name].masks.f, score[name].voxels.f) for score in scores])
        yield [name, *(f"{masks:.2f} / {voxels:.2f}" for masks, voxels in [*each, each.mean(0)])]


def _add(tally: Confusion, found: Array, true: Array) -> None:
    tally.add(*(int(np.count_nonzero(each)) for each in (true, found, found & true)))


def _occupied(fusion: Fusion, masks: Sequence[Image]) -> Array:
    volume = fusion.step([Evidence(mask) for mask in masks], 0.0).volume
    occupied = np.zeros(volume.grid.shape, bool)
    occupied[tuple(volume.indices.T)] = True
    return occupied


def hidden_legs(room: Room, clear: Room, count: int) -> Iterator[tuple[list[Image], list[Image]]]:
    """Silhouettes with 1% noise, and clean ones, at instants when the table hides part of two."""
    rng = np.random.default_rng(0)
    for frame in room:
        whole = clear.frame(frame.index).masks
        if sum(a.sum() < 0.9 * b.sum() for a, b in zip(frame.masks, whole, strict=True)) >= 2:
            yield [m ^ (rng.random(m.shape) < 0.01) * np.uint8(255) for m in frame.masks], whole
            if not (count := count - 1):
                return


def noisy_silhouette_rows(instants: int) -> Iterator[list[object]]:
    """Tables 7.2 and 7.3: one person behind a table, against the hull of clean silhouettes."""
    options = {"people": 1, "size": (352, 288), "voxel_size": 0.025, "fps": 1, "duration_s": 300}
    room, clear = Room.calm(table=True, **options), Room.calm(table=True, **options)
    # The same walk, drawn without the table in the way.
    clear.furniture = {}
    cases = list(hidden_legs(room, clear, instants))
    assert len(cases) == instants
    given = {"fusion.miss_rate": 0.01, "fusion.false_alarm_rate": 0.01}
    for table, test, thesis in (("7.2", "single", (0.90, 0.93)), ("7.3", "sampled", (0.88, 0.91))):
        base = {**PLAIN, "fusion.projection_test": test}
        truth = Fusion(room.rig(base))
        trues = [_occupied(truth, clean) for _, clean in cases]
        for name, settings, published in (
            ("SfS", given, thesis[0]),
            ("SfIS, rates of 0.01", given | SFIS, thesis[1]),
            ("SfIS, learned rates", SFIS, ""),
        ):
            fusion = Fusion(room.rig(base | settings))
            tally = Confusion()
            for (noisy, _), true in zip(cases, trues, strict=True):
                _add(tally, _occupied(fusion, noisy), true)
            yield [f"{table}, {test}", name, tally.recall, tally.precision, tally.f, published]


def projection_rows(duration_s: float) -> Iterator[list[object]]:
    """Table 7.4: the projected volume against true masks, with one Gaussian for each pixel."""
    room = Room(
        size=(384, 288),
        voxel_size=0.025,
        fps=5,
        duration_s=duration_s,
        jpeg=85,
        light_switch=None,
        slide=None,
    )
    base = {**PLAIN, "camera.method": "gaussian"}
    loop = {"fusion.rule": "outlier", "fusion.feedback": "thesis", "camera.feedback_rule": "thesis"}
    methods: dict[str, tuple[Mapping[str, Any], object]] = {
        "SfS": (base, 0.57),
        "SfS, C − 1": (base | {"fusion.tolerated_misses": 1}, 0.62),
        "SfIS": (base | SFIS, 0.68),
        "cooperative SfIS (§7.5)": (base | SFIS | loop, 0.77),
        "default fusion, same camera model": ({"camera.method": "gaussian"}, ""),
        "default": ({}, ""),
    }
    layout = Blocks(room.grid)
    projectors = [
        VoxelProjector(camera, layout, (384, 288), pixel_cells=True) for camera in room.cameras
    ]
    frames = list(room)
    for name, (settings, published) in methods.items():
        pipeline, tally = room.pipeline(settings), Confusion()
        for frame in frames:
            volume = pipeline.step(frame.images, frame.time_s).volume
            if frame.index % 5 == 4:
                occupied = np.zeros(room.grid.shape, bool)
                occupied[tuple(volume.indices.T)] = True
                codes = np.flatnonzero(layout.by_block(occupied)).astype(np.int32)
                for projector, true in zip(projectors, frame.masks, strict=True):
                    drawn = np.zeros_like(true)
                    projector.paint(Voxels.of(codes), drawn)
                    _add(tally, drawn, true)
        yield [name, tally.recall, tally.precision, tally.f, published]


def main() -> None:
    """Print the three tables."""
    quick = start(__doc__)
    seeds = range(10, 11 if quick else 14)
    rooms = [
        Room(
            seed=seed,
            vary_layout=True,
            jpeg=85,
            fps=5 if quick else 12.5,
            light_switch=10 if seed % 2 else None,
        )
        for seed in seeds
    ]
    names = [f"seed {seed}" + ", lights dim" * (seed % 2) for seed in seeds]
    print_table("Mask F / voxel F in simulated rooms", ["", *names, "mean"], stage_rows(rooms))
    scores = ["recall", "precision", "F", "thesis F"]
    print_table(
        "Tables 7.2 and 7.3",
        ["table", "method", *scores],
        noisy_silhouette_rows(3 if quick else 10),
    )
    print_table("Table 7.4", ["method", *scores], projection_rows(3 if quick else 15))


if __name__ == "__main__":
    main()
