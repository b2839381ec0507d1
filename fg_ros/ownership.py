"""One publisher for each of a graph's main topics, on this machine and across the network.

Each owner latches its start time on the hidden topic `<topic>/_owner`. Only a living process can
deliver that message, so a node that was killed never keeps its successor out, although DDS goes on
listing it for 20 s.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Int64

from fg_ros.locks import DuplicateGraphError, lock

LISTEN_S = 1.0
"""How long a node listens for an owner on another machine before it publishes anything."""
_LATCHED = QoSProfile(depth=8, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Ownership:
    """Claims absolute `topics` for this process. `on_lost` is called if another owns one.

    Of two owners that meet later, as when a link comes back, the one that started last gives way.
    """

    def __init__(
        self, node: Node, topics: Sequence[str], on_lost: Callable[[Exception], None]
    ) -> None:
        self._node, self._topics, self._on_lost = node, topics, on_lost
        self._locks = [lock(topic) for topic in topics]
        self._started_ns: int | None = None
        self.listen_until_s = time.monotonic() + LISTEN_S * bool(topics)
        for topic in topics:
            callback = partial(self._on_owner, topic)
            node.create_subscription(Int64, f"{topic}/_owner", callback, _LATCHED)

    @property
    def announced(self) -> bool:
        return self._started_ns is not None

    def announce(self) -> None:
        """Become the owner, after listening until `listen_until_s`."""
        self._started_ns = time.time_ns()
        for topic in self._topics:
            publisher = self._node.create_publisher(Int64, f"{topic}/_owner", _LATCHED)
            publisher.publish(Int64(data=self._started_ns))

    def release(self) -> None:
        for held in self._locks:
            held.close()

    def _on_owner(self, topic: str, started_ns: Int64) -> None:
        if self._started_ns is None or started_ns.data < self._started_ns:
            self._on_lost(DuplicateGraphError(topic, "from another machine"))
