"""Robot cells: the arm alone, someone reaching in, a passing base, and what a UR5 costs."""

import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.common import Stopwatch, have_ros, print_table, start
from fg_core.arrays import Array
from fg_core.messages import stamp_ns
from fg_core.rig.robot_entry import BasePose, RobotEntry
from fg_core.robots import Robots
from fg_planar import CameraStage
from fg_tools import Pipeline
from fg_tools.simulator import Body, Cell
from fg_tools.simulator.cell_scores import CellScores, score_cell
from fg_tools.simulator.machines import Arm

FIRST_SEED = 200
"""The constants were chosen on seeds below 110."""
FOOTAGE: dict[str, Any] = {"size": (640, 480), "fps": 10, "vary_layout": True, "background_s": 2}
UR5 = "cmeel.prefix/share/example-robot-data/robots/ur_description/urdf/ur5_robot.urdf"


def scores(seeds: Iterable[int], **options: Any) -> list[CellScores]:
    return [score_cell(Cell(seed=seed, **FOOTAGE | options)) for seed in seeds]


def joined(runs: list[CellScores]) -> CellScores:
    return CellScores(*map(np.concatenate, zip(*runs, strict=True)))


def alone(seeds: range) -> Iterator[tuple[Any, ...]]:
    cases: dict[str, dict[str, Any]] = {
        "parked in training": {},
        "not in training, pedestal undeclared": {"parked": None, "declare_table": False},
        "parked in another pose": {"parked": "elsewhere"},
    }
    for name, options in cases.items():
        runs = scores(seeds, people=0, duration_s=8, **options)
        total, worst = joined(runs), min(run.clear.mean() for run in runs)
        shares = (100 * share for share in (total.clear.mean(), worst, total.ok.mean()))
        yield name, len(total.ok), int((total.tracks > 0).sum()), *shares


def reaching(seeds: range) -> Iterator[tuple[Any, ...]]:
    for name, options in {"default": {}, "top in the wall's colour": {"camouflage": True}}.items():
        runs = scores(seeds if not options else seeds[::2], duration_s=7, **options)
        total = joined(runs)
        errors = 100 * np.abs(total.error_m)
        worst = 100 * max(np.median(np.abs(run.error_m)) for run in runs)
        near = np.median(errors[total.true_m < 0.5])
        yield name, len(errors), 100 * total.error_m.max(), np.median(errors), worst, near


def passing(seeds: range) -> Iterator[tuple[Any, ...]]:
    total = joined(scores(seeds, arm=False, mobile=True, duration_s=5))
    missing, nearest = int((~total.people_in_floor).sum()), total.true_m.min()
    yield len(total.ok), nearest, int(total.base_in_floor.sum()), missing, 100 * total.error_m.max()


class Ur5Cell(Cell):
    """The cell with a UR5 in place of its arm, drawn as the spheres of its model."""

    def __init__(self, urdf: Path, people: int, shown: bool) -> None:
        super().__init__(seed=FIRST_SEED, people=people, duration_s=6, parked=None)
        assert self.arm
        self.entry = RobotEntry(name="arm", urdf=str(urdf), base=BasePose(position=self.arm.base))
        self._ur5 = Robots([self.entry]) if shown else None

    def ur5_joints(self, time_s: float) -> dict[str, float]:
        assert self.arm
        pan, shoulder, elbow, wrist = self.arm.joints(time_s)
        names = ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
        angles = (pan, shoulder - np.pi / 2, elbow, wrist, 1.0, 0.0)
        return {f"{name}_joint": angle for name, angle in zip(names, angles, strict=True)}

    def bodies(self, time_s: float) -> list[Body]:
        people = [body for body in super().bodies(time_s) if body.kind == "person"]
        if self._ur5 is None or time_s < 0:
            return people
        self._ur5["arm"].add_joints(time_s, self.ur5_joints(time_s))
        spheres: Array = self._ur5.poses(time_s)[0].spheres
        solids = np.zeros((len(spheres), 12))
        solids[:, :3], solids[:, 3:6] = spheres[:, :3], spheres[:, :3] + 1e-4
        solids[:, 6], solids[:, 7:10] = np.maximum(spheres[:, 3] - 0.01, 0.005), (200, 150, 70)
        return [*people, Body(9, "robot", self.entry.base.position, 1.5, 0.0, solids)]


def cost(urdf: Path, people: int) -> Iterator[tuple[Any, ...]]:
    """The cases take turns on each second of footage, so that they share the machine's state."""
    shown, absent = Ur5Cell(urdf, people, True), Ur5Cell(urdf, people, False)
    cases = {
        "no robot": (absent, ()),
        "undeclared": (shown, ()),
        "declared": (shown, (shown.entry,)),
    }
    pipelines, watches = {}, {name: Stopwatch() for name in cases}
    for name, (cell, robots) in cases.items():
        pipelines[name] = Pipeline(replace(cell.rig(), robots=robots))
        for camera, stage in enumerate(pipelines[name].stages):
            assert isinstance(stage, CameraStage)
            stage.train(cell.backgrounds(camera))
    arm = pipelines["declared"].robots["arm"]
    for time_s in np.arange(-0.1, 6.1, 0.008):
        arm.add_joints(time_s, shown.ur5_joints(time_s - 0.03))
    for first in range(0, len(shown), 25):
        numbers = range(first, first + 25)
        images = {cell: [cell.frame(n).images for n in numbers] for cell in (shown, absent)}
        for name, (cell, _) in cases.items():
            for number, each in zip(numbers, images[cell], strict=True):
                with watches[name].lap():
                    pipelines[name].step(each, number / cell.scenario.fps)
    assert arm.model
    none, undeclared, declared = (watch.mean_ms(25) for watch in watches.values())
    yield people, arm.model.sphere_count, none, undeclared, declared


def latency() -> Iterator[tuple[Any, ...]]:
    """Sets go through the nodes one at a time."""
    from ros.site import CLOUD, Site
    from ros.support import START_NS, STEP_NS, Feeder

    from fg_ros.interfaces import make

    cell, kind = Cell(seed=FIRST_SEED, size=FOOTAGE["size"]), "sensor_msgs/msg/JointState"
    with Site() as site, TemporaryDirectory() as folder:
        outputs = {"separation": "fg3d/msg/Separations", "occupied": CLOUD}
        heard = {
            name: site.listen(f"/fg3d/{name}", output, lambda m: (stamp_ns(m), time.monotonic()))
            for name, output in outputs.items()
        }
        joints = site.publisher("/joint_states", kind)
        feeder, sent = Feeder(site, Path(folder), cell).start(), {}
        for index in range(100):
            stamp, angles = START_NS + index * STEP_NS, cell.states(index / 25)["arm"].tolist()
            state = {"name": list(Arm.joint_names), "position": angles}
            joints.publish(make(kind, header=make.header(stamp, ""), **state))
            images = cell.frame(index).images
            sent[stamp] = time.monotonic()
            for name, image in zip(feeder.names, images, strict=True):
                site.send(name, image, stamp)
            site.wait(lambda s=stamp: all(s in dict(each) for each in heard.values()))
    arrivals = [np.array([dict(each)[s] - sent[s] for s in sent][10:]) for each in heard.values()]
    first, cloud = (1e3 * each for each in arrivals)
    yield np.median(first), np.median(cloud), 100 * np.mean(first <= cloud)


def main() -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + (2 if start(__doc__) else 8))
    header = ("robot", "frames", "with a track", "clear %", "worst cell %", "ok %")
    print_table("The arm alone", header, alone(seeds[: len(seeds) // 2]))
    header = (
        "clothes",
        "frames",
        "most too long cm",
        "median error cm",
        "worst cell",
        "under 0.5 m",
    )
    print_table("Someone walks up and reaches in", header, reaching(seeds))
    header = ("frames", "nearest m", "base in floor", "person not in floor", "most too long cm")
    print_table("A base passes a person", header, passing(seeds))
    if urdf := next((Path(p, UR5) for p in sys.path if Path(p, UR5).is_file()), None):
        header = ("people", "spheres", "no robot", "UR5 undeclared", "UR5 declared")
        print_table("CPU ms a step, 768×576", header, [*cost(urdf, 0), *cost(urdf, 1)])
    else:
        print("Leaving out the UR5: pip install --no-deps example-robot-data\n")
    if have_ros():
        header = ("separation ms", "occupied ms", "separation first %")
        print_table("From sending a set to its result, median", header, latency())


if __name__ == "__main__":
    main()
