"""Noticing that a node's input has stopped."""

import time

from rclpy.node import Node

from fg_core.settings import SyncSettings
from fg_core.sync import SECOND
from fg_ros.interfaces import now_ns
from fg_ros.parameters import Parameters

_REPEAT_UNKNOWN_S = 0.5
_LONGEST_INTERVAL_S = 5.0
_STALE_FRAMES = 3


class Watchdog:
    """Says when a node's input has stopped, so that it can take back what it last published.

    Under simulated time, that clock must have run on too: a paused bag keeps its scene.
    """

    def __init__(self, node: Node, sync: Parameters[SyncSettings]) -> None:
        self._node, self._sync = node, sync
        self.fed = False
        self.stale = True
        self._stamp_ns = self._fed_simulated_ns = 0
        self._fed_s = self._interval_s = self._due_s = 0.0

    def feed(self, stamp_ns: int) -> None:
        """An input with this stamp has arrived."""
        now_s = time.monotonic()
        if self.fed:
            step_s = abs(stamp_ns - self._stamp_ns) / SECOND
            self._interval_s = min(now_s - self._fed_s, step_s, _LONGEST_INTERVAL_S)
        self._stamp_ns, self._fed_s, self._fed_simulated_ns = stamp_ns, now_s, self._simulated_ns()
        self.fed, self.stale = True, False

    def overdue(self) -> int | None:
        """Twice a second while the input is stale, the stamp that it would have by now."""
        now_s = time.monotonic()
        silent_s = elapsed_s = now_s - self._fed_s
        if self._fed_simulated_ns:
            elapsed_s = abs(self._simulated_ns() - self._fed_simulated_ns) / SECOND
        limit_s = max(self._sync.value.stale_s, _STALE_FRAMES * self._interval_s)
        if now_s < self._due_s or (self.fed and min(silent_s, elapsed_s) < limit_s):
            return None
        self.stale, self._due_s = True, now_s + _REPEAT_UNKNOWN_S
        if self._fed_simulated_ns or not self.fed:
            return now_ns(self._node)
        return self._stamp_ns + round(silent_s * SECOND)

    def _simulated_ns(self) -> int:
        """0 on real time, and until something publishes /clock, which may be never."""
        return now_ns(self._node) if self._node.get_parameter("use_sim_time").value else 0
