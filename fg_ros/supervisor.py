"""Running a graph's processes without `ros2 launch`: start, restart and stop."""

import logging
import os
import subprocess
import time
from typing import Self

from fg_core.errors import InputError
from fg_ros.graph import Graph, Process

BAD_INPUT = 2
"""The exit code of a node that has said, in one line, why it cannot start."""
FINISHED = 3
"""The exit code of a player that was to play once, and has."""
PARENT_VARIABLE = "FG3D_SUPERVISOR"

_FIRST_DELAY_S, _LONGEST_DELAY_S = 0.5, 10.0
_STOP_S = 5.0

log = logging.getLogger(__name__)


class NodeRefusedError(InputError):
    """A node could not start, and has already said why."""


class _Child:
    def __init__(self, process: Process, arguments: list[str], environment: dict[str, str]) -> None:
        self.name = process.name
        self._command = [*process.command, "--ros-args", *arguments]
        self._environment = environment
        self.restarts = 0
        self._delay_s = _FIRST_DELAY_S
        self._start()

    def _start(self) -> None:
        self.popen = subprocess.Popen(
            self._command, env=self._environment, stdin=subprocess.DEVNULL
        )
        self._started_s = time.monotonic()
        self._due_s: float | None = None

    def revive(self, code: int) -> None:
        """Start again after a delay, which grows while the process keeps dying young."""
        now_s = time.monotonic()
        if self._due_s is None:
            young = self.restarts and code > 0 and now_s - self._started_s < _LONGEST_DELAY_S
            self._delay_s = min(2 * self._delay_s, _LONGEST_DELAY_S) if young else _FIRST_DELAY_S
            self._due_s = now_s + self._delay_s
            how = f"signal {-code}" if code < 0 else f"exit code {code}"
            log.warning("%s ended with %s; starting it again", self.name, how)
        elif now_s >= self._due_s:
            self.restarts += 1
            self._start()


class Supervisor:
    """A context in which the graph runs. Call `poll` several times a second."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        parent = {PARENT_VARIABLE: str(os.getpid())}
        self._environment = {**os.environ, **graph.environment, **parent}
        self._children: list[_Child] = []

    def __enter__(self) -> Self:
        self._children += (
            _Child(process, self._graph.ros_arguments, self._environment)
            for process in self._graph.processes
        )
        return self

    @property
    def restarts(self) -> int:
        return sum(child.restarts for child in self._children)

    def poll(self) -> bool:
        """Restart what has died. False once the player has finished."""
        for child in self._children:
            code = child.popen.poll()
            if code == FINISHED:
                return False
            if code == BAD_INPUT and not child.restarts:
                raise NodeRefusedError(f"{child.name} could not start")
            if code is not None:
                child.revive(code)
        return True

    def __exit__(self, *_: object) -> None:
        for child in self._children:
            child.popen.terminate()
        deadline_s = time.monotonic() + _STOP_S
        for child in self._children:
            try:
                child.popen.wait(max(0.0, deadline_s - time.monotonic()))
            except subprocess.TimeoutExpired:
                child.popen.kill()
                child.popen.wait()
