"""The life of a node's process, whether `fg3d live` forked it or it is an executable."""

import importlib
import logging
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import rclpy
from rclpy.signals import SignalHandlerOptions

from fg_core.errors import InputError
from fg_core.redaction import redacted
from fg_ros.graph import Graph, Process
from fg_ros.locks import DuplicateGraphError
from fg_ros.node import GraphNode
from fg_ros.warm import warm

FAILED = 1
"""The exit code of a node that met an error while running, and may be started again."""
BAD_INPUT = 2
"""The exit code of a node that has said, in one line, why it cannot start."""
FINISHED = 3
"""The exit code of a player that was to play once, and has."""
DUPLICATE = 4
"""The exit code of a node whose outputs another graph publishes."""


def node_class(role: str) -> type[GraphNode]:
    return importlib.import_module(f"fg_ros.nodes.{role}").NODE


@contextmanager
def ros_context(name: str, arguments: Sequence[str]) -> Iterator[None]:
    """Initialise ROS. Bad input inside ends the process with one line, and `BAD_INPUT`."""
    logging.basicConfig(format=f"Warning: {name}: %(message)s", force=True)
    try:
        with _exiting_on_error(name, BAD_INPUT):
            try:
                rclpy.init(args=list(arguments), signal_handler_options=SignalHandlerOptions.NO)
            except RuntimeError as error:
                raise InputError(" ".join(str(error).split())) from None
            yield
    finally:
        rclpy.try_shutdown()


def start(graph: Graph, process: Process) -> GraphNode:
    """Load the process's kernels, and make its node."""
    # For ps and top, to which the processes are all Python.
    with suppress(OSError):
        Path("/proc/self/comm").write_text(process.name.removeprefix("camera_"), encoding="ascii")
    kind = node_class(process.role)
    for name, warm_up in kind.warm_ups(graph.rig, process).items():
        warm(name, warm_up)
    return kind(graph, process)


def run(node: GraphNode) -> None:
    """Run a node until a signal or an error ends it, and exit."""
    for number in (signal.SIGINT, signal.SIGTERM):
        # On a thread, since the signal may come while this one holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=node.stopping.set).start())
    with _exiting_on_error(node.get_name(), FAILED):
        try:
            node.run()
        finally:
            node.close()
    sys.exit(FINISHED if node.finished else 0)


@contextmanager
def _exiting_on_error(name: str, code: int) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        print(redacted(f"Error: {name}: {error}"), file=sys.stderr)
        sys.exit(DUPLICATE if isinstance(error, DuplicateGraphError) else code)
