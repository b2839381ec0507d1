"""What all nodes share: a steady tick, diagnostics, and noticing that their input has stopped."""

import ctypes
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from fg_core.rig import Rig
from fg_core.sync import SECOND
from fg_ros.interfaces import Output, make
from fg_ros.parameters import Parameters

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
TICK_S = 0.1
_QUIET_START_S = 10.0
_TRIM_S = 10.0
_REPEAT_UNKNOWN_S = 0.5
_LONGEST_INTERVAL_S = 5.0


@dataclass
class Status:
    """One line of /diagnostics. A change of `state` is logged too."""

    name: str
    level: bytes = OK
    state: str = "ok"
    advice: str = ""
    values: dict[str, Any] = field(default_factory=dict)

    @property
    def message(self) -> str:
        return f"{self.state}: {self.advice}" if self.advice else self.state


class StageNode(Node):
    """A node around one stage. Subclasses compile their kernels, subscribe, then call `start`."""

    def __init__(self, name: str, rig: Rig) -> None:
        super().__init__(name)
        self.sync = Parameters(self, "sync", rig.settings.sync)
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._origin_ns: int | None = None
        self._states: dict[str, str] = {}
        self._latest: dict[str, str] = {}

    def start(self) -> None:
        self._diagnostics = Output(self, "diagnostic_msgs/msg/DiagnosticArray", "/diagnostics")
        self._started_s = self._reported_s = time.monotonic()
        self.every(TICK_S, self.tick)
        self.every(1.0, self._report)
        # glibc would keep whatever a fault once needed, such as a model for frames of another size.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            self.every(_TRIM_S, lambda: trim(0))

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """A timer that runs on while simulated time is paused."""
        self.create_timer(period_s, callback, clock=self._steady)

    def now_ns(self) -> int:
        return int(self.get_clock().now().nanoseconds)

    def stage_time_s(self, stamp_ns: int) -> float:
        """Seconds from the first stamp, as a recording counts them.

        As a float, Unix time is too coarse for a stage to give exactly what it gives offline.
        """
        if self._origin_ns is None:
            self._origin_ns = stamp_ns
        return (stamp_ns - self._origin_ns) / SECOND

    def tick(self) -> None:
        """Housekeeping, ten times a second."""

    def statuses(self, elapsed_s: float) -> list[Status]:
        """How things went in the `elapsed_s` since the last call."""
        return []

    def _report(self) -> None:
        now_s = time.monotonic()
        statuses = self.statuses(max(now_s - self._reported_s, 1e-3))
        self._reported_s = now_s
        if now_s - self._started_s > _QUIET_START_S:
            for status in statuses:
                self._log(status)
        if statuses:
            self._diagnostics.offer(lambda: self._diagnostics_message(statuses))

    def _log(self, status: Status) -> None:
        # Only a state that lasts, so that an overloaded machine does not flood the log.
        lasts = self._latest.get(status.name) == status.state
        self._latest[status.name] = status.state
        if lasts and status.state != self._states.get(status.name, "ok"):
            self._states[status.name] = status.state
            if status.level == OK:
                self.get_logger().info(f"{status.name}: {status.message}")
            else:
                self.get_logger().warning(f"{status.name}: {status.message}")

    def _diagnostics_message(self, statuses: list[Status]) -> DiagnosticArray:
        entries = [
            DiagnosticStatus(
                level=status.level,
                name=f"{self.get_fully_qualified_name()[1:]}: {status.name}",
                message=status.message,
                hardware_id=status.name,
                values=[
                    KeyValue(
                        key=key, value=f"{value:.4g}" if isinstance(value, float) else str(value)
                    )
                    for key, value in status.values.items()
                ],
            )
            for status in statuses
        ]
        return DiagnosticArray(header=make.header(self.now_ns(), ""), status=entries)


class Watchdog:
    """Says when a node's input has stopped, so that it can take back what it last published.

    Under simulated time, that clock must have run on too: a paused bag keeps its scene.
    """

    def __init__(self, node: StageNode) -> None:
        self._node = node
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
        limit_s = max(self._node.sync.value.stale_s, 3 * self._interval_s)
        if now_s < self._due_s or (self.fed and min(silent_s, elapsed_s) < limit_s):
            return None
        self.stale, self._due_s = True, now_s + _REPEAT_UNKNOWN_S
        if self._fed_simulated_ns or not self.fed:
            return self._node.now_ns()
        return self._stamp_ns + round(silent_s * SECOND)

    def _simulated_ns(self) -> int:
        """0 on real time, and until something publishes /clock, which may be never."""
        return self._node.now_ns() if self._node.get_parameter("use_sim_time").value else 0
