"""Poses from TF messages, by one rule for live topics and for bags."""

from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.robots.history import PoseHistory, StaleError
from fg_core.robots.model import rigid_transform


def stamp_seconds(message: Any) -> float:
    """The stamp of a message's header."""
    return message.header.stamp.sec + message.header.stamp.nanosec * 1e-9


def pose_vector(position: Any, rotation: Any) -> Array:
    """(7,) from a message's position and quaternion; NaN if that is no rotation, as when unset."""
    x, y, z, w = rotation.x, rotation.y, rotation.z, rotation.w
    if not 0.5 < x * x + y * y + z * z + w * w < 2:
        return np.full(7, np.nan)
    return np.array([position.x, position.y, position.z, x, y, z, w])


class TransformTree:
    """Each frame's parent, and its poses in that parent."""

    def __init__(self) -> None:
        self._edges: dict[str, tuple[str, PoseHistory | Array]] = {}

    def add(self, transform: Any, static: bool) -> None:
        """Take in a geometry_msgs/TransformStamped."""
        parent, child = transform.header.frame_id.lstrip("/"), transform.child_frame_id.lstrip("/")
        pose = pose_vector(transform.transform.translation, transform.transform.rotation)
        if static:
            if np.isfinite(pose).all():
                self._edges[child] = parent, rigid_transform(pose)
            return
        former, history = self._edges.get(child, (None, None))
        if former != parent or not isinstance(history, PoseHistory):
            history = PoseHistory(f"TF ({parent} to {child})")
            self._edges[child] = parent, history
        history.add(stamp_seconds(transform), pose)

    def around(self, target: str, frame: str, *when: float) -> Array:
        """(3, 4, 4) the pose of `frame` in `target`. `when` is as for `History.around`."""
        upwards, downwards = self._ancestors(frame), self._ancestors(target)
        common = next((each for each in upwards if each in downwards), None)
        if common is None:
            raise StaleError(f"TF does not join {frame} to {target}")
        pose = self._chain(upwards[: upwards.index(common)], when)
        if common == target:
            return pose
        return np.linalg.inv(self._chain(downwards[: downwards.index(common)], when)) @ pose

    def _ancestors(self, frame: str) -> list[str]:
        frames = [frame]
        while frames[-1] in self._edges and self._edges[frames[-1]][0] not in frames:
            frames.append(self._edges[frames[-1]][0])
        return frames

    def _chain(self, frames: list[str], when: tuple[float, ...]) -> Array:
        pose = np.broadcast_to(np.eye(4), (3, 4, 4))
        for frame in frames:
            edge = self._edges[frame][1]
            if isinstance(edge, PoseHistory):
                edge = np.array([rigid_transform(row) for row in edge.around(*when)])
            pose = edge @ pose
        return pose
