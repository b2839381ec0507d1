"""Cameras whose recordings start later than the others'."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

Arrival = tuple[int, int, T, float]
"""As `synchronise` takes them: the camera, its stamp in ns, the frame, and when it arrived."""

MAX_HELD = 64


def first_frames_early(
    arrivals: Iterable[Arrival[T]], cameras: int, fps: float
) -> Iterator[Arrival[T]]:
    """`arrivals`, with the first frame of a camera that starts late moved up by a frame's time.

    No set waits for a camera that has been silent, so that frame would otherwise come too late.
    """
    held: deque[Arrival[T]] = deque()
    started: set[int] = set()
    under_way = False
    for arrival in arrivals:
        camera, stamp_ns, frame, time_s = arrival
        while held and (held[0][3] < time_s - 1 / fps or len(held) > MAX_HELD):
            under_way = True
            yield held.popleft()
        if camera not in started and under_way and held:
            yield camera, stamp_ns, frame, held[0][3]
        else:
            held.append(arrival)
        started.add(camera)
        while held and len(started) == cameras:
            yield held.popleft()
    yield from held
