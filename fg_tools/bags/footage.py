"""Sets of frames from a bag."""

import logging
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

from fg_core import messages
from fg_core.decoding import ImageDecoder
from fg_core.errors import InputError
from fg_core.rig import Rig
from fg_core.sync import SECOND, FrameSet, Synchroniser, synchronise
from fg_tools.bags.calibration import completed
from fg_tools.bags.order import Logged, by_stamp
from fg_tools.bags.reader import Bag
from fg_tools.sources import DEFAULT_FPS
from fg_tools.sources.footage import Footage, Shot, Shots, fitting
from fg_tools.threads import ahead, in_turn

log = logging.getLogger(__name__)


def bag_footage(rig: Rig, path: str, threads: bool) -> Footage:
    """The rig's cameras in a bag, timed by their header stamps."""
    bag = Bag(path)
    try:
        rig = completed(rig, bag)
        feeds = [_Feed(camera.name, str(camera.topic), bag) for camera in rig.cameras]
        for feed in feeds:
            feed.check_readable(bag)
    except InputError:
        bag.close()
        raise
    count = max(feed.count for feed in feeds)
    fps = (count - 1) / bag.duration_s if count > 1 and bag.duration_s > 0.001 else DEFAULT_FPS
    sets = _sets(rig, bag, feeds, threads)
    return Footage(rig, fitting(rig, (ahead if threads else in_turn)(sets)), fps, count)


class _Feed:
    """Decodes one camera's frames, each once, however many sets it stands in."""

    def __init__(self, name: str, topic: str, bag: Bag) -> None:
        self.name, self.topic, self.count = name, topic, bag.counts[topic]
        self._decoder = ImageDecoder()
        self._number, self._warned = -1, False
        self._shot: Shot | None = None

    def check_readable(self, bag: Bag) -> None:
        """One broken frame is bad luck. A topic that starts with many is not supported."""
        problem = "its messages are damaged"
        for _, _, message in islice(bag.messages([self.topic]), 10):
            try:
                if message is not None:
                    ImageDecoder().decode(message)
                    return
            except InputError as error:
                problem = str(error)
        raise InputError(f"{self.name}: {self.topic}: {problem}")

    def decode(self, packed: Logged | None) -> Shot | None:
        if packed is None:
            return None
        if packed.number != self._number:
            self._number, self._shot = packed.number, None
            try:
                image = self._decoder.decode(packed.message)
                self._shot = Shot(packed.number, packed.stamp_ns, image)
            except InputError as error:
                if not self._warned:
                    log.warning(
                        "%s, frame %d: %s; leaving such frames out", self.name, packed.number, error
                    )
                self._warned = True
        return self._shot


def _sets(rig: Rig, bag: Bag, feeds: list[_Feed], threads: bool) -> Iterator[Shots]:
    sync: Synchroniser[Logged] = Synchroniser(len(feeds), rig.settings.sync)
    frames = by_stamp(_logged(bag, feeds), len(feeds))
    with closing(bag), ThreadPoolExecutor(len(feeds)) as pool:
        for packed in synchronise(((f.camera, f.stamp_ns, f, f.logged_s) for f in frames), sync):
            shots = list((pool.map if threads else map)(_Feed.decode, feeds, packed.items))
            fresh = [
                new and shot is not None for new, shot in zip(packed.fresh, shots, strict=True)
            ]
            yield FrameSet(packed.stamp_ns, shots, fresh)
    for index, feed in enumerate(feeds):
        timing = sync.timing(index, 0)
        if timing.unused > 0.05 * timing.received + 1:
            log.warning(
                "%s: %d of %d frames fitted no set; its stamps are %+.2f s from the others'. "
                "Is its clock off?",
                *(feed.name, timing.unused, timing.received, timing.offset_s),
            )


def _logged(bag: Bag, feeds: list[_Feed]) -> Iterator[Logged]:
    numbers: Counter[str] = Counter()
    topics = [feed.topic for feed in feeds]
    # Some drivers leave every stamp at zero, whereas a simulation only starts there.
    unstamped = {
        topic
        for topic in topics
        if not any(m and messages.stamp_ns(m) for _, _, m in islice(bag.messages([topic]), 3))
    }
    for topic, logged_ns, message in bag.messages(topics):
        number = numbers[topic]
        numbers[topic] += 1
        if message is None:
            continue
        stamp_ns = logged_ns if topic in unstamped else messages.stamp_ns(message)
        for camera in (index for index, each in enumerate(topics) if each == topic):
            yield Logged(camera, number, stamp_ns, logged_ns / SECOND, message)
