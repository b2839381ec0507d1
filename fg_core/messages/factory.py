"""Making messages without knowing which library defines them."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_core.share import SHARE
from fg_core.sync import SECOND

Message: TypeAlias = Any


class Factory:
    """`types` maps a name such as `std_msgs/msg/Header` to its class.

    `sequence` turns a flat array into what the library wants for a field of variable length.
    The default suits rosbags: `Factory(typestore.types.__getitem__)`.
    """

    def __init__(
        self, types: Callable[[str], Any], sequence: Callable[[Array], Any] = np.asarray
    ) -> None:
        self._types, self._sequence = types, sequence

    def __call__(self, type_name: str, /, **fields: Any) -> Message:
        return self._types(type_name)(**fields)

    def sequence(self, values: Any, dtype: Any) -> Any:
        """`values`, flattened, for a numeric field of variable length. None is empty."""
        flat = np.ascontiguousarray(() if values is None else values, dtype).reshape(-1)
        return self._sequence(flat)

    def time(self, stamp_ns: int) -> Message:
        sec, nanosec = divmod(stamp_ns, SECOND)
        return self("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)

    def header(self, stamp_ns: int, frame_id: str) -> Message:
        return self("std_msgs/msg/Header", stamp=self.time(stamp_ns), frame_id=frame_id)

    def point(self, xyz: Iterable[float]) -> Message:
        x, y, z = map(float, xyz)
        return self("geometry_msgs/msg/Point", x=x, y=y, z=z)

    def vector(self, xyz: Iterable[float]) -> Message:
        x, y, z = map(float, xyz)
        return self("geometry_msgs/msg/Vector3", x=x, y=y, z=z)

    def pose(self, xyz: Iterable[float]) -> Message:
        """A position with no rotation."""
        upright = self("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0)
        return self("geometry_msgs/msg/Pose", position=self.point(xyz), orientation=upright)


def stamp_ns(message: Message) -> int:
    """The stamp in a message's header."""
    stamp = message.header.stamp
    return int(stamp.sec * SECOND + stamp.nanosec)


def time_s(message: Message) -> float:
    """The stamp in a message's header, in seconds."""
    return stamp_ns(message) / SECOND


def rows(field: Any, dtype: Any, columns: int) -> Array:
    """A copy of a flat field as (N, columns). Raises `InputError` if its length does not fit."""
    if len(field) % columns:
        raise InputError(f"a message has {len(field)} values where rows of {columns} belong")
    return np.array(field, dtype).reshape(-1, columns)


def xyz(vector: Message) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def definitions() -> dict[str, str]:
    """The text of our own messages, by names such as `fg3d/msg/Volume`."""
    paths = sorted((SHARE / "msg").glob("*.msg"))
    return {f"fg3d/msg/{path.stem}": path.read_text(encoding="utf-8") for path in paths}
