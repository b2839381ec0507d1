"""A simulated robot cell: an arm, a mobile base, and people who come near them."""

import csv
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.rig import Rig
from fg_core.rig.robot_entry import BasePose, RobotEntry
from fg_core.robots import Robots
from fg_core.settings.base import setting
from fg_core.validation import validate
from fg_core.zone import Line, Zone
from fg_tools.pipeline import Pipeline
from fg_tools.simulator.bodies import Body
from fg_tools.simulator.distances import gap_m
from fg_tools.simulator.frame import Frame
from fg_tools.simulator.machines import Arm, Shuttle
from fg_tools.simulator.raycast import voxels_inside
from fg_tools.simulator.recording import write_room
from fg_tools.simulator.room import Room
from fg_tools.simulator.scenario import CALM, Scenario, during
from fg_tools.simulator.workers import Bystander, Visitor
from fg_tools.simulator.world import World

STATE_RATE_HZ = 50.0
_DEFAULTS = CALM | {"shadows": 0.45, "cameras": 4, "voxel_size": 0.04, "declare_table": True}
_STOPPING: dict[str, Any] = {
    "max_speed_m_s": 1.2,
    "reaction_time_s": 0.1,
    "stopping_time_s": 0.2,
    "intrusion_m": 0.1,
}


class CellScenario(Scenario):
    """The options of `Cell`, besides those of `Room`."""

    people: int = setting(1, "The first visits the arm, if any; the next stands by.", ge=0, le=2)
    arm: bool = setting(True, "A jointed arm on a pedestal.")
    mobile: bool = setting(False, "A mobile base that passes whoever stands by.")
    gap_m: float = setting(0.3, "How near the base passes.", ge=0, le=0.5)
    parked: Literal["start", "elsewhere"] | None = setting(
        "start", "Where the robots are in the empty-room footage, if they are in it."
    )
    state_error_s: float = setting(0.03, "States are this late; early for odd seeds.", ge=-5, le=5)


class Cell(Room):
    """A room whose rig has robots. `options` are the fields of `CellScenario`."""

    scenario: CellScenario

    def __init__(self, **options: Any) -> None:
        scenario = validate(CellScenario, _DEFAULTS | options)
        World.__init__(self, scenario)
        lane_y = 1.35 if scenario.arm else scenario.room_m[1] / 2
        self.arm = Arm(scenario, scenario.people + 1) if scenario.arm else None
        self.shuttle = Shuttle(scenario, scenario.people + 2, lane_y) if scenario.mobile else None
        self._workers: list[Visitor | Bystander] = []
        if self.arm:
            self.furniture["table"] = self.arm.pedestal
            self._workers += [Visitor(scenario, each, self.arm.base) for each in self.people[:1]]
        for person in self.people[len(self._workers) :][:1]:
            self._workers.append(Bystander(scenario, person, lane_y, scenario.gap_m))

    @property
    def machines(self) -> dict[str, Arm | Shuttle]:
        """The robots, by their names in the rig."""
        named = {"arm": self.arm, "shuttle": self.shuttle}
        return {name: machine for name, machine in named.items() if machine}

    def frame(self, index: int) -> "CellFrame":
        return CellFrame(self, index)

    def bodies(self, time_s: float) -> list[Body]:
        scenario = self.scenario
        if time_s < 0:
            parked_s = 0.0 if scenario.parked == "start" else -2.0
            return [each.posed(parked_s) for each in self.machines.values() if scenario.parked]
        workers = self._workers if during(scenario.present, time_s) else []
        boxes = [body for body in super().bodies(time_s) if body.kind == "box"] if self.box else []
        moving = [each.posed(time_s) for each in (*workers, *self.machines.values())]
        return moving + [replace(box, id=scenario.people + 3) for box in boxes]

    def states(self, time_s: float) -> dict[str, Array]:
        """What each robot reports under this stamp: the arm's joints; the base's x, y and yaw."""
        true_s = time_s - self.scenario.state_error_s * (-1) ** self.scenario.seed
        return {
            name: each.joints(true_s) if isinstance(each, Arm) else np.array(each.place(true_s))
            for name, each in self.machines.items()
        }

    def rig(self, overrides: Mapping[str, Any] | None = None) -> Rig:
        """With a zone around the arm. The robots' states are to come on topics."""
        robots, zones = [], []
        if self.arm:
            x, y, z = self.arm.base
            base = BasePose(position=(x, y, z))
            robots.append(RobotEntry(name="arm", urdf=Arm.urdf(), base=base, **_STOPPING))
            zones.append(Zone(name="cell", min=(x - 0.9, y - 0.6, z), max=(x + 0.9, y + 0.9, 1.8)))
        if self.shuttle:
            shape: dict[str, Any] = {"footprint": Shuttle.footprint, "height_m": Shuttle.height_m}
            robots.append(RobotEntry(name="shuttle", base="/shuttle/pose", **shape, **_STOPPING))
        return replace(super().rig(overrides), robots=tuple(robots), zones=tuple(zones))

    def pipeline(
        self,
        overrides: Mapping[str, Any] | None = None,
        zones: Sequence[Zone] = (),
        lines: Sequence[Line] = (),
    ) -> Pipeline:
        """A pipeline that has also been given the robots' states for the whole recording."""
        pipeline = super().pipeline(overrides, zones or self.rig().zones, lines)
        self.give_states(pipeline.robots)
        return pipeline

    def give_states(self, robots: Robots, until_s: float | None = None) -> None:
        """Give the rig's robots their states, to the end of the recording or `until_s`."""
        for time_s in self._state_times(until_s):
            for name, state in self.states(time_s).items():
                if name == "arm":
                    robots[name].add_joints(time_s, dict(zip(Arm.joint_names, state, strict=True)))
                else:
                    robots[name].add_base(time_s, floor_pose(state))

    def write(self, folder: str | Path, truth: bool = True) -> Path:
        """Also write the URDF, and the states as CSV files."""
        rig, folder = self.rig(), Path(folder)
        files = {
            "arm": {"urdf": "arm.urdf", "joints": "arm.csv"},
            "shuttle": {"base": "shuttle.csv"},
        }
        robots = tuple(robot.model_copy(update=files[robot.name]) for robot in rig.robots)
        path = write_room(self, replace(rig, robots=robots), folder, truth)
        if self.arm:
            (folder / "arm.urdf").write_text(Arm.urdf(), encoding="utf-8")
        for name in self.machines:
            with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
                table = csv.writer(file)
                table.writerow(["time", *(Arm.joint_names if name == "arm" else ("x", "y", "yaw"))])
                table.writerows([t, *self.states(t)[name].round(5)] for t in self._state_times())
        return path

    def _state_times(self, until_s: float | None = None) -> list[float]:
        count = math.ceil((until_s or self.scenario.duration_s) * STATE_RATE_HZ)
        return [index / STATE_RATE_HZ for index in range(-5, count + 5)]


def floor_pose(place: Array) -> list[float]:
    """x, y and yaw as a position and a quaternion."""
    x, y, yaw = place.tolist()
    return [x, y, 0.0, 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)]


class CellFrame(Frame):
    """Its true masks, voxels and positions leave out the robots, as fg3d's results should."""

    room: Cell

    def mask(self, camera: int) -> Image:
        return np.isin(self.labels(camera), list(self.positions)) * np.uint8(255)

    @property
    def positions(self) -> dict[int, Array]:
        return {body.id: np.array(body.position) for body in self._obstacles}

    @cached_property
    def voxels(self) -> Array:
        grid = self.room.grid
        flat = np.unique(voxels_inside(_solids(self._obstacles), grid.voxel_size, grid.shape))
        return np.stack(np.unravel_index(flat, grid.shape), axis=1).astype(np.int16)

    def separation_m(self, robot: str) -> float:
        """The true distance from a robot's surface to the nearest person's; infinite with none."""
        limbs = _solids([body for body in self.bodies if body.kind == "person"])
        return gap_m(limbs, self.room.machines[robot].posed(self.time_s).solids)

    @property
    def _obstacles(self) -> list[Body]:
        return [body for body in self.bodies if body.kind != "robot"]


def _solids(bodies: Sequence[Body]) -> Array:
    return np.concatenate([np.zeros((0, 12)), *(body.solids for body in bodies)])
