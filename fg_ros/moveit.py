"""Objects as MoveIt collision objects. Only this needs moveit_msgs."""

import time
from collections.abc import Sequence

from moveit_msgs.msg import CollisionObject
from rclpy.node import Node
from shape_msgs.msg import SolidPrimitive

from fg_core.arrays import Array
from fg_core.messages import Message
from fg_core.settings import MoveItSettings
from fg_core.volume import Volume
from fg_ros.interfaces import make
from fg_volumetric.boxes import SLOTS, BoxScene


class CollisionObjects:
    """Keeps a planning scene up to date, at no more than the set rate."""

    def __init__(self, node: Node, settings: MoveItSettings) -> None:
        self._publisher = node.create_publisher(CollisionObject, settings.topic, 2 * SLOTS)
        self._prefix = node.get_namespace().strip("/").replace("/", "_") or "fg3d"
        self._scene, self._period_s = BoxScene(settings), 1 / settings.rate_hz
        self._due_s, self._subscribers = 0.0, 0

    def publish(self, header: Message, volume: Volume, accepted: Sequence[Array]) -> None:
        """Send what has changed. While nothing is seen, the scene keeps what it has."""
        before, self._subscribers = self._subscribers, self._publisher.get_subscription_count()
        if self._subscribers > before:
            self._scene.forget()
        blind = not len(volume.indices) and not volume.known_fraction
        if not self._subscribers or blind or time.monotonic() < self._due_s:
            return
        self._due_s = time.monotonic() + self._period_s
        for slot, boxes in self._scene.update(volume, accepted).items():
            message = CollisionObject(header=header, id=f"{self._prefix}_{slot}")
            message.pose = make.pose((0, 0, 0))
            message.operation = CollisionObject.REMOVE if boxes is None else CollisionObject.ADD
            for low, high in () if boxes is None else boxes:
                box = SolidPrimitive(type=SolidPrimitive.BOX, dimensions=(high - low).tolist())
                message.primitives.append(box)
                message.primitive_poses.append(make.pose((low + high) / 2))
            self._publisher.publish(message)
