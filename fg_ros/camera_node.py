"""The camera node: images in, evidence out; feedback in, masks and blobs out."""

import threading
import time
from dataclasses import dataclass, replace

import fg_planar
from fg_core import messages
from fg_core.arrays import Image
from fg_core.errors import InputError
from fg_core.messages import Message
from fg_core.rig import Rig, RigCamera
from fg_planar import persistence
from fg_ros.camera_health import CameraHealth
from fg_ros.images import COMPRESSED, IMAGE, ImageReader
from fg_ros.interfaces import INPUT_DEPTH, Output, make
from fg_ros.matched import MatchedSubscription
from fg_ros.names import image_topic
from fg_ros.node import StageNode, Status
from fg_ros.parameters import Parameters
from fg_ros.warm import warm
from fg_tools.cameras import open_stage
from fg_tools.sources import read_image

_MAX_WAITING = 32


@dataclass
class _Waiting:
    header: Message
    image: Image
    seen: fg_planar.PendingFrame
    since_s: float


class CameraNode(StageNode):
    """Keeps each frame until its feedback comes, and goes on alone when none does."""

    def __init__(self, rig: Rig, camera: RigCamera) -> None:
        super().__init__(f"camera_{camera.name}", rig)
        settings = Parameters(self, "camera", camera.settings)
        still = Parameters(self, "persistence", rig.settings.persistence)
        self.camera = camera = replace(camera, settings=settings.value)
        warm(f"{camera.settings.method} camera", lambda: fg_planar.warm_up(camera.settings))
        self.stage = open_stage(camera)
        roi = read_image(camera.roi, grey=True) if camera.roi else None
        self.record = persistence.PersistenceRecord(still.value, roi)
        self.lock = threading.Lock()
        """Held while the stage or the record is in use: services run on another thread."""
        self.header: Message = None
        """That of the newest image."""
        settings.on_change = lambda new: setattr(self.stage, "settings", new)

        name, remote = camera.name, camera.host is not None
        self._waiting: dict[int, _Waiting] = {}
        self._read_image, self._read_feedback = ImageReader(), ImageReader()
        self._write_evidence = messages.EvidenceWriter(make, network=remote)
        self._evidence = Output(self, "fg3d/msg/Evidence", f"{name}/evidence", INPUT_DEPTH)
        self._probability = Output(self, IMAGE, f"{name}/probability")
        self._mask = Output(self, IMAGE, f"{name}/mask")
        self._background = Output(self, IMAGE, f"{name}/background", depth=1)
        self._blobs = Output(self, "fg3d/msg/Blobs", f"{name}/blobs")
        topic, kind = ("packed_feedback", "fg3d/msg/Feedback") if remote else ("feedback", IMAGE)
        self._feedback = MatchedSubscription(self, f"{name}/{topic}", [kind], self._on_feedback)
        topic = image_topic(camera)
        kinds = [COMPRESSED, IMAGE] if topic.endswith("/compressed") else [IMAGE, COMPRESSED]
        self._images = MatchedSubscription(
            self, topic, kinds, self._on_image, fallback=f"{topic}/compressed"
        )
        self._health = CameraHealth(name, self._images)
        self.every(1.0, self._show_background)
        self.start()

    def _on_image(self, message: Message) -> None:
        started_s, header = time.monotonic(), message.header
        if messages.stamp_ns(message) == 0:
            header.stamp = make.time(self.now_ns())
        try:
            if self.header and header.stamp == self.header.stamp:
                raise InputError("it has the stamp of the frame before")
            image = self._read_image(message)
            with self.lock:
                seen = self.stage.classify(image, self.stage_time_s(messages.stamp_ns(message)))
        except InputError as error:
            self._health.count_broken(error)
            return
        evidence, size = seen.evidence, (image.shape[1], image.shape[0])
        self._evidence.offer(lambda: self._write_evidence(header, evidence, size))
        self._probability.offer(lambda: messages.image_message(make, header, evidence.probability))
        self._waiting[messages.stamp_ns(message)] = _Waiting(header, image, seen, started_s)
        self.header = header
        self._finish_overdue()
        self._health.count_frame(seen.time_s, time.monotonic() - started_s)

    def _on_feedback(self, message: Message) -> None:
        stamp_ns = messages.stamp_ns(message)
        if stamp_ns not in self._waiting:
            return
        try:
            packed = getattr(message, "feedback", None)
            feedback = messages.unpack(packed) if packed else self._read_feedback(message)
            # Fusion has passed over the frames before this one, so theirs will never come.
            while (oldest := next(iter(self._waiting))) != stamp_ns:
                del self._waiting[oldest]
            self._finish(self._waiting.pop(stamp_ns), feedback)
        except InputError as error:
            self.get_logger().warning(f"unusable feedback: {error}", throttle_duration_sec=10)

    def _finish_overdue(self) -> None:
        wait_s = self.sync.value.feedback_wait_s if self._feedback.publishers else 0.0
        for stamp_ns, frame in list(self._waiting.items()):
            if time.monotonic() - frame.since_s < wait_s and len(self._waiting) <= _MAX_WAITING:
                break
            self._health.alone += 1
            self._finish(self._waiting.pop(stamp_ns), None)

    def _finish(self, frame: _Waiting, feedback: Image | None) -> None:
        with self.lock:
            view = self.stage.finish(frame.seen, feedback)
        self._mask.offer(lambda: messages.image_message(make, frame.header, view.mask))
        self._blobs.offer(lambda: messages.blobs_message(make, frame.header, view.blobs))
        # Last, when fusion no longer needs the cores for this set.
        if not self.camera.masks:
            with self.lock:
                self.record.update(frame.image, view.time_s)

    def _show_background(self) -> None:
        if (
            self._background.wanted
            and self.header
            and isinstance(self.stage, fg_planar.CameraStage)
        ):
            with self.lock:
                image = self.stage.background()
                if image is not None:
                    self._background.publish(messages.image_message(make, self.header, image))

    def tick(self) -> None:
        self._images.refresh()
        self._feedback.refresh()
        self._finish_overdue()

    def statuses(self, elapsed_s: float) -> list[Status]:
        frozen = getattr(self.stage, "frozen", False)
        connected = self._evidence.wanted and self._feedback.publishers > 0
        return [self._health.status(elapsed_s, frozen, connected)]
