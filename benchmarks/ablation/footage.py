"""Simulated footage, rendered once for all rules."""

import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.crowds import FOOTAGE, HEAD_HEIGHT
from benchmarks.free_space import SMALL, SWEEP_S
from fg_core.arrays import Array, Image
from fg_tools.simulator import Room
from fg_tools.simulator.sweep import ExhibitRoom, draw_case

ROOMS: tuple[dict[str, Any], ...] = (
    {"seed": 60, "fps": 10, "voxel_size": 0.03, "jpeg": 85},
    {"seed": 61, "cameras": 4, "voxel_size": 0.03, "people": 4, "box": (5, 20)},
    {"seed": 62, "cameras": 3, "people": 2, "actions": [{"does": "lie", "at_s": 8}]},
    {"seed": 63, "people": 9, "room_m": (7, 8, 3), "fps": 3, "duration_s": 30, **HEAD_HEIGHT},
    {"seed": 64, "people": 2, "bumped": (3, 12), "patch": (12, 20), "together": None},
)
CASES = tuple(draw_case(seed, SWEEP_S) for seed in range(3000, 3020))
SCORED_EVERY = 4


class Instant(NamedTuple):
    """One frame of a room. Masks and voxels are kept only where they are scored."""

    time_s: float
    images: list[Image]
    positions: dict[int, Array]
    masks: list[Image] | None
    voxels: Array | None


def _render_room(index: int) -> tuple[list[list[Image]], list[Instant]]:
    room, instants = Room(**FOOTAGE | ROOMS[index]), []
    for frame in room:
        truth = (None, None) if frame.index % SCORED_EVERY else (frame.masks, frame.voxels)
        instants.append(Instant(frame.time_s, frame.images, frame.positions, *truth))
    return [list(room.backgrounds(c)) for c in range(len(room.cameras))], instants


def _render_case(index: int) -> tuple[list[list[Image]], list[tuple[list[Image], float, Array]]]:
    backgrounds, frames = ExhibitRoom(CASES[index], duration_s=SWEEP_S, **SMALL).footage()
    return backgrounds, [(images, time_s, np.float32(at)) for images, time_s, at in frames]


def render(folder: Path) -> None:
    """Fill `folder` with whatever it lacks."""
    jobs: dict[str, Callable[[], object]] = {
        **{f"room{index}": partial(_render_room, index) for index in range(len(ROOMS))},
        **{f"case{index}": partial(_render_case, index) for index in range(len(CASES))},
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, job in jobs.items():
        if not (folder / name).exists():
            (folder / name).write_bytes(pickle.dumps(job()))


def rendered(folder: Path, name: str) -> Any:
    """Each camera's empty-room footage, and the frames, of `room<N>` or `case<N>`."""
    return pickle.loads((folder / name).read_bytes())
