"""camera_node: images in, evidence out; feedback in, masks and blobs out."""

import threading
import time
from dataclasses import dataclass, replace
from functools import partial

import fg_planar
import fg_tracking
from fg_core import messages
from fg_core.decoding import ImageDecoder
from fg_core.encoded import InputImage
from fg_core.errors import InputError
from fg_core.evidence import Condition, Evidence
from fg_core.messages import Message
from fg_core.messages.cdr import make_plain
from fg_core.rig import Rig
from fg_planar import Segmentation, persistence
from fg_ros.blob_tracker import BlobTrackerNode
from fg_ros.camera_health import CameraHealth
from fg_ros.camera_services import CameraServices
from fg_ros.diagnostics import Status
from fg_ros.graph import Graph, Process
from fg_ros.images import COMPRESSED, IMAGE, ImageReader
from fg_ros.interfaces import HEADER, INPUT_DEPTH, Output, make, now_ns
from fg_ros.matched import MatchedSubscription
from fg_ros.model_store import ModelStore
from fg_ros.names import image_topic
from fg_ros.node import StageNode, WarmUps, every
from fg_ros.parameters import Parameters
from fg_ros.warm import warm
from fg_tools.camera_loop import MAX_WAITING, CameraLoop
from fg_tools.cameras import prepared
from fg_tools.sources import read_image

_RECORD_TURNS = 5
"""A record takes in every fifth frame at 25 Hz. Cameras start in turn, to spread that load."""
_RECORD_LATER_S = 0.015
"""That work waits until the other cameras have classified their frames, and a core is free."""
_PATIENCE_S = 0.12
"""Fusion never answers a frame that came too late. After this, the later ones are asked about."""


@dataclass
class _Arrival:
    header: Message
    at_s: float
    requested: bool = False


class CameraNode(StageNode):
    """Keeps each frame that needs feedback until that comes, and goes on alone when none does."""

    @staticmethod
    def warm_ups(rig: Rig, process: Process) -> WarmUps:
        settings = process.cameras[0].settings
        return {
            f"{settings.method} camera": partial(fg_planar.warm_up, settings),
            "persistence": persistence.warm_up,
            "tracking": partial(fg_tracking.warm_up, rig.settings.tracking),
        }

    def __init__(self, graph: Graph, process: Process) -> None:
        super().__init__(graph, process)
        rig, [camera] = graph.rig, process.cameras
        settings = Parameters(self, "camera", camera.settings)
        still = Parameters(self, "persistence", rig.settings.persistence)
        self.camera = camera = replace(camera, settings=settings.value)
        warm(f"{camera.settings.method} camera", lambda: fg_planar.warm_up(camera.settings))
        simulated = self.get_parameter("use_sim_time").value
        store = ModelStore(graph.rig_path, rig, camera, self.get_namespace(), simulated)
        self.stage = store.open_stage()
        self._loop = CameraLoop[_Arrival](self.stage)
        roi = read_image(camera.roi, grey=True) if camera.roi else None
        self.record = persistence.PersistenceRecord(still.value, roi)
        place = [each.name for each in rig.cameras].index(camera.name)
        self._record_delay_frames = place % _RECORD_TURNS
        self._unrecorded: tuple[float, InputImage, float] | None = None
        self.lock = threading.Lock()
        """Held while the stage or the record is in use: services run on another thread."""
        self.header: Message = None
        self.evidence: Evidence | None = None
        """With `header`, that of the newest image."""
        settings.on_change = lambda new: setattr(self.stage, "settings", new)

        self.claim_outputs()
        self._camera_services = CameraServices(self, store)
        self._blob_tracker = BlobTrackerNode(self, rig, camera)
        self.companions.append(self._blob_tracker)
        self._make_topics()
        self._health = CameraHealth(camera.name, self._images)
        every(self, 1.0, self._show_background)
        self.start()

    def _make_topics(self) -> None:
        name, remote = self.camera.name, self.camera.host is not None
        self._read_image, self._read_feedback = ImageReader(), ImageDecoder().decode
        self._write_evidence = messages.EvidenceWriter(make_plain, network=remote)
        self._full_evidence = Output(
            self, "fg3d/msg/FullEvidence", f"{name}/full_evidence", INPUT_DEPTH
        )
        self._evidence = Output(self, "fg3d/msg/Evidence", f"{name}/evidence", INPUT_DEPTH)
        self._probability = Output(self, IMAGE, f"{name}/probability")
        self._mask = Output(self, IMAGE, f"{name}/mask")
        self._background = Output(self, IMAGE, f"{name}/background", depth=1)
        self._blobs = Output(self, "fg3d/msg/Blobs", f"{name}/blobs")
        self._requests = Output(self, HEADER, f"{name}/feedback_request", MAX_WAITING)
        topic, kind = ("packed_feedback", "fg3d/msg/Feedback") if remote else ("feedback", IMAGE)
        self._feedback = MatchedSubscription(
            self, f"{name}/{topic}", [kind], self._on_feedback, plain=True
        )
        topic = image_topic(self.camera)
        kinds = [COMPRESSED, IMAGE] if topic.endswith("/compressed") else [IMAGE, COMPRESSED]
        self._images = MatchedSubscription(
            self, topic, kinds, self._on_image, fallback=f"{topic}/compressed"
        )

    @property
    def condition(self) -> Condition:
        return self.evidence.condition if self.evidence else "starting"

    def newest_stamp_ns(self) -> int | None:
        """The stamp of the newest image, or None if the camera has fallen silent."""
        return None if self._health.silent else messages.stamp_ns(self)

    def _on_image(self, message: Message) -> None:
        arrived_s, header = time.monotonic(), message.header
        if messages.stamp_ns(message) == 0:
            header.stamp = make.time(now_ns(self))
        stamp_ns = messages.stamp_ns(message)
        try:
            if self._loop.classified(stamp_ns):
                raise InputError("it has the stamp of the frame before")
            image = prepared(self._read_image(message), self.camera)
            with self.lock:
                if self.header is None:
                    self._camera_services.before_first_frame(stamp_ns)
                time_s = self.stage_time_s(stamp_ns)
                arrival = _Arrival(header, arrived_s)
                evidence = self._loop.classify(image, stamp_ns, time_s, arrival).evidence
                self.header, self.evidence = header, evidence
        except InputError as error:
            self._health.count_broken(error)
            return
        if self._full_evidence.wanted or self._evidence.wanted:
            full = self._write_evidence(header, evidence, image.shape[1::-1])
            self._full_evidence.publish(full)
            self._evidence.offer(lambda: full.evidence)
        self._probability.offer(
            lambda: messages.image_message(make_plain, header, evidence.probability)
        )
        self._move_on()
        self._update_record(image, time_s)
        self._health.count_frame(time_s, time.monotonic() - arrived_s)

    def _on_feedback(self, message: Message) -> None:
        stamp_ns = messages.stamp_ns(message)
        if self._loop.waiting(stamp_ns) is None:
            return
        try:
            if packed := getattr(message, "feedback", None):
                feedback = messages.unpack(packed, messages.MAX_PIXELS)
            else:
                feedback = self._read_feedback(message)
            with self.lock:
                finished = self._loop.finish(stamp_ns, feedback)
        except InputError as error:
            self.get_logger().warning(f"unusable feedback: {error}", throttle_duration_sec=10)
            return
        self._publish_final(*finished)
        self._move_on()

    def _move_on(self) -> None:
        """Finish the frames that need not wait, and ask for the feedback that the rest need."""
        self._finish_overdue()
        waiting = self._loop.all_waiting()
        if not waiting:
            return
        shown = self._mask.wanted or self._blobs.wanted
        with self.lock:
            while waiting and not shown and not self._loop.wants_feedback(waiting[0][1]):
                self._loop.finish(waiting.pop(0)[0], None)
        arrivals = [arrival for _, _, arrival in waiting]
        # Whether a frame is learned from is known only once the one before it is finished.
        expected = arrivals and arrivals[0].requested
        if expected and not shown and time.monotonic() - arrivals[0].at_s < _PATIENCE_S:
            return
        for arrival in arrivals:
            if not arrival.requested:
                self._requests.publish(arrival.header)
                arrival.requested = True

    def _finish_overdue(self) -> None:
        wait_s = self.sync.value.feedback_wait_s if self._feedback.publishers else 0.0
        with self.lock:
            overdue = self._loop.finish_overdue(lambda a: time.monotonic() - a.at_s >= wait_s)
        for finished in overdue:
            self._health.alone += 1
            self._publish_final(*finished)

    def _publish_final(self, final: Segmentation, arrival: _Arrival) -> None:
        self._mask.offer(lambda: messages.image_message(make_plain, arrival.header, final.mask))
        self._blobs.offer(lambda: messages.blobs_message(make_plain, arrival.header, final.blobs))

    def _update_record(self, image: InputImage, time_s: float) -> None:
        self.at_deadline()
        if self._record_delay_frames:
            self._record_delay_frames -= 1
        elif not self.camera.masks:
            self._unrecorded = time.monotonic() + _RECORD_LATER_S, image, time_s
            if not self.record.takes_in(time_s):
                self.at_deadline()

    def deadline_s(self) -> float | None:
        return self._unrecorded[0] if self._unrecorded else None

    def at_deadline(self) -> None:
        unrecorded, self._unrecorded = self._unrecorded, None
        if unrecorded:
            with self.lock:
                self.record.update(*unrecorded[1:])

    def _show_background(self) -> None:
        if self._background.wanted and self.header and not self.camera.masks:
            assert isinstance(self.stage, fg_planar.CameraStage)
            with self.lock:
                if (image := self.stage.background()) is not None:
                    self._background.publish(messages.image_message(make_plain, self.header, image))

    def tick(self) -> None:
        self._images.refresh()
        self._feedback.refresh()
        self._blob_tracker.tick()
        self._move_on()

    def statuses(self, elapsed_s: float) -> list[Status]:
        status = self._health.status(elapsed_s, self.condition)
        status.values |= {
            "frozen": getattr(self.stage, "frozen", False),
            "vouched": self.stage.vouched,
            "fusion_connected": self._full_evidence.wanted and self._feedback.publishers > 0,
        }
        return [status]

    def before_closing(self) -> None:
        self._camera_services.keep_model()


NODE = CameraNode
