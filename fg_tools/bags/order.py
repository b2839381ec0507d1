"""Undoing the delays with which cameras reached the recorder."""

from collections import deque
from collections.abc import Iterable, Iterator

from fg_core.sync import SECOND
from fg_tools.bags.topics import LoggedFrame
from fg_tools.sources.tuning import TUNING


def by_stamp(frames: Iterable[LoggedFrame], cameras: int) -> Iterator[LoggedFrame]:
    """`frames` as if no camera had lagged: a live run cannot wait for one, but a bag can.

    Each camera's own order is kept. Stamps that are far apart say nothing about order, as when a
    clock is off or jumps, so there the recorder's order stands.
    """
    queues: list[deque[LoggedFrame]] = [deque() for _ in range(cameras)]
    heard_s: list[float] = []
    held_bytes = 0

    def release() -> LoggedFrame:
        nonlocal held_bytes
        heads = [queue[0] for queue in queues if queue]
        oldest = min(heads, key=lambda head: head.logged_s)
        near = [
            h
            for h in heads
            if abs(h.stamp_ns - oldest.stamp_ns) <= TUNING.max_recorder_delay_s * SECOND
        ]
        frame = queues[min(near, key=lambda head: head.stamp_ns).camera].popleft()
        held_bytes -= len(frame.message.data)
        return frame._replace(logged_s=oldest.logged_s)

    for frame in frames:
        heard_s = heard_s or [frame.logged_s] * cameras
        heard_s[frame.camera] = frame.logged_s
        queues[frame.camera].append(frame)
        held_bytes += len(frame.message.data)
        awaited = [
            q
            for q, at_s in zip(queues, heard_s, strict=True)
            if frame.logged_s - at_s <= TUNING.max_recorder_delay_s
        ]
        while all(awaited) or held_bytes > TUNING.max_held_bytes:
            yield release()
    while any(queues):
        yield release()
