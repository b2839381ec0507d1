"""Timing, tables and options that every benchmark shares."""

import argparse
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

import cv2

from fg_core.errors import InputError
from fg_ros.build import require_ros

SIZES = ((320, 240), (768, 576), (1920, 1080))


def start(description: str | None) -> bool:
    """Read the command line and put OpenCV on one thread. True for a `--quick` run."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="fewer and shorter cases")
    cv2.setNumThreads(1)
    return bool(parser.parse_args().quick)


def data_folder() -> Path | None:
    """The real recordings, if FG3D_DATA names them."""
    if folder := os.environ.get("FG3D_DATA"):
        return Path(folder)
    print("FG3D_DATA is not set: leaving out the real recordings.\n")
    return None


def have_ros() -> bool:
    """Whether the nodes can run here."""
    try:
        require_ros()
    except InputError as error:
        print(f"Leaving out the nodes: {error}\n")
        return False
    return True


class Stopwatch:
    """CPU time of this process, over all threads, for each `with watch.lap():`."""

    def __init__(self) -> None:
        self.laps_ms: list[float] = []

    @contextmanager
    def lap(self) -> Iterator[None]:
        began = time.process_time()
        yield
        self.laps_ms.append((time.process_time() - began) * 1e3)

    def mean_ms(self, skip: int = 0) -> float:
        """The mean lap, without the first `skip`."""
        return fmean(self.laps_ms[skip:])


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print(f"### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
    print()
