"""Running a graph's processes: start, restart and stop.

They are forked from one process that has loaded the libraries and kernels. So they share that
memory, and a start or a restart costs only what is particular to a node.
"""

import gc
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.process import BaseProcess

import cv2
from rosidl_generator_py import import_type_support

from fg_core.errors import InputError
from fg_core.messages.cdr import typestore
from fg_ros import process as nodes
from fg_ros.dds import environment
from fg_ros.graph import Graph, Process
from fg_ros.warm import is_cached, warm

_FIRST_DELAY_S, _LONGEST_DELAY_S = 0.5, 10.0
_STOP_S = 15.0
"""A camera saves its model as it ends."""
_PACKAGES = "builtin_interfaces diagnostic_msgs fg3d rcl_interfaces sensor_msgs std_msgs std_srvs"
_SIGNALS = (signal.SIGINT, signal.SIGTERM)

log = logging.getLogger(__name__)


class NodeRefusedError(InputError):
    """The graph cannot go on, and a node has already said why."""


def supervise(graph: Graph) -> None:
    """Run the graph until Ctrl-C, or until a player that plays once has ended.

    Call it on the main thread of a process that has no other.
    """
    os.environ.update(environment())
    # Idle worker threads would spin on the cores that the other nodes need.
    cv2.setNumThreads(1)
    # Until there is a node to close, Ctrl-C just ends this, without a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _load_kernels(graph)
    # The libraries behind the usual messages, for every process that is forked.
    for package in _PACKAGES.split():
        import_type_support(package)
    typestore()

    signals: list[int] = []
    for number in _SIGNALS:
        signal.signal(number, lambda received, _: signals.append(received))
    children: list[_Child] = []
    try:
        for process in graph.processes:
            children.append(_Child(process, partial(_run_node, graph, process)))
        while not signals and all(child.carry_on() for child in children):
            time.sleep(0.1)
    finally:
        _stop([child.process for child in children])


def _run_node(graph: Graph, process: Process) -> None:
    with nodes.ros_context(process.name, graph.ros_arguments):
        nodes.run(nodes.start(graph, process))


def _load_kernels(graph: Graph) -> None:
    """What is not cached is compiled side by side, in processes that then give its memory back."""
    wanted = [
        pair
        for each in graph.processes
        for pair in nodes.node_class(each.role).warm_ups(graph.rig, each).items()
    ]
    cold = {name: warm_up for name, warm_up in wanted if not is_cached(warm_up)}
    for compiler in [_fork("compiler", partial(warm, *pair)) for pair in cold.items()]:
        compiler.join()
    for warm_up in cold.values():
        warm_up()


class _Child:
    def __init__(self, process: Process, run: Callable[[], None]) -> None:
        self._name, self._once, self._run = process.name, process.once, run
        self._restarted, self._delay_s = False, _FIRST_DELAY_S
        self._start()

    def _start(self) -> None:
        self.process = _fork(self._name, self._run)
        self._started_s = time.monotonic()
        self._due_s: float | None = None

    def carry_on(self) -> bool:
        """Restart it if it has died. False if it has finished."""
        code = self.process.exitcode
        if code == nodes.DUPLICATE or (code == nodes.BAD_INPUT and not self._restarted):
            raise NodeRefusedError(f"{self._name} could not start")
        if code == nodes.FAILED and self._once:
            raise NodeRefusedError("the recordings could not be played to their end")
        if code is not None and code != nodes.FINISHED:
            self._restart_later(code)
        return code != nodes.FINISHED

    def _restart_later(self, code: int) -> None:
        """Start again after a delay, which grows while the process keeps failing early."""
        now_s = time.monotonic()
        if self._due_s is None:
            soon = self._restarted and code > 0 and now_s - self._started_s < _LONGEST_DELAY_S
            self._delay_s = min(2 * self._delay_s, _LONGEST_DELAY_S) if soon else _FIRST_DELAY_S
            self._due_s = now_s + self._delay_s
            how = f"signal {-code}" if code < 0 else f"exit code {code}"
            log.warning("%s ended with %s; starting it again", self._name, how)
        elif now_s >= self._due_s:
            self._restarted = True
            self._start()


def _fork(name: str, run: Callable[[], None]) -> BaseProcess:
    parent = os.getpid()

    def in_child() -> None:
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
        run()

    # Collecting the shared objects would copy their pages into every process.
    gc.freeze()
    process = multiprocessing.get_context("fork").Process(target=in_child, name=name)
    process.start()
    return process


def _end_with(parent: int) -> None:
    """Leave no orphan if the supervisor is killed outright."""
    while os.getppid() == parent:
        time.sleep(1)
    os.kill(os.getpid(), signal.SIGTERM)


def _stop(processes: list[BaseProcess]) -> None:
    for process in processes:
        process.terminate()
    deadline_s = time.monotonic() + _STOP_S
    for process in processes:
        process.join(max(0.0, deadline_s - time.monotonic()))
        process.kill()
        process.join()
