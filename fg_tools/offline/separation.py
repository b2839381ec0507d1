"""separation.csv, and what a run's summary says about its robots."""

import logging
from collections import Counter
from contextlib import ExitStack, closing
from typing import Any

from fg_core.separation import Separation
from fg_tools.offline.loop import Recorder
from fg_tools.offline.step import Step
from fg_tools.writers.folder import Folder
from fg_tools.writers.tables import Row, Table, spreadsheet_text

COLUMNS = [
    *("frame", "time", "robot", "status", "distance_m", "closing_speed_m_s", "speed_factor"),
    *("track_id", "nearest", "robot_x", "robot_y", "robot_z"),
    *("nearest_x", "nearest_y", "nearest_z", "reason"),
]

log = logging.getLogger(__name__)


class SeparationRecorder(Recorder[Step]):
    """A row for each frame and robot. The first time that a robot is not `ok`, it says why."""

    def __init__(self) -> None:
        self._frames: dict[str, Counter[str]] = {}
        self._least_m: dict[str, float] = {}

    def open(self, folder: Folder, stack: ExitStack) -> None:
        self._table = stack.enter_context(closing(Table(folder.claim("separation.csv"), COLUMNS)))

    def add(self, step: Step) -> None:
        separations, start = step.result.separations, [step.frame, f"{step.shots.time_s:.6f}"]
        self._table.add([*start, *_row(each)] for each in separations)
        for each in separations:
            frames = self._frames.setdefault(each.robot, Counter())
            frames[each.status] += 1
            if each.status != "ok" and frames[each.status] == 1:
                words = each.robot, each.status, step.frame, each.reason
                log.warning("%s is %s in frame %d, and so an obstacle: %s", *words)
            elif each.status == "ok" and each.distance_m is not None:
                least_m = self._least_m.get(each.robot, each.distance_m)
                self._least_m[each.robot] = round(min(least_m, each.distance_m), 4)

    def summary(self) -> dict[str, Any]:
        robots = {
            name: {**frames, "least_distance_m": self._least_m.get(name)}
            for name, frames in self._frames.items()
        }
        return {"robots": robots}


def _row(each: Separation) -> Row:
    def cells(*values: float | None) -> list[str]:
        return ["" if value is None else f"{value:z.4f}" for value in values]

    nowhere = (None, None, None)
    return [
        each.robot,
        each.status,
        *cells(each.distance_m, each.closing_speed_m_s, each.speed_factor),
        each.track_id or "",
        each.nearest or "",
        *cells(*each.robot_point or nowhere, *each.nearest_point or nowhere),
        spreadsheet_text(each.reason),
    ]
