"""The topics that show a fused volume."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from rclpy.node import Node

from fg_core import messages
from fg_core.arrays import Array
from fg_core.grid import Grid
from fg_core.messages import Message
from fg_core.messages.cdr import make_plain
from fg_core.rig import Rig
from fg_core.volume import Volume
from fg_ros.interfaces import OUTPUT_DEPTH, Output
from fg_ros.matched import MatchedSubscription
from fg_volumetric import floor_grid

_CLOUD = "sensor_msgs/msg/PointCloud2"
_MAX_UNKNOWN_POINTS = 50_000


def unknown_volume(grid: Grid) -> Volume:
    """What there is to say when no camera is heard."""
    known = np.zeros(grid.shape, bool)
    known.flags.writeable = False
    return Volume(0.0, grid, np.zeros((0, 3), np.int16), np.zeros(0, np.int32), None, known)


def _centres(grid: Grid, indices: Array) -> Array:
    """`grid.centres` as float32 in columns, which takes a fifth of the time."""
    return np.array([grid.axis(a).astype(np.float32).take(indices[:, a]) for a in range(3)]).T


def volume_subscription(node: Node, callback: Callable[[Message], None]) -> MatchedSubscription:
    """`full_volume`, or `volume` while only that is published, as by an old bag."""
    kinds = ["fg3d/msg/FullVolume", "fg3d/msg/Volume"]
    return MatchedSubscription(
        node, "full_volume", kinds, callback, fallback="volume", depth=OUTPUT_DEPTH, plain=True
    )


class VolumeOutputs:
    """The topics of a volume, each made only while it has a subscriber."""

    def __init__(self, node: Node, rig: Rig) -> None:
        self._rig = rig
        self._obstacles = Output(node, _CLOUD, "obstacles")
        self._write_volume = messages.VolumeWriter(make_plain)
        self._occupied = Output(node, _CLOUD, "occupied")
        self._full_volume = Output(node, "fg3d/msg/FullVolume", "full_volume")
        self._volume = Output(node, "fg3d/msg/Volume", "volume")
        self._floor = Output(node, "nav_msgs/msg/OccupancyGrid", "floor", depth=1, latched=True)
        self._unknown = Output(node, _CLOUD, "unknown", depth=1, latched=True)
        self._floor_is_blank = False
        self._shown_known: Array | None = None

    def publish_cloud(self, header: Message, volume: Volume) -> None:
        self._occupied.offer(
            lambda: messages.cloud_message(
                make_plain, header, _centres(volume.grid, volume.indices), volume.colours
            )
        )

    def publish_rest(self, header: Message, volume: Volume, accepted: Sequence[Array] = ()) -> None:
        # Its readers stop a robot when it is late, so it must not come while nothing is seen.
        if self._obstacles.wanted and volume.known_fraction:
            points = _centres(volume.grid, np.concatenate([volume.indices, *accepted]))
            self._obstacles.publish(messages.cloud_message(make_plain, header, points, None))
        self._full_volume.offer(lambda: self._write_volume.full(header, volume))
        self._volume.offer(lambda: self._write_volume(header, volume))
        grid = volume.grid
        # The last grid is kept for later subscribers, who must not be handed an old scene.
        if (wanted := self._floor.wanted) or not self._floor_is_blank:
            cells = np.full(grid.shape[1::-1], -1, np.int8)
            if wanted:
                cells = floor_grid(volume, self._rig, accepted)
            self._floor.publish(messages.floor_message(make_plain, header, grid, cells))
            self._floor_is_blank = not wanted
        if self._unknown.wanted and volume.known is not self._shown_known:
            self._shown_known = volume.known
            step = math.ceil((grid.size / _MAX_UNKNOWN_POINTS) ** (1 / 3))
            hidden = np.argwhere(~volume.known[::step, ::step, ::step]) * step
            self._unknown.publish(
                messages.cloud_message(make_plain, header, _centres(grid, hidden), None)
            )
