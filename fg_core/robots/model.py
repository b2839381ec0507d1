"""A robot's links as spheres, and its forward kinematics."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_core.jit import kernel, plain
from fg_core.validation import suggestion


@dataclass(frozen=True, eq=False)
class Joint:
    """What joins a link to its parent. Its position is `multiplier` × `driver`'s + `offset`."""

    parent: str
    child: str
    parent_from_joint: Array = field(default_factory=lambda: np.eye(4))
    axis: Array = field(default_factory=lambda: np.zeros(3))
    """(3,) of unit length; zero for a fixed joint."""
    slides: bool = False
    name: str = ""
    driver: str | None = None
    """Its own name, or that of the joint which it mimics; None if it does not move."""
    multiplier: float = 1.0
    offset: float = 0.0
    limit: float = math.inf
    """The largest position that the URDF allows, either way."""


class RobotModel:
    """`joints` come after their parents'. `spheres` and `probes` are (N, 4) by link, in its frame.

    Joints that move no sphere are left out, so that their state is not needed.
    """

    def __init__(
        self,
        root: str,
        joints: Sequence[Joint],
        spheres: Mapping[str, Array],
        probes: Mapping[str, Array],
    ) -> None:
        self.root = root
        links = [root, *(joint.child for joint in joints)]
        for link in spheres:
            if link not in links:
                raise InputError(f"there is no link named {link}. {suggestion(link, links)}")
        needed = set(spheres)
        for joint in reversed(joints):
            needed |= {joint.parent} if joint.child in needed else set()
        self.joints = list(joints)
        joints = [joint for joint in joints if joint.child in needed]
        links = [root, *(joint.child for joint in joints)]
        self.joint_names = list(dict.fromkeys(joint.driver for joint in joints if joint.driver))
        """The joints whose positions `place` takes, in that order."""

        self._parents = np.array([links.index(joint.parent) for joint in joints], np.int64)
        self._origins = plain(np.reshape([j.parent_from_joint for j in joints], (-1, 4, 4)), float)
        self._axes = plain(np.reshape([joint.axis for joint in joints], (-1, 3)), float)
        self._slides = np.array([joint.slides for joint in joints], bool)
        self._offsets = np.array([joint.offset for joint in joints], float)
        self._coupling = np.zeros((len(self.joint_names), len(joints)))
        for column, joint in enumerate(joints):
            if joint.driver:
                self._coupling[self.joint_names.index(joint.driver), column] = joint.multiplier

        groups = [*spheres.items(), *probes.items()]
        rows = np.concatenate([each for _, each in groups])
        self._links = np.array([links.index(k) for k, each in groups for _ in each], np.int64)
        self._points = plain(rows[:, :3])
        self.radii = rows[:, 3].copy()
        """Of the spheres, and then of the probes."""
        self.sphere_count = sum(map(len, spheres.values()))

    def place(self, positions: Array, world_from_root: Array) -> Array:
        """(T, N, 3) the centres of the spheres and then the probes, in the world, for (T, J) joint
        positions and (T, 4, 4) poses of the root link."""
        positions = plain(positions @ self._coupling + self._offsets)
        chain = self._parents, self._origins, self._axes, self._slides
        return _place(*chain, positions, plain(world_from_root), self._links, self._points)


def rigid_transform(pose: Array) -> Array:
    """(4, 4) from x, y, z and a quaternion x, y, z, w of any length."""
    x, y, z, w = (pose[3:] * math.sqrt(2 / (pose[3:] @ pose[3:]))).tolist()
    return np.array(
        [
            [1 - y * y - z * z, x * y - z * w, x * z + y * w, pose[0]],
            [x * y + z * w, 1 - x * x - z * z, y * z - x * w, pose[1]],
            [x * z - y * w, y * z + x * w, 1 - x * x - y * y, pose[2]],
            [0, 0, 0, 1],
        ]
    )


@kernel
def _multiply(a: Array, b: Array, out: Array) -> None:
    for row in range(4):
        for column in range(4):
            out[row, column] = 0.0
            for k in range(4):
                out[row, column] += a[row, k] * b[k, column]


@kernel
def _joint_motion(axis: Array, slides: bool, position: float, out: Array) -> None:
    """The (4, 4) shift along an axis, or the turn about it by Rodrigues' formula."""
    cos, sin = (1.0, 0.0) if slides else (math.cos(position), math.sin(position))
    for row in range(3):
        for column in range(3):
            out[row, column] = (1 - cos) * axis[row] * axis[column] + cos * (row == column)
        out[row, (row + 1) % 3] -= sin * axis[(row + 2) % 3]
        out[row, (row + 2) % 3] += sin * axis[(row + 1) % 3]
        out[row, 3], out[3, row] = slides * position * axis[row], 0.0
    out[3, 3] = 1.0


@kernel
def _place(
    parents: Array,
    origins: Array,
    axes: Array,
    slides: Array,
    positions: Array,
    roots: Array,
    links: Array,
    points: Array,
) -> Array:
    placed = np.empty((len(roots), len(points), 3))
    frames, motion, local = np.empty((len(parents) + 1, 4, 4)), np.empty((4, 4)), np.empty((4, 4))
    for t in range(len(roots)):
        for k in range(16):
            frames[0, k // 4, k % 4] = roots[t, k // 4, k % 4]
        for joint in range(len(parents)):
            _joint_motion(axes[joint], slides[joint], positions[t, joint], motion)
            _multiply(origins[joint], motion, local)
            _multiply(frames[parents[joint]], local, frames[joint + 1])
        for n in range(len(points)):
            for row in range(3):
                placed[t, n, row] = frames[links[n], row, 3]
                for k in range(3):
                    placed[t, n, row] += frames[links[n], row, k] * points[n, k]
    return placed
