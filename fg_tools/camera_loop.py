"""One camera's side of the feedback loop, for the offline pipeline and the camera node alike.

A frame is classified once and learned from at most once, however often fusion uses its evidence:

- It is learned with the feedback of the set in which it was fresh. Most frames are not learned
  from, and need none.
- If fusion answers a later frame first, it was in no set as a fresh frame, and is not learned.
- If fusion does not answer at all, it is learned without feedback.
"""

from collections.abc import Callable
from typing import Generic, TypeVar

from fg_core.arrays import Image
from fg_core.encoded import InputImage
from fg_planar import CameraStage, MaskStage, PendingFrame, Segmentation

T = TypeVar("T")

MAX_WAITING = 32
"""No more frames than this wait for feedback, which bounds memory."""


class CameraLoop(Generic[T]):
    """Keeps a stage's classified frames by stamp, each with a `context` of the caller's."""

    def __init__(self, stage: CameraStage | MaskStage) -> None:
        self.stage = stage
        self._waiting: dict[int, tuple[PendingFrame, T]] = {}
        self._newest: tuple[int, PendingFrame] | None = None

    def classify(self, image: InputImage, stamp_ns: int, time_s: float, context: T) -> PendingFrame:
        """Classify a frame, which then waits for `finish`."""
        frame = self.stage.classify(image, time_s)
        self._waiting.pop(stamp_ns, None)
        self._waiting[stamp_ns], self._newest = (frame, context), (stamp_ns, frame)
        if len(self._waiting) > MAX_WAITING + 1:
            del self._waiting[next(iter(self._waiting))]
        return frame

    def classified(self, stamp_ns: int) -> PendingFrame | None:
        """The newest frame, if it has this stamp. Its evidence serves again as a stand-in."""
        return self._newest[1] if self._newest and self._newest[0] == stamp_ns else None

    def waiting(self, stamp_ns: int) -> PendingFrame | None:
        """The frame with this stamp, if it still waits for feedback."""
        return self._waiting[stamp_ns][0] if stamp_ns in self._waiting else None

    def all_waiting(self) -> list[tuple[int, PendingFrame, T]]:
        """The stamp, frame and context of each frame that waits, oldest first."""
        return [(stamp_ns, *waiting) for stamp_ns, waiting in self._waiting.items()]

    def wants_feedback(self, frame: PendingFrame) -> bool:
        """Whether the oldest waiting frame would be learned from. If not, only its mask gains."""
        return isinstance(self.stage, CameraStage) and self.stage.wants_feedback(frame)

    def finish(self, stamp_ns: int, feedback: Image | None) -> tuple[Segmentation, T]:
        """Learn from a waiting frame, and forget the frames before it."""
        while (oldest := next(iter(self._waiting))) != stamp_ns:
            del self._waiting[oldest]
        frame, context = self._waiting.pop(stamp_ns)
        return self.stage.finish(frame, feedback), context

    def finish_overdue(self, is_overdue: Callable[[T], bool]) -> list[tuple[Segmentation, T]]:
        """Learn without feedback from the oldest frames, while they are overdue or too many."""
        finished = []
        for stamp_ns, (_, context) in list(self._waiting.items()):
            if len(self._waiting) <= MAX_WAITING and not is_overdue(context):
                break
            finished.append(self.finish(stamp_ns, None))
        return finished
