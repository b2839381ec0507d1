"""Subscriptions to topics that others publish, with whatever type and QoS they chose."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from fg_core.messages import Message
from fg_core.messages.cdr import deserialise
from fg_ros.interfaces import INPUT_DEPTH, interface

_RECHECK_S = 1.0


class _Choice(NamedTuple):
    topic: str
    type_name: str
    reliable: bool
    stored: bool


class MatchedSubscription:
    """Reliable if its publishers are, since large images need that; else best effort.

    `types` are the message types that `callback` takes, the likeliest first. If `latched`, a
    publisher's stored message is fetched too. The `fallback` topic serves while only it has a
    publisher. If `plain`, messages come as from `deserialise`, which is quicker than rclpy for all
    but large images. Call `refresh` several times a second.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        types: Sequence[str],
        callback: Callable[[Message], None],
        latched: bool = False,
        fallback: str | None = None,
        depth: int = INPUT_DEPTH,
        plain: bool = False,
    ) -> None:
        self._topics = [node.resolve_topic_name(name) for name in (topic, fallback) if name]
        self.lost = 0
        """Messages that were lost on the way, as far as DDS can tell."""
        self.foreign_type: str | None = None
        """The topic's type, if it is none of `types`."""
        self._node, self._types, self._callback, self._latched = node, types, callback, latched
        self._depth, self._plain, self._checked_s = depth, plain, 0.0
        self._choice = self._choose() or _Choice(self._topics[0], types[0], True, False)
        self._subscription = self._subscribe()

    @property
    def publishers(self) -> int:
        """How many publishers it is connected to."""
        return int(self._subscription.get_publisher_count()) if self._subscription else 0

    @property
    def topic(self) -> str:
        return self._choice.topic

    @property
    def reliable(self) -> bool:
        return self._choice.reliable

    def refresh(self) -> None:
        """Subscribe anew if the publishers have changed."""
        if self.publishers and time.monotonic() - self._checked_s < _RECHECK_S:
            return
        self._checked_s = time.monotonic()
        if (choice := self._choose()) and choice != self._choice:
            other_type, self._choice = choice.type_name != self._choice.type_name, choice
            if self._subscription:
                self._node.destroy_subscription(self._subscription)
            self._subscription = None
            if other_type:
                return  # DDS refuses it until the executor has let go of the old subscription.
        if self._subscription is None:
            self._subscription = self._subscribe()

    def _choose(self) -> _Choice | None:
        for topic in self._topics:
            if found := self._node.get_publishers_info_by_topic(topic):
                break
        usable = [each for each in found if each.topic_type in self._types]
        self.foreign_type = found[0].topic_type if found and not usable else None
        if not usable:
            return None
        offers = [each.qos_profile for each in usable]
        reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
        stored = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        return _Choice(topic, usable[0].topic_type, reliable, self._latched and stored)

    def _subscribe(self) -> Any:
        topic, type_name, reliable, stored = self._choice
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if stored else DurabilityPolicy.VOLATILE,
        )
        # The default callbacks would warn of a mismatch that `refresh` is about to resolve.
        events = SubscriptionEventCallbacks(
            message_lost=self._count_lost, use_default_callbacks=False
        )
        callback = partial(self._on_bytes, type_name) if self._plain else self._callback
        return self._node.create_subscription(
            interface(type_name), topic, callback, qos, event_callbacks=events, raw=self._plain
        )

    def _on_bytes(self, type_name: str, data: bytes) -> None:
        if (message := deserialise(data, type_name)) is None:
            self.lost += 1
        else:
            self._callback(message)

    def _count_lost(self, event: Any) -> None:
        self.lost += event.total_count_change
