"""The `approximate` and `exact` sync policies, which are those of message_filters."""

from collections.abc import Callable, Sequence

import message_filters

from fg_core.messages import Message
from fg_core.settings import SyncSettings

_QUEUE = 10


class FilterPolicy:
    """Calls `on_set` with one message of every camera. It stops while any camera is silent."""

    def __init__(
        self, cameras: int, settings: SyncSettings, on_set: Callable[[Sequence[Message]], None]
    ) -> None:
        self._inputs = [message_filters.SimpleFilter() for _ in range(cameras)]
        if settings.policy == "exact":
            self._policy = message_filters.TimeSynchronizer(self._inputs, _QUEUE)
        else:
            self._policy = message_filters.ApproximateTimeSynchronizer(
                self._inputs, _QUEUE, settings.slop_s
            )
        self._sets: list[Sequence[Message]] = []
        self._on_set = on_set
        # An exception in a filter's callback would leave its lock held, so fusion runs outside.
        self._policy.registerCallback(lambda *found: self._sets.append(found))

    def add(self, camera: int, message: Message) -> None:
        self._inputs[camera].signalMessage(message)
        while self._sets:
            self._on_set(self._sets.pop(0))
