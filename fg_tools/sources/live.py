"""Sets of frames from devices and streams, in real time."""

import threading
import time
from collections import deque
from collections.abc import Generator

from fg_core.rig import Rig
from fg_core.sync import SECOND, TIMEOUT_S, FrameSet, Synchroniser
from fg_tools.sources.base import Source
from fg_tools.sources.footage import Shot, Shots, offsets_ns
from fg_tools.sources.tuning import TUNING


def live_sets(rig: Rig, sources: list[Source]) -> Generator[Shots, None, None]:
    """Endless. For a slow reader the oldest sets are dropped, so that it stays in the present."""
    sync: Synchroniser[Shot] = Synchroniser(len(sources), rig.settings.sync)
    ready: deque[Shots] = deque(maxlen=2)
    offsets = offsets_ns(rig.cameras)
    changed, stop = threading.Condition(), threading.Event()
    silence_s = 2 * TIMEOUT_S + 2 / min(source.fps for source in sources)

    def receive(camera: int, source: Source) -> None:
        for number, (time_s, image) in enumerate(source):
            if stop.is_set():
                return
            if image is not None:
                shot = Shot(number, round(time_s * SECOND) + offsets[camera], image)
                with changed:
                    ready.extend(sync.add(camera, shot.stamp_ns, shot, time.monotonic()))
                    changed.notify()

    def next_set() -> Shots:
        give_up_s = time.monotonic() + silence_s
        with changed:
            while not ready and (now_s := time.monotonic()) < give_up_s:
                changed.wait(min(sync.deadline_s or give_up_s, give_up_s) - now_s)
                ready.extend(sync.poll(time.monotonic()))
            if ready:
                return ready.popleft()
        # With every camera down, empty sets keep the results saying "unknown".
        return FrameSet(time.time_ns(), [None] * len(sources), [False] * len(sources))

    readers = [threading.Thread(target=receive, args=s, daemon=True) for s in enumerate(sources)]
    for reader in readers:
        reader.start()
    try:
        while True:
            yield next_set()
    finally:
        stop.set()
        for reader in readers:
            reader.join(2 * TUNING.timeout_s)
