"""rclpy's message classes, and publishers that cost nothing while nobody listens."""

import array
import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from fg_core.arrays import Array
from fg_core.messages import Factory, Message
from fg_core.messages.cdr import serialise

HEADER = "std_msgs/msg/Header"
INPUT_DEPTH = 5
"""Under overload, older messages than these are dropped, which bounds latency and memory."""
OUTPUT_DEPTH = 10


@cache
def interface(name: str) -> Any:
    """The class of a message or service, by a name such as `sensor_msgs/msg/Image`."""
    package, kind, class_name = name.split("/")
    return getattr(importlib.import_module(f"{package}.{kind}"), class_name)


def _sequence(flat: Array) -> "array.array[Any]":
    # rclpy copies anything but an array.array element by element.
    sequence = array.array(flat.dtype.char)
    sequence.frombytes(flat.view("B").data)
    return sequence


make = Factory(interface, _sequence)


class Output:
    """A reliable publisher, which subscribers of either reliability can read.

    It takes rclpy's messages, and those of `make_plain`, which cost a third as much to make and
    publish, or less: rclpy builds each field's default first, and copies arrays byte by byte.
    """

    def __init__(
        self,
        node: Node,
        type_name: str,
        topic: str,
        depth: int = OUTPUT_DEPTH,
        latched: bool = False,
    ) -> None:
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        qos = QoSProfile(depth=depth, durability=durability)
        self._type_name, self._class = type_name, interface(type_name)
        self._publisher = node.create_publisher(self._class, topic, qos)

    def publish(self, message: Message) -> None:
        plain = not isinstance(message, self._class)
        self._publisher.publish(serialise(message, self._type_name) if plain else message)

    @property
    def subscribers(self) -> int:
        return int(self._publisher.get_subscription_count())

    @property
    def wanted(self) -> bool:
        """Whether anybody subscribes."""
        return self.subscribers > 0

    def offer(self, build: Callable[[], Message]) -> None:
        """Build a message and publish it, if anybody subscribes."""
        if self.wanted:
            self.publish(build())


def now_ns(node: Node) -> int:
    """The node's ROS time, which is simulated time under `use_sim_time`."""
    return int(node.get_clock().now().nanoseconds)
