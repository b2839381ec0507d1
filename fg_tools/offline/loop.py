"""The loop of a run, which leaves its folder in order however it ends."""

import math
import signal
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from fg_core.errors import InputError
from fg_tools.threads import behind
from fg_tools.writers.folder import Folder

T = TypeVar("T")


@dataclass(frozen=True)
class Saves:
    """The outputs that are written on request."""

    masks: bool = False
    video: bool = False
    volumes: bool = False
    mesh: bool = False
    bag: Literal["inputs", "results", "all"] | None = None


class Recorder(ABC, Generic[T]):
    """Writes the steps of a run into its folder."""

    @abstractmethod
    def open(self, folder: Folder, stack: ExitStack) -> None:
        """Start the outputs. What is put on `stack` is closed when the run ends."""

    @abstractmethod
    def add(self, step: T) -> None:
        """Write one step."""

    def summary(self) -> dict[str, Any]:
        """What summary.json says about the steps so far."""
        return {}


def record(
    steps: Generator[T | None, None, None],
    recorders: Sequence[Recorder[T]],
    folder: Folder,
    count: int | None,
    threads: bool = True,
) -> dict[str, Any]:
    """Give each recorder all steps, or those before Ctrl-C, and return the summary.

    A step of None is only a chance to stop, while a stream is down.
    The folder is opened only when the first step is there, so bad input costs no earlier results.
    """

    def add(step: T) -> None:
        for recorder in recorders:
            recorder.add(step)

    with closing(steps):
        first = next((step for step in steps if step is not None), None)
        if first is None:
            raise InputError("the input holds no readable frame")
        summary: dict[str, Any] = {"status": "failed"}
        started_s = time.perf_counter()
        with stop_requests() as stop:
            folder.open()
            try:
                with ExitStack() as stack:
                    for recorder in recorders:
                        recorder.open(folder, stack)
                    write = stack.enter_context(behind(add) if threads else nullcontext(add))
                    bar = stack.enter_context(progress_bar(total=count, initial=1, unit=" frames"))
                    write(first)
                    for step in steps:
                        if step is not None:
                            write(step)
                            bar.update()
                        if stop.is_set():
                            break
                    else:
                        bar.total = bar.n  # Videos often claim a frame or two more than they have.
                summary["status"] = "interrupted" if stop.is_set() else "complete"
            finally:
                for recorder in recorders:
                    summary |= recorder.summary()
                summary["elapsed_s"] = round(time.perf_counter() - started_s, 3)
                folder.summarise(summary)
    return summary


@contextmanager
def progress_bar(**options: Any) -> Iterator[Any]:
    """A tqdm bar that keeps clear of warnings, and is seldom redrawn into a log file."""
    bar = tqdm(**options, mininterval=0.2 if sys.stderr.isatty() else 30, maxinterval=60)
    with bar, logging_redirect_tqdm():
        yield bar


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM asks to stop after this frame; the second acts as usual."""
    stop = threading.Event()
    in_main = threading.current_thread() is threading.main_thread()
    usual = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM) if in_main}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def request(*_: object) -> None:
        stop.set()
        restore()

    for number in usual:
        signal.signal(number, request)
    try:
        yield stop
    finally:
        restore()


def expected_frames(count: int | None, fps: float, duration_s: float | None) -> int | None:
    """For the progress bar."""
    if duration_s is None:
        return count
    wanted = math.ceil(duration_s * fps)
    return min(count or wanted, wanted)
