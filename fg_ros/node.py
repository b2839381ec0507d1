"""What all nodes share: their start, a second thread for services, spinning and a clean end."""

import ctypes
import gc
import inspect
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter

from fg_core.rig import Rig
from fg_core.sync import SECOND
from fg_core.topics import DEFAULT_NAMESPACE
from fg_ros.diagnostics import Reporter, Status
from fg_ros.graph import Graph, Process
from fg_ros.ownership import Ownership
from fg_ros.parameters import Parameters

TICK_S = 0.1
_TRIM_S = 10.0

WarmUps = dict[str, Callable[[], object]]


class CompanionNode(Node):
    """A further node in `owner`'s process, which keeps its name when the owner is renamed."""

    def __init__(
        self, owner: Node, name: str, parameters: Sequence[Parameter] = (), **options: Any
    ) -> None:
        super().__init__(
            name,
            cli_args=[
                "--ros-args",
                "-r",
                f"__node:={name}",
                "-r",
                f"__ns:={owner.get_namespace()}",
            ],
            parameter_overrides=list(parameters),
            **options,
        )


class GraphNode(Node):
    """The main node of an executable.

    A subclass loads what takes time, calls `claim_outputs`, and then makes its topics. Services
    belong on `side`, which has a thread of its own, so that frames never wait for them.
    """

    def __init__(self, graph: Graph, process: Process) -> None:
        super().__init__(process.name, namespace=DEFAULT_NAMESPACE)
        self.stopping = threading.Event()
        self.finished = False
        self.companions: list[Node] = []
        """Further nodes that spin on the main thread."""
        self.side = CompanionNode(
            self,
            f"{self.get_name()}_services",
            [Parameter("use_sim_time", value=False)],
            start_parameter_services=False,
            enable_rosout=False,
        )
        self._failure: BaseException | None = None
        self._side_executor = SingleThreadedExecutor()
        self._side_executor.add_node(self.side)
        self._side_thread = threading.Thread(target=self._spin_side)
        topics = [self.resolve_topic_name(topic) for topic in process.exclusive_topics]
        self._ownership = Ownership(self.side, topics, self._fail)

    @staticmethod
    def warm_ups(rig: Rig, process: Process) -> WarmUps:
        """By name, the calls that load the node's kernels. They run before it is made."""
        return {}

    def claim_outputs(self) -> None:
        """Raise `DuplicateGraphError` if another process publishes this one's main topics."""
        if self._ownership.announced:
            return
        self._side_thread.start()
        self.stopping.wait(max(TICK_S, self._ownership.listen_until_s - time.monotonic()))
        self._raise_failure()
        self._ownership.announce()

    def run(self) -> None:
        """Work until `stopping` is set."""
        self.claim_outputs()
        # A full collection would hold up several frames.
        gc.freeze()
        self.work()
        self._raise_failure()

    def work(self) -> None:
        """Spin the node and its companions."""
        executor = new_executor()
        for node in (self, *self.companions):
            executor.add_node(node)
        try:
            while not self.stopping.is_set():
                wait_s = min((self.deadline_s() or math.inf) - time.monotonic(), 5 * TICK_S)
                if wait_s > 0:
                    executor.spin_once(timeout_sec=wait_s)
                else:
                    self.at_deadline()
        finally:
            executor.shutdown()

    def deadline_s(self) -> float | None:
        """When `at_deadline` is due, by `time.monotonic`. It is asked after every callback."""
        return None

    def at_deadline(self) -> None:
        """Do what was due, which must move or clear the deadline."""

    def finish(self) -> None:
        """Stop because the work is done."""
        self.finished = True
        self.stopping.set()

    @contextmanager
    def failing_on_error(self) -> Iterator[None]:
        """For another thread: an error inside stops the node, and `run` raises it."""
        try:
            yield
        except Exception as error:
            self._fail(error)

    def close(self) -> None:
        """Called however `run` has ended."""
        self.stopping.set()
        if self._side_thread.is_alive():
            self._side_executor.wake()
            self._side_thread.join()
        self.before_closing()
        self._side_executor.shutdown()
        for node in (self.side, *self.companions, self):
            node.destroy_node()
        self._ownership.release()

    def before_closing(self) -> None:
        """Last work, when no callback runs any more."""

    def _spin_side(self) -> None:
        with self.failing_on_error():
            while not self.stopping.is_set() and self.context.ok():
                self._side_executor.spin_once(timeout_sec=1.0)

    def _fail(self, error: Exception) -> None:
        self._failure = self._failure or error
        self.stopping.set()

    def _raise_failure(self) -> None:
        if self._failure:
            raise self._failure


class StageNode(GraphNode):
    """A node around one stage, with a steady tick and diagnostics. Subclasses end with `start`."""

    def __init__(self, graph: Graph, process: Process) -> None:
        super().__init__(graph, process)
        self.sync = Parameters(self, "sync", graph.rig.settings.sync)
        self._origin_ns: int | None = None

    def start(self) -> None:
        every(self, TICK_S, self.tick)
        every(self, 1.0, Reporter(self, self.statuses).report)
        # glibc would keep whatever a fault once needed, such as a model for frames of another size.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            every(self, _TRIM_S, lambda: trim(0))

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


def every(node: Node, period_s: float, callback: Callable[[], Any]) -> None:
    """A timer that runs on while simulated time is paused."""
    timed: Any = partial(callback)
    # The executors inspect the callback at every call, which would cost more than most ticks.
    timed.__signature__ = inspect.Signature()
    node.create_timer(period_s, timed, clock=Clock(clock_type=ClockType.STEADY_TIME))


def new_executor(context: Any = None) -> Any:
    """The events executor if rclpy has it: the other's cost grows with all that a node holds."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        return SingleThreadedExecutor(context=context)
    return EventsExecutor(context=context)
