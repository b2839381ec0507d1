"""The fusion node's connection to one camera node: evidence in, feedback out, and vouching."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rclpy.node import Node

from fg_core import messages
from fg_core.arrays import Image
from fg_core.errors import InputError
from fg_core.evidence import NO_OPINION, Evidence
from fg_core.messages import Message
from fg_core.messages.cdr import make_plain
from fg_core.rig import RigCamera
from fg_core.sync import SECOND
from fg_ros.images import IMAGE
from fg_ros.interfaces import HEADER, INPUT_DEPTH, Output, interface, make
from fg_ros.matched import MatchedSubscription
from fg_ros.service_calls import call_all
from fg_tools.camera_loop import MAX_WAITING

_FULL, _PLAIN = "fg3d/msg/FullEvidence", "fg3d/msg/Evidence"
_VOUCH = "fg3d/srv/Vouch"
_ANSWER_S = 5.0
_RECENT_S = 2.0
_KEPT_SETS = 8
"""A camera may ask about a frame until so many later ones have been fused."""


@dataclass(frozen=True)
class StampedEvidence:
    """One frame's evidence."""

    evidence: Evidence
    stamp_ns: int
    """On the clock that all cameras share: the camera's `time_offset_s` is added."""
    image_header: Message
    """As the camera stamped it. Feedback goes back under this."""

    @property
    def header(self) -> Message:
        """For message_filters, which reads its stamp here."""
        return make.header(self.stamp_ns, self.image_header.frame_id)


class CameraLink:
    """Reads `<camera>/full_evidence`, or `<camera>/evidence` while only that is published.

    The latter, as from an old bag, does not say whether its background is the empty room. It counts
    as vouched for once `vouch_all` has been called, or if the camera gives ready-made masks.
    """

    def __init__(
        self, node: Node, camera: RigCamera, on_evidence: Callable[[StampedEvidence], None]
    ) -> None:
        self.name = name = camera.name
        self.newest: StampedEvidence | None = None
        self.problem = ""
        """Why its newest message was refused; empty if it was not."""
        self._camera, self._on_evidence = camera, on_evidence
        self._read = messages.EvidenceReader(plain_is_vouched=bool(camera.masks))
        self._arrived_s, self._is_plain = float("-inf"), False
        self._feedback = Output(node, IMAGE, f"{name}/feedback", INPUT_DEPTH)
        self._packed = Output(node, "fg3d/msg/Feedback", f"{name}/packed_feedback", INPUT_DEPTH)
        self._requested: deque[int] = deque(maxlen=MAX_WAITING)
        self._unsent: dict[int, tuple[StampedEvidence, Callable[[], Image | None]]] = {}
        self._requests = MatchedSubscription(
            node,
            f"{name}/feedback_request",
            [HEADER],
            self._on_request,
            depth=MAX_WAITING,
            plain=True,
        )
        self._vouch: Any = node.create_client(interface(_VOUCH), f"{name}/vouch")
        self.subscription = MatchedSubscription(
            node,
            f"{name}/full_evidence",
            [_FULL, _PLAIN],
            self._on_message,
            fallback=f"{name}/evidence",
            plain=True,
        )

    @property
    def recent(self) -> StampedEvidence | None:
        """The newest evidence, unless the camera has fallen silent."""
        return self.newest if time.monotonic() - self._arrived_s < _RECENT_S else None

    def refresh(self) -> None:
        """Call it several times a second."""
        self.subscription.refresh()
        self._requests.refresh()

    def answer(self, frame: StampedEvidence, feedback: Callable[[], Image | None]) -> None:
        """Send a frame's feedback if it is wanted, or once the camera asks for it.

        It is always wanted by a camera that does not ask, and by any further subscriber.
        """
        stamp_ns = frame.stamp_ns - self._camera.time_offset_ns
        subscribers = self._feedback.subscribers + self._packed.subscribers
        if stamp_ns in self._requested or subscribers > 1 or not self._requests.publishers:
            self._send(frame, feedback())
        else:
            self._unsent[stamp_ns] = frame, feedback
            if len(self._unsent) > _KEPT_SETS:
                del self._unsent[next(iter(self._unsent))]

    def _on_request(self, header: Message) -> None:
        stamp_ns = header.stamp.sec * SECOND + header.stamp.nanosec
        if unsent := self._unsent.pop(stamp_ns, None):
            self._send(unsent[0], unsent[1]())
        else:
            self._requested.append(stamp_ns)

    def _send(self, frame: StampedEvidence, feedback: Image | None) -> None:
        """Even if there is no feedback, so that the camera need not wait."""
        if feedback is None:
            feedback = np.full_like(frame.evidence.probability, NO_OPINION)
        header = frame.image_header
        self._feedback.offer(lambda: messages.image_message(make_plain, header, feedback))
        self._packed.offer(lambda: messages.feedback_message(make_plain, header, feedback))

    def _on_message(self, message: Message) -> None:
        try:
            evidence, self.problem = self._read(message), ""
        except InputError as error:
            self.problem = str(error)
            return
        stamp_ns = messages.stamp_ns(message) + self._camera.time_offset_ns
        self.newest = StampedEvidence(evidence, stamp_ns, message.header)
        self._arrived_s, self._is_plain = time.monotonic(), not hasattr(message, "evidence")
        self._on_evidence(self.newest)

    @staticmethod
    def vouch_all(links: Sequence["CameraLink"]) -> dict[str, str]:
        """Tell every camera that the room is empty now. Returns, by name, why any did not take it.

        It blocks, so call it from another thread than the one that spins the links' node.
        """
        calls: dict[str, tuple[Any, Any]] = {}
        failures = {}
        for link in (link for link in links if not link._camera.masks):
            if (frame := link.recent) is None:
                failures[link.name] = "no images come from it"
            elif link._is_plain:
                link._read.plain_is_vouched = True
            else:
                stamp = make.time(frame.stamp_ns - link._camera.time_offset_ns)
                request = interface(_VOUCH).Request(stamp=stamp)
                calls[link.name] = link._vouch, request
        return failures | call_all(calls, _ANSWER_S)
