"""A node's lines in /diagnostics, and in the log when their state changes."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from fg_ros.interfaces import Output, make, now_ns

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_START_UP_S = 10.0


@dataclass
class Status:
    """One line of /diagnostics."""

    name: str
    level: bytes = OK
    state: str = "ok"
    advice: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    log_after_s: float = _START_UP_S
    """A change to this state is logged once the node has run for so long. Most faults are usual
    while the other nodes start."""

    @property
    def message(self) -> str:
        return f"{self.state}: {self.advice}" if self.advice else self.state


class Reporter:
    """Publishes what `statuses` returns, given the seconds since its last call."""

    def __init__(self, node: Node, statuses: Callable[[float], list[Status]]) -> None:
        self._node, self._statuses = node, statuses
        self._output = Output(node, "diagnostic_msgs/msg/DiagnosticArray", "/diagnostics")
        self._started_s = self._reported_s = time.monotonic()
        self._logged: dict[str, str] = {}
        self._latest: dict[str, str] = {}

    def report(self) -> None:
        """Call it once a second."""
        now_s = time.monotonic()
        statuses = self._statuses(max(now_s - self._reported_s, 1e-3))
        self._reported_s = now_s
        for status in statuses:
            # Only a state that lasts, so that an overloaded machine does not flood the log.
            lasts = self._latest.get(status.name) == status.state
            self._latest[status.name] = status.state
            if lasts and now_s - self._started_s > status.log_after_s:
                self._log(status)
        if statuses:
            self._output.offer(lambda: self._message(statuses))

    def _log(self, status: Status) -> None:
        if status.state != self._logged.get(status.name, "ok"):
            self._logged[status.name] = status.state
            if status.level == OK:
                self._node.get_logger().info(f"{status.name}: {status.message}")
            else:
                self._node.get_logger().warning(f"{status.name}: {status.message}")

    def _message(self, statuses: list[Status]) -> DiagnosticArray:
        entries = [
            DiagnosticStatus(
                level=status.level,
                name=f"{self._node.get_fully_qualified_name()[1:]}: {status.name}",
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
        return DiagnosticArray(header=make.header(now_ns(self._node), ""), status=entries)
