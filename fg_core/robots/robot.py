"""The robots of a rig: states go in, and poses at the stamps of images come out."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.documents import read_text
from fg_core.errors import InputError
from fg_core.jit import kernel
from fg_core.rig.robot_entry import TF, BasePose, RobotEntry, is_topic
from fg_core.robots.history import History, PoseHistory, StaleError
from fg_core.robots.model import Joint, RobotModel, rigid_transform
from fg_core.robots.pose import RobotPose
from fg_core.robots.tables import read_states
from fg_core.robots.transforms import TransformTree, pose_vector, stamp_seconds
from fg_core.validation import suggestion, within

DESCRIPTION = "std_msgs/msg/String"
JOINT_STATE = "sensor_msgs/msg/JointState"
POSE = "geometry_msgs/msg/PoseStamped"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
TF_TOPIC, TF_STATIC_TOPIC = "/tf", "/tf_static"


class Robot:
    """One robot's model and the history of its state. Files are read at once."""

    def __init__(self, entry: RobotEntry, world_frame: str, transforms: TransformTree) -> None:
        self.entry, self.name, self._files = entry, entry.name, entry.files
        self.model: RobotModel | None = None
        """None until the description has come, if it comes from a topic."""
        self._world_frame, self._transforms = world_frame, transforms
        self._description: str | None = None
        self._joints: dict[tuple[str, ...], History] = {}
        """By the names that come together: an arm and its gripper often publish apart."""
        self._base, self._base_frame = PoseHistory(str(entry.base)), world_frame
        with within(self.name):
            self._read_files()

    def describe(self, urdf: str, folder: Path | None = None) -> None:
        """Take the text of a URDF, whose meshes are looked for from `folder`."""
        from fg_core.robots.description import model_from_urdf

        if urdf != self._description:
            self.model = self._description = None
            model = model_from_urdf(urdf, folder or Path.cwd(), self.entry)
            if "joints" in self._files:
                self._joints = {tuple(model.joint_names): _read_joints(self.entry.joints, model)}
            self.model, self._description = model, urdf

    def add_joints(self, time_s: float, positions: Mapping[str, float]) -> None:
        """Record some or all joint positions, in radians or metres. Other names are ignored."""
        if self.model and (names := tuple(n for n in self.model.joint_names if n in positions)):
            if names not in self._joints:
                self._joints[names] = History(self.entry.joints, _turning(self.model, names))
            self._joints[names].add(time_s, np.array([positions[name] for name in names], float))

    def add_base(self, time_s: float, pose: Sequence[float] | Array, frame: str = "") -> None:
        """Record the root link's x, y, z and quaternion x, y, z, w in the world frame."""
        self._base_frame = frame.lstrip("/") or self._world_frame
        self._base.add(time_s, np.array(pose, float).reshape(7))

    def pose(self, time_s: float, recording_s: float | None = None) -> RobotPose:
        """Where the robot is at an image's stamp, or why that is not known.

        If the image is from a recording and has a new stamp, files are read at `recording_s`.
        """
        entry, model = self.entry, self.model
        if model is None:
            return RobotPose(self.name, "stale", f"no usable URDF has come from {entry.urdf}")

        def when(key: str) -> tuple[float, float, float]:
            at_s = recording_s if recording_s is not None and key in self._files else time_s
            return at_s - entry.time_offset_s, entry.timing_error_s, entry.max_state_age_s

        try:
            positions = self._joint_positions(model, when("joints"))
            centres = model.place(positions, self._root_poses(model, when("base")))
        except StaleError as error:
            return RobotPose(self.name, "stale", str(error))
        spheres, sweeps, probes, farthest_m = _with_sweeps(centres, model.radii, model.sphere_count)
        return RobotPose(
            self.name, "ok", "", spheres, sweeps, farthest_m / entry.timing_error_s, probes
        )

    def _read_files(self) -> None:
        entry = self.entry
        if entry.urdf is None:
            from fg_core.robots.description import model_from_footprint

            self.model = model_from_footprint(entry)
        elif entry.urdf.startswith("<"):
            self.describe(entry.urdf)
        elif not is_topic(entry.urdf):
            text = read_text(Path(entry.urdf))
            with within(Path(entry.urdf).name):
                self.describe(text, Path(entry.urdf).parent)
        if table := entry.files.get("base"):
            times_s, rows = read_states(Path(table), ("x", "y", "yaw"))
            poses = np.zeros((len(rows), 7))
            poses[:, :2] = rows[:, :2]
            poses[:, 5], poses[:, 6] = np.sin(rows[:, 2] / 2), np.cos(rows[:, 2] / 2)
            self._base = PoseHistory(Path(table).name)
            self._base.fill(times_s, poses)

    def _root_poses(self, model: RobotModel, when: tuple[float, float, float]) -> Array:
        base = self.entry.base
        if isinstance(base, BasePose):
            return _bolted(base)
        if base == TF:
            frame = self.entry.frame_prefix + model.root
            return self._transforms.around(self._world_frame, frame, *when)
        if self._base_frame != self._world_frame:
            raise StaleError(f"{base} is in the frame {self._base_frame}, not {self._world_frame}")
        return np.array([rigid_transform(row) for row in self._base.around(*when)])

    def _joint_positions(self, model: RobotModel, when: tuple[float, float, float]) -> Array:
        """(3, J), as `History.around` gives them."""
        found: dict[str, Array] = {}
        stale = {}
        if self.entry.joints == TF:
            driving = (joint for joint in model.joints if joint.name in model.joint_names)
            found = {joint.name: self._position_in_tf(joint, when) for joint in driving}
        for names, history in self._joints.items():
            try:
                found.update(zip(names, history.around(*when).T, strict=True))
            except StaleError as error:
                stale.update(dict.fromkeys(names, error))
        if missing := [name for name in model.joint_names if name not in found]:
            absent = StaleError(f"{self.entry.joints} has not given {', '.join(missing)}")
            raise stale.get(missing[0], absent)
        return np.array([found[name] for name in model.joint_names]).reshape(-1, 3).T

    def _position_in_tf(self, joint: Joint, when: tuple[float, float, float]) -> Array:
        """(3,) a joint's positions, from the transform between the links that it joins."""
        parent, child = (self.entry.frame_prefix + link for link in (joint.parent, joint.child))
        motion = np.linalg.solve(
            joint.parent_from_joint[None], self._transforms.around(parent, child, *when)
        )
        if joint.slides:
            return motion[:, :3, 3] @ joint.axis
        sines = (motion[:, (2, 0, 1), (1, 2, 0)] - motion[:, (1, 2, 0), (2, 0, 1)]) @ joint.axis
        return np.arctan2(sines, np.trace(motion, axis1=1, axis2=2) - 2)


@cache
def _bolted(base: BasePose) -> Array:
    return np.array([rigid_transform(np.array([*base.position, *base.orientation]))] * 3)


@kernel
def _with_sweeps(centres: Array, radii: Array, count: int) -> tuple[Array, Array, Array, float]:
    """A `RobotPose`'s spheres, sweeps and probes from (3, N, 3) centres now, earlier and later, of
    which `count` are spheres'; and the longest way of any from now to later."""
    rows, sweeps, farthest = np.empty((len(radii), 4)), np.empty((len(radii), 2, 3)), 0.0
    for n in range(len(radii)):
        earlier = later = 0.0
        for axis in range(3):
            rows[n, axis] = now = centres[0, n, axis]
            sweeps[n, 0, axis], sweeps[n, 1, axis] = centres[1, n, axis], centres[2, n, axis]
            earlier += (centres[1, n, axis] - now) ** 2
            later += (centres[2, n, axis] - now) ** 2
        rows[n, 3] = radii[n] - (n >= count) * math.sqrt(max(earlier, later))
        farthest = max(farthest, later)
    return rows[:count], sweeps[:count], rows[count:], math.sqrt(farthest)


def _read_joints(table: str, model: RobotModel) -> History:
    times_s, positions = read_states(Path(table), model.joint_names)
    limits = {joint.name: joint.limit for joint in model.joints}
    for name, most in zip(model.joint_names, np.abs(positions).max(axis=0), strict=True):
        if most > 2 * limits[name] + 1:
            raise InputError(f"{table}: {name} reaches {most:g}: give radians and metres")
    history = History(Path(table).name, _turning(model, model.joint_names))
    history.fill(times_s, positions)
    return history


def _turning(model: RobotModel, names: Sequence[str]) -> Array:
    sliding = {joint.name for joint in model.joints if joint.slides}
    return np.array([name not in sliding for name in names])


class Robots:
    """All robots of a rig, by name and in its order."""

    def __init__(self, entries: Sequence[RobotEntry], world_frame: str = "world") -> None:
        self._transforms = TransformTree()
        self._robots = {e.name: Robot(e, world_frame, self._transforms) for e in entries}

    def __iter__(self) -> Iterator[Robot]:
        return iter(self._robots.values())

    def __len__(self) -> int:
        return len(self._robots)

    def __getitem__(self, name: str) -> Robot:
        if name not in self._robots:
            raise InputError(f"no robot is named {name}. {suggestion(name, self._robots)}")
        return self._robots[name]

    @property
    def topics(self) -> dict[str, str]:
        """The topics that `receive` needs, with their message types."""
        topics: dict[str, str] = {}
        for robot in self:
            entry = robot.entry
            jointed = robot.model is None or robot.model.joint_names
            sources = {DESCRIPTION: entry.urdf, JOINT_STATE: jointed and entry.joints}
            for kind, source in (sources | {POSE: entry.base}).items():
                if source == TF:
                    topics |= dict.fromkeys([TF_TOPIC, TF_STATIC_TOPIC], TRANSFORMS)
                elif isinstance(source, str) and is_topic(source):
                    topics[source] = kind
        return topics

    def receive(self, topic: str, message: Any) -> None:
        """Take in a message of one of the `topics`, from rclpy or from a bag."""
        if topic in (TF_TOPIC, TF_STATIC_TOPIC):
            for transform in message.transforms:
                self._transforms.add(transform, static=topic == TF_STATIC_TOPIC)
        for robot in self:
            if topic == robot.entry.urdf:
                with within(f"{robot.name}: {topic}"):
                    robot.describe(message.data)
            elif topic == robot.entry.joints:
                # A message with efforts only has no positions.
                positions = dict(zip(message.name, message.position, strict=False))
                robot.add_joints(stamp_seconds(message), positions)
            elif topic == robot.entry.base:
                pose = pose_vector(message.pose.position, message.pose.orientation)
                robot.add_base(stamp_seconds(message), pose, message.header.frame_id)

    def poses(self, time_s: float, recording_s: float | None = None) -> list[RobotPose]:
        """Each robot's `Robot.pose`."""
        return [robot.pose(time_s, recording_s) for robot in self]


def warm_up_robots() -> None:
    """Import the libraries, and compile or load the kernels, that a robot's model needs."""
    outline, base = ((0, 0), (0.1, 0), (0, 0.1)), BasePose(position=(0, 0, 0))
    Robots([RobotEntry(name="toy", footprint=outline, height_m=0.1, base=base)]).poses(0.0)
