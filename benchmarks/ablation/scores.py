"""The scores of one configuration, on each kind of footage."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import cv2
import numpy as np
from real_rooms import DURATIONS_S, score_real
from tracking.terrace import score_terrace

from benchmarks.ablation.footage import CASES, ROOMS, rendered
from benchmarks.crowds import FOOTAGE
from benchmarks.free_space import SMALL
from benchmarks.planar import SEQUENCES, f_measure, read_clip
from fg_core.settings import Settings
from fg_core.validation import validate
from fg_planar import CameraStage, Segmenter
from fg_tools import Pipeline
from fg_tools.scoring.tracks import score_positions
from fg_tools.simulator import Room
from fg_tools.simulator.scorer import Confusion
from fg_tools.simulator.sweep import draw_case, score_case, smallest_points

Overrides = Mapping[str, Any]
Scores = dict[str, float | list[float]]
"""A list has one value for each recording."""


def sequences(data: Path, _: Path, overrides: Overrides) -> Scores:
    """One camera on the labelled sequences."""
    settings = validate(Settings, {}, overrides).camera
    clips = (read_clip(data / "single" / name) for name in SEQUENCES)
    return {"real mask F": [f_measure(lambda: Segmenter(settings).apply, clip) for clip in clips]}


def terrace(data: Path, _: Path, overrides: Overrides) -> Scores:
    """The real crowd."""
    score = score_terrace(data / "multi/terrace", overrides=overrides)
    return {"MODA": score.moda, "IDF1": score.idf1, "on free space": score.on_free_space}


def rooms(_: Path, cache: Path, overrides: Overrides) -> Scores:
    """Simulated rooms."""
    each = [_room(index, cache, overrides) for index in range(len(ROOMS))]
    names = "mask F", "voxel F", "room IDF1"
    return {name: list(values) for name, values in zip(names, zip(*each, strict=True), strict=True)}


def screen(_: Path, cache: Path, overrides: Overrides) -> Scores:
    """A room whose volume reaches past its walls, so that the slide lies on no known surface."""
    return {"screen voxel F": _room(1, cache, overrides, margin=10)[1]}


def _room(index: int, cache: Path, overrides: Overrides, margin: int = 0) -> tuple[float, ...]:
    """The volume grows by a `margin` of voxels on all four sides."""
    rig, grown = Room(**FOOTAGE | ROOMS[index]).rig(overrides), np.array([margin, margin, 0])
    origin, shape = rig.grid.origin - grown * rig.grid.voxel_size, rig.grid.shape + 2 * grown
    rig = replace(rig, grid=replace(rig.grid, origin=tuple(origin), shape=tuple(shape.tolist())))
    backgrounds, instants = rendered(cache, f"room{index}")
    pipeline, masks, voxels, found = Pipeline(rig), Confusion(), Confusion(), {}
    for stage, empty in zip(pipeline.stages, backgrounds, strict=True):
        assert isinstance(stage, CameraStage)
        stage.train(empty)
    for number, instant in enumerate(instants):
        result = pipeline.step(instant.images, instant.time_s)
        found[number] = {track.id: track.position for track in result.tracks}
        if instant.masks is not None:
            for true, mask in zip(instant.masks, result.masks, strict=True):
                masks.add(*map(cv2.countNonZero, (true, mask, true & mask)))
            true, ours = (
                np.ravel_multi_index(tuple(indices.T), rig.grid.shape)
                for indices in (instant.voxels + grown, result.volume.indices)
            )
            voxels.add(len(true), len(ours), int(np.isin(ours, true).sum()))
    truth = {number: instant.positions for number, instant in enumerate(instants)}
    return masks.f, voxels.f, score_positions(found, truth).idf1


def sweep(data: Path, cache: Path, overrides: Overrides) -> Scores:
    """Zones under troubles, on simulated and real footage."""
    runs = []
    for index, case in enumerate(CASES):
        rig = Room(seed=case.seed, cameras=case.cameras, **SMALL).rig(overrides)
        runs.append(score_case(case, rig, *rendered(cache, f"case{index}"), smallest_points(rig)))
    for name, duration_s in DURATIONS_S.items():
        cases = (draw_case(seed, duration_s, most_cameras=4) for seed in (3100, 3101))
        runs += [score_real(data, name, case, overrides) for case in cases]
    return {
        "falsely clear": sum(len(run.falsely_clear) for run in runs),
        "vacant clear": fmean(run.rightly_clear / run.vacant for run in runs if run.vacant),
    }


KINDS = {kind.__name__: kind for kind in (sequences, terrace, rooms, screen, sweep)}
