"""A camera's image topic in a bag: its frames, their stamps and their decoding."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

from fg_core import messages
from fg_core.decoding import ImageDecoder
from fg_core.encoded import decoded
from fg_core.errors import InputError
from fg_core.rig import Rig, RigCamera, RigDraft
from fg_core.sync import SECOND
from fg_tools.bags.calibration import cameras_in_bag
from fg_tools.bags.reader import Bag
from fg_tools.cameras import prepared
from fg_tools.sources.base import DEFAULT_FPS, Frame, Source
from fg_tools.sources.footage import Shot
from fg_tools.sources.tuning import TUNING

log = logging.getLogger(__name__)


class LoggedFrame(NamedTuple):
    """One frame in a bag, not yet decoded."""

    camera: int
    number: int
    stamp_ns: int
    logged_s: float
    message: Any


class CameraTopic:
    """Stamps and decodes one camera's frames, each once, however many sets it stands in."""

    def __init__(self, camera: RigCamera, bag: Bag) -> None:
        self.name, self.topic = camera.name, str(camera.topic)
        self.count = bag.counts[self.topic]
        timed = self.count > 1 and bag.duration_s > 0.001
        self.fps = (self.count - 1) / bag.duration_s if timed else DEFAULT_FPS
        self._camera, self._decoder = camera, ImageDecoder()
        self._number, self._warned = -1, False
        self._shot: Shot | None = None
        head = [
            (ns, m) for _, ns, m in islice(bag.messages([self.topic]), TUNING.frames_tried) if m
        ]
        self._check_readable([message for _, message in head])
        # Some drivers leave every stamp at zero, whereas a simulation only starts there.
        self._stamped = any(messages.stamp_ns(message) for _, message in head)
        self.delay_ns = min(ns - self.stamp_ns(message, ns) for ns, message in head)
        """Log time less stamp: the camera's latency, and the difference of the two clocks."""

    def stamp_ns(self, message: Any, logged_ns: int) -> int:
        """A frame's time on the camera's own clock."""
        return messages.stamp_ns(message) if self._stamped else logged_ns

    def decode(self, frame: LoggedFrame | None, full: bool = False) -> Shot | None:
        """In `full`, or as far as the camera's stage needs. None for no frame or a broken one."""
        if frame is None:
            return None
        if frame.number != self._number:
            self._number, self._shot = frame.number, None
            try:
                image = self._decoder.read(frame.message)
                image = decoded(image) if full else prepared(image, self._camera)
                self._shot = Shot(frame.number, frame.stamp_ns, image)
            except InputError as error:
                if not self._warned:
                    log.warning(
                        "%s, frame %d: %s; leaving such frames out", self.name, frame.number, error
                    )
                self._warned = True
        return self._shot

    def _check_readable(self, head: list[Any]) -> None:
        problem = "its messages are damaged"
        for message in head:
            try:
                ImageDecoder().decode(message)
                return
            except InputError as error:
                problem = str(error)
        raise InputError(f"{self.name}: {self.topic}: {problem}")


def logged_frames(bag: Bag, cameras: Mapping[int, CameraTopic]) -> Iterator[LoggedFrame]:
    """One pass over the frames of these cameras, which are keyed by their place in the rig."""
    numbers: Counter[str] = Counter()
    for topic, logged_ns, message in bag.messages({each.topic for each in cameras.values()}):
        for index, each in cameras.items():
            if each.topic == topic and message is not None:
                stamp_ns = each.stamp_ns(message, logged_ns)
                yield LoggedFrame(index, numbers[topic], stamp_ns, logged_ns / SECOND, message)
        numbers[topic] += 1


class _TopicSource:
    """One camera of a bag, as a `Source`. Its times are the header stamps."""

    live = False

    def __init__(self, topic: CameraTopic, bag: Bag) -> None:
        self._topic, self._path = topic, bag.path
        self.fps = topic.fps
        self.count: int | None = topic.count

    def __iter__(self) -> Iterator[Frame]:
        with closing(Bag(self._path)) as bag:
            for frame in logged_frames(bag, {0: self._topic}):
                shot = self._topic.decode(frame, full=True)
                yield frame.stamp_ns / SECOND, shot.image if shot else None


def bag_cameras(rig: Rig | RigDraft, path: str) -> tuple[tuple[RigCamera, ...], list[Source]]:
    """The cameras with as much calibration as the bag has, and a source for each."""
    with closing(Bag(path)) as bag:
        cameras = cameras_in_bag(rig.cameras, bag, rig.world_frame, required=False)
        return cameras, [_TopicSource(CameraTopic(camera, bag), bag) for camera in cameras]
