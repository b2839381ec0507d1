"""What every source offers."""

from collections.abc import Iterator
from typing import Protocol

from fg_core.arrays import Image

DEFAULT_FPS = 25.0
MAX_FPS = 1000
"""A stated rate above this is a container's time base, not a camera's rate."""

Frame = tuple[float, Image | None]
"""Seconds and the image. The image is None for a damaged frame, and while a stream is down."""


def believable_fps(stated: float) -> float | None:
    """The rate that a file or a camera states, unless it cannot be one."""
    return stated if 0 < stated < MAX_FPS else None


class Source(Protocol):
    """One camera's frames, to be read once. Recordings start at 0 s; live ones use Unix time."""

    fps: float
    count: int | None
    """The number of frames that a recording claims; None for a device or stream."""
    live: bool

    def __iter__(self) -> Iterator[Frame]: ...
