"""The simulated room as the footage of a run, and that run's scores."""

import math
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from statistics import median
from typing import Any

from fg_core.rig import Rig
from fg_core.sync import SECOND, FrameSet
from fg_core.zone import Line, Zone
from fg_tools.offline.loop import Recorder
from fg_tools.offline.step import Step
from fg_tools.simulator import Room, Scorer
from fg_tools.simulator.cell import CellFrame
from fg_tools.sources.footage import Footage, Shot, Shots
from fg_tools.threads import ahead, in_turn
from fg_tools.writers.folder import Folder

CELL = Zone(name="robot cell", polygon=((0.3, 3.4), (1.9, 3.4), (1.9, 4.95), (0.3, 4.95)))
AISLE = Line(name="aisle", start=(0, 2.0), to=(4, 2.0))
SCORE_EVERY = 5
"""Masks and voxels are scored in every fifth frame, tracks in all."""


def room_footage(room: Room, rig: Rig, threads: bool) -> Footage:
    """The room's frames, rendered as they are needed."""

    def sets() -> Iterable[Shots]:
        for frame in room:
            stamp_ns = round(frame.time_s * SECOND)
            shots: list[Shot | None] = [Shot(frame.index, stamp_ns, i) for i in frame.images]
            yield FrameSet(stamp_ns, shots, [True] * len(shots))

    return Footage(rig, (ahead if threads else in_turn)(sets()), room.scenario.fps, len(room))


def played_steps(
    played: Generator[Any, None, None], footage: Footage
) -> Generator[Step, None, None]:
    """What the ROS nodes published, each beside the frames that it came from."""
    with closing(played), closing(footage.sets):
        numbered = enumerate(footage.sets)
        for result in played:
            for frame, shots in numbered:
                if shots.time_s > result.time_s - 0.5 / footage.fps:
                    yield Step(frame, shots, result)
                    break


class ScoreRecorder(Recorder[Step]):
    """Scores a run for its summary. `truth` is a room that no other thread uses."""

    def __init__(self, truth: Room) -> None:
        self._truth, self._scorer = truth, Scorer()
        self._errors_m: list[float] = []

    def open(self, folder: Folder, stack: ExitStack) -> None:
        pass

    def add(self, step: Step) -> None:
        frame = self._truth.frame(step.frame)
        self._scorer.add_tracks(frame, step.result.tracks)
        if isinstance(frame, CellFrame) and math.isfinite(true_m := frame.separation_m("arm")):
            self._errors_m.append((step.result.separations[0].distance_m or 0.0) - true_m)
        if step.frame % SCORE_EVERY == 0:
            self._scorer.add_masks(frame, step.result.masks)
            self._scorer.add_voxels(frame, step.result.volume.indices)

    def summary(self) -> dict[str, Any]:
        scores = self._scorer.summary()
        if self._errors_m:
            scores["distance_error_m"] = median(map(abs, self._errors_m))
            scores["distance_excess_m"] = max(0.0, *self._errors_m)
        return {"scores": {name: round(value, 4) for name, value in scores.items()}}
