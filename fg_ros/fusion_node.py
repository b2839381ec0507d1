"""The fusion node: every camera's evidence in; the volume and each camera's feedback out."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import fg_volumetric
from fg_core import messages
from fg_core.arrays import Image
from fg_core.errors import InputError
from fg_core.evidence import NO_OPINION, Evidence
from fg_core.messages import Message
from fg_core.rig import Rig
from fg_core.sync import FrameSet, Synchroniser
from fg_ros import frames
from fg_ros.calibrations import LiveCalibration
from fg_ros.fusion_health import FusionHealth
from fg_ros.graph import check_features
from fg_ros.images import IMAGE
from fg_ros.interfaces import INPUT_DEPTH, Output, interface, make
from fg_ros.matched import MatchedSubscription
from fg_ros.names import optical_frame
from fg_ros.node import StageNode, Status, Watchdog
from fg_ros.outputs import VolumeOutputs, unknown_volume
from fg_ros.parameters import Parameters
from fg_ros.warm import warm

_POLL_S = 0.02


@dataclass(frozen=True)
class _View:
    header: Message
    evidence: Evidence


class FusionNode(StageNode):
    """Fuses each set at its deadline, with the cameras that it has."""

    def __init__(self, rig: Rig) -> None:
        super().__init__("fusion", rig)
        settings = Parameters(self, "fusion", rig.settings.fusion)
        changed = {"fusion": settings.value, "sync": self.sync.value}
        self._rig = rig = replace(rig, settings=rig.settings.model_copy(update=changed))
        check_features(rig)
        warm("fusion", lambda: fg_volumetric.warm_up(settings.value))
        self._fusion = fg_volumetric.Fusion(rig)
        self._sets: Synchroniser[_View] = Synchroniser(len(rig.cameras), self.sync.value)
        settings.on_change = lambda new: setattr(self._fusion, "settings", new)
        self.sync.on_change = lambda new: setattr(self._sets, "settings", new)

        names = [camera.name for camera in rig.cameras]
        self._unknown = unknown_volume(rig.grid)
        self._watchdog, self._health = Watchdog(self), FusionHealth(names)
        self._outputs = VolumeOutputs(self)
        self._feedback = [Output(self, IMAGE, f"{name}/feedback", INPUT_DEPTH) for name in names]
        self._packed_feedback = [
            Output(self, "fg3d/msg/Feedback", f"{name}/packed_feedback", INPUT_DEPTH)
            for name in names
        ]
        self._start_calibration()
        self._filter = None
        if self.sync.value.policy != "deadline":
            from fg_ros.filters import FilterPolicy

            self._filter = FilterPolicy(len(names), self.sync.value, self._on_filtered)
        self._priors = MatchedSubscription(self, "prior", ["fg3d/msg/Prior"], self._on_prior, True)
        self._readers = [messages.EvidenceReader() for _ in names]
        for index, name in enumerate(names):
            kind, callback = interface("fg3d/msg/Evidence"), partial(self._on_evidence, index)
            self.create_subscription(kind, f"{name}/evidence", callback, INPUT_DEPTH)
        self.every(_POLL_S, self._poll)
        self.start()

    def _start_calibration(self) -> None:
        rig = self._rig
        placed = {optical_frame(self.get_namespace(), c): c.pose for c in rig.cameras if c.pose}
        header = make.header(self.now_ns(), rig.world_frame)
        self._static_frames = frames.broadcast_cameras(self, header, placed)
        from_tf = any(camera.pose is None for camera in rig.cameras)
        poses = frames.PoseListener(self, rig.world_frame) if from_tf else None
        self._calibrations = {
            index: LiveCalibration(self, camera, rig.grid, poses)
            for index, camera in enumerate(rig.cameras)
            if camera.intrinsics is None or camera.pose is None
        }

    def _on_evidence(self, index: int, message: Message) -> None:
        if index in self._calibrations:
            self._calibrations[index].image_frame = message.header.frame_id
        try:
            view = _View(message.header, self._readers[index](message))
        except InputError as error:
            name = self._rig.cameras[index].name
            self.get_logger().warning(f"{name}: {error}", throttle_duration_sec=10)
            return
        # Under another policy, the synchroniser still keeps time for the diagnostics.
        sets = self._sets.add(index, messages.stamp_ns(message), view, time.monotonic())
        if self._filter:
            self._filter.add(index, view)
        else:
            for frame_set in sets:
                self._fuse(frame_set)

    def _poll(self) -> None:
        deadline_s = self._sets.deadline_s
        if deadline_s is not None and deadline_s <= time.monotonic() and not self._filter:
            for frame_set in self._sets.poll(time.monotonic()):
                self._fuse(frame_set)

    def _on_filtered(self, views: Sequence[_View]) -> None:
        self._fuse(FrameSet(min(map(messages.stamp_ns, views)), list(views), [True] * len(views)))

    def _fuse(self, frame_set: FrameSet[_View]) -> None:
        started_s = time.monotonic()
        evidence = [
            view.evidence if view and not self._problem(index) else None
            for index, view in enumerate(frame_set.items)
        ]
        fused = self._fusion.step(evidence, self.stage_time_s(frame_set.stamp_ns))
        header = make.header(frame_set.stamp_ns, self._rig.world_frame)
        self._outputs.publish_cloud(header, fused.volume)
        latency_ns = self.now_ns() - frame_set.stamp_ns
        self._outputs.publish_rest(header, fused.volume)
        for index, view in enumerate(frame_set.items):
            if view and frame_set.fresh[index]:
                self._answer(index, view, fused.feedback[index])
        self._watchdog.feed(frame_set.stamp_ns)
        self._health.count_set(
            fused.volume, fused.reports, latency_ns, time.monotonic() - started_s
        )

    def _answer(self, index: int, view: _View, feedback: Image | None) -> None:
        # Even with nothing to say, so that the camera need not wait.
        if feedback is None:
            feedback = np.full_like(view.evidence.probability, NO_OPINION)
        plain, packed = self._feedback[index], self._packed_feedback[index]
        plain.offer(lambda: messages.image_message(make, view.header, feedback))
        packed.offer(lambda: messages.feedback_message(make, view.header, feedback))

    def _on_prior(self, message: Message) -> None:
        try:
            self._fusion.set_prior(messages.read_prior(message, self._rig.grid))
        except InputError as error:
            self.get_logger().error(f"{self._priors.topic}: {error}", throttle_duration_sec=10)

    def _problem(self, index: int) -> str:
        return self._calibrations[index].problem if index in self._calibrations else ""

    def tick(self) -> None:
        self._priors.refresh()
        for index, calibration in self._calibrations.items():
            if camera := calibration.update():
                self._fusion.set_camera(index, camera)
                self.get_logger().info(f"{camera.name}: calibration taken from ROS")
        if (stamp_ns := self._watchdog.overdue()) is not None:
            header = make.header(stamp_ns, self._rig.world_frame)
            if self._watchdog.fed:
                self._outputs.publish_cloud(header, self._unknown)
            self._outputs.publish_rest(header, self._unknown)

    def statuses(self, elapsed_s: float) -> list[Status]:
        now_s, count = time.monotonic(), len(self._rig.cameras)
        timings = [self._sets.timing(index, now_s) for index in range(count)]
        problems = [self._problem(index) for index in range(count)]
        return self._health.statuses(elapsed_s, timings, problems, self._watchdog.stale)
