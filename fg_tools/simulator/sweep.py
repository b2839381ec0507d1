"""A seeded sweep over what can make a zone falsely clear: troubles, restarts and still objects."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import Evidence
from fg_core.regions import Box
from fg_core.rig import Rig
from fg_planar import CameraStage
from fg_tools.pipeline import Pipeline
from fg_tools.scoring.zones import ZoneScore, tiling
from fg_tools.simulator.bodies import Body, parcel
from fg_tools.simulator.room import Room
from fg_tools.simulator.troubles import Trouble, TroubledCameras, TroubleKind
from fg_volumetric import Fusion

Restart = Literal["no background", "camera", "fusion"]
Exhibit = Literal["sleeper", "panel", "box on the table", "box at the side", "smallest object"]

RECOVERY_S = 3.0
"""Zones should be clear again this long after a trouble has ended."""
_STRENGTHS = {"dim": (0.03, 0.3), "dusk": (0.02, 0.15), "haze": (0.03, 0.3), "cover": (0.3, 0.9)}
_SLEEPER_HEAD_START_S = 30.0


@dataclass(frozen=True)
class Case:
    """What goes wrong in one run."""

    seed: int
    cameras: int
    troubles: tuple[Trouble, ...] = ()
    restart: Restart | None = None
    restart_s: float = 0.0
    exhibit: Exhibit | None = None
    """A still object, in simulated rooms."""


def draw_case(seed: int, duration_s: float, most_cameras: int = 5) -> Case:
    """One or two troubles of random strength and timing, and perhaps a restart and an object."""
    random = np.random.default_rng(seed)
    cameras = int(random.integers(2, most_cameras + 1))
    troubles = []
    for kind in random.choice(get_args(TroubleKind), random.integers(1, 3), replace=False):
        start_s = random.choice([0, random.uniform(0.05, 0.25) * duration_s])
        end_s = random.uniform(0.45, 0.6) * duration_s
        strength = np.exp(random.uniform(*np.log(_STRENGTHS.get(kind, (1, 1)))))
        some = random.choice(cameras, random.integers(1, cameras // 2 + 1), replace=False)
        on = None if kind in ("dim", "dusk", "haze") else tuple(sorted(some.tolist()))
        troubles.append(Trouble(kind.item(), float(start_s), end_s, float(strength), on))
    restart = [*get_args(Restart), *[None] * 7][random.integers(10)]
    exhibit = [*get_args(Exhibit), *[None] * 3][random.integers(8)]
    restart_s = random.uniform(0.1, 0.7) * duration_s
    return Case(seed, cameras, tuple(troubles), restart, restart_s, exhibit)


def score_case(
    case: Case,
    rig: Rig,
    backgrounds: Sequence[Sequence[Image]],
    frames: Iterable[tuple[Sequence[Image], float, Array | None]],
    least_points: int = 1,
    noise: float = 2.0,
) -> ZoneScore:
    """Run footage under a case's troubles, with zones that tile the floor unless the rig has some.

    `frames` are images, time and (N, 3) points of the true bodies, or None for no truth. A zone
    that holds `least_points` of them is occupied. `noise` is the cameras', in grey levels.
    """
    rig = replace(rig, zones=rig.zones or tuple(tiling(rig.grid)))
    pipeline, score = Pipeline(rig), ZoneScore(rig.zones)
    stages = [stage for stage in pipeline.stages if isinstance(stage, CameraStage)]
    for stage, empty in zip(stages, backgrounds, strict=True):
        if case.restart != "no background":
            stage.train(empty)
    cameras = TroubledCameras(case.troubles, [each[-1] for each in backgrounds], case.seed, noise)
    in_view, restart = _clear_when_empty(rig), case.restart
    for images, time_s, points in frames:
        if restart and time_s >= case.restart_s:
            if restart == "fusion":
                pipeline.fusion = Fusion(rig)
            elif restart == "camera":
                stages[0].reset()
            restart = None
        result = pipeline.step(cameras.apply(images, time_s), time_s)
        settled = all(stage.vouched for stage in stages) or case.restart in (None, "fusion")
        settled &= not any(t.start_s <= time_s < t.end_s + RECOVERY_S for t in case.troubles)
        if points is not None:
            score.add(result.zones, time_s, points, least_points, in_view & settled)
    return score


def score_simulated(case: Case, **options: Any) -> ZoneScore:
    """Run a case in a simulated room. `options` are the room's, besides the seed and cameras."""
    room = ExhibitRoom(case, **options)
    rig = room.rig()
    return score_case(case, rig, *room.footage(), smallest_points(rig), room.scenario.noise)


def smallest_points(rig: Rig) -> int:
    """The voxels in half of the smallest object, as when it lies across the edge of a zone."""
    return round((rig.settings.fusion.smallest_object_m / rig.grid.voxel_size) ** 3 / 2)


class ExhibitRoom(Room):
    """A room with a case's still object in it."""

    def __init__(self, case: Case, **options: Any) -> None:
        self._head_start = 0
        if case.exhibit == "sleeper":
            lying = [{"does": "lie", "on": "table", "at_s": 0}]
            options |= {"actions": lying, "slide": None, "light_switch": None, "together": None}
        super().__init__(**{"seed": case.seed, "cameras": case.cameras} | options)
        self._exhibit = case.exhibit
        if case.exhibit == "sleeper":
            self._head_start = round(_SLEEPER_HEAD_START_S * self.scenario.fps)
        self._spot = np.random.default_rng(case.seed).uniform(0.2, 0.8, 3)

    def footage(self) -> tuple[list[list[Image]], Iterator[tuple[list[Image], float, Array]]]:
        """The `backgrounds` and `frames` for `score_case`."""
        return [list(self.backgrounds(c)) for c in range(len(self.cameras))], self._frames()

    def _frames(self) -> Iterator[tuple[list[Image], float, Array]]:
        for index in range(len(self)):
            frame = self.frame(index + self._head_start)
            yield frame.images, index / self.scenario.fps, self.grid.centres(frame.voxels)

    def bodies(self, time_s: float) -> list[Body]:
        bodies = super().bodies(time_s)
        if time_s < 0 or self._exhibit in (None, "sleeper"):
            return bodies
        x, y, z = self._spot * self.grid.end
        if self._exhibit == "box on the table":
            (x, y, _), z = np.add(self.table[0].min, self.table[0].max) / 2, self.table[0].max[2]
            centre, size = (x, y, z + 0.1), (0.3, 0.4, 0.2)
        elif self._exhibit == "box at the side":
            centre, size = (max(1 - time_s / 2, 0.1), y, 1.1), (0.16, 0.4, 0.4)
        elif self._exhibit == "panel":
            centre, size = (x, y, 1.3), (0.8, 0.05, 0.7)
        else:
            centre, size = (x, y, z), (0.2, 0.2, 0.2)
        half = np.divide(size, 2)
        box = Box(min=tuple(centre - half), max=tuple(centre + half))
        return [*bodies, parcel(self.scenario.people + self.scenario.robots + 2, box)]


def _clear_when_empty(rig: Rig) -> Array:
    """Bool for each zone: the cameras cover it, so that it can be clear at all."""
    pipeline = Pipeline(rig)
    lenses = [camera.calibrated().intrinsics for camera in rig.cameras]
    empty = [Evidence(np.zeros((lens.height, lens.width), np.uint8)) for lens in lenses]
    states, _ = pipeline.zones.update(pipeline.fusion.step(empty, 0.0).volume, [])
    return np.array([state.status == "clear" for state in states])
