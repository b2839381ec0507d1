"""TF, through tf2_ros: camera poses in, and the frames of cameras and tracks out."""

from importlib.util import find_spec
from typing import Any

from rclpy.node import Node
from rclpy.time import Time

from fg_core.camera import Pose
from fg_core.errors import InputError
from fg_core.messages import Message, transform_message
from fg_core.tracks import Track3D
from fg_ros.interfaces import make
from fg_ros.names import own_frame

HAVE_TF = find_spec("tf2_ros") is not None
if HAVE_TF:
    import tf2_ros

TRACK_FRAMES = 100
"""tf2 never forgets a frame, in any listener, so the names of track frames come round again."""


class PoseListener:
    """Looks up camera frames without ever blocking."""

    def __init__(self, node: Node, world_frame: str) -> None:
        self._world_frame, self._buffer = world_frame, tf2_ros.Buffer(node=node)
        self._listener = tf2_ros.TransformListener(self._buffer, node)

    def transform(self, frame: str) -> Message:
        """The newest Transform of `frame` in the world, or `InputError`."""
        try:
            found = self._buffer.lookup_transform(self._world_frame, frame.lstrip("/"), Time())
        except tf2_ros.TransformException:
            raise InputError(
                f"TF has no transform from {self._world_frame!r} to {frame!r}; publish one, or "
                "set `world_frame` or the camera's `frame` in the rig"
            ) from None
        return found.transform


def broadcast_cameras(node: Node, header: Message, poses: dict[str, Pose]) -> Any:
    """Publish static frames by name. Keep the result for as long as they are to last."""
    if not (HAVE_TF and poses):
        return None
    broadcaster = tf2_ros.StaticTransformBroadcaster(node)
    broadcaster.sendTransform(
        [
            transform_message(make, header, name, pose.position, pose.R.T)
            for name, pose in poses.items()
        ]
    )
    return broadcaster


class TrackFrames:
    """The frame `track_<id modulo TRACK_FRAMES>` for each track, where tf2_ros is installed."""

    def __init__(self, node: Node) -> None:
        self._prefix = own_frame(node.get_namespace(), "track_")
        self._broadcaster = tf2_ros.TransformBroadcaster(node) if HAVE_TF else None

    def publish(self, header: Message, tracks: list[Track3D]) -> None:
        if tracks and self._broadcaster and self._broadcaster.pub_tf.get_subscription_count():
            self._broadcaster.sendTransform(
                [
                    transform_message(make, header, f"{self._prefix}{number}", track.position)
                    for number, track in frame_numbers(tracks).items()
                ]
            )


def frame_numbers(tracks: list[Track3D]) -> dict[int, Track3D]:
    """The track that has each frame. Of two that want the same, the older keeps it."""
    newest_first = sorted(tracks, key=lambda track: -track.id)
    return {track.id % TRACK_FRAMES: track for track in newest_first}
