"""fusion_node: every camera's evidence in; the volume and each camera's feedback out."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import fg_volumetric
from fg_core import messages
from fg_core.errors import InputError
from fg_core.messages import Message
from fg_core.rig import Rig
from fg_core.robots import Robots, warm_up_robots
from fg_core.sync import FrameSet, Synchroniser
from fg_core.topics import ROOM_IS_EMPTY
from fg_ros import frames
from fg_ros.accepting import AcceptServices
from fg_ros.calibrations import LiveCalibration
from fg_ros.camera_link import CameraLink, StampedEvidence
from fg_ros.diagnostics import Status
from fg_ros.fusion_health import FusionHealth
from fg_ros.graph import Graph, Process, check_features
from fg_ros.interfaces import interface, make, now_ns
from fg_ros.matched import MatchedSubscription
from fg_ros.names import optical_frame
from fg_ros.node import StageNode, WarmUps
from fg_ros.outputs import VolumeOutputs, unknown_volume
from fg_ros.parameters import Parameters
from fg_ros.robot_link import RobotLink
from fg_ros.warm import warm
from fg_ros.watchdog import Watchdog
from fg_tracking.events.separation import warm_up_separation


class FusionNode(StageNode):
    """Fuses each set at its deadline, with the cameras that it has."""

    @staticmethod
    def warm_ups(rig: Rig, process: Process) -> WarmUps:
        robots = {"robot": warm_up_robots, "separation": warm_up_separation} if rig.robots else {}
        return {"fusion": partial(fg_volumetric.warm_up, rig.settings.fusion), **robots}

    def __init__(self, graph: Graph, process: Process) -> None:
        super().__init__(graph, process)
        rig = graph.rig
        settings = Parameters(self, "fusion", rig.settings.fusion)
        changed = {"fusion": settings.value, "sync": self.sync.value}
        self._rig = rig = replace(rig, settings=rig.settings.model_copy(update=changed))
        check_features(rig)
        warm("fusion", lambda: fg_volumetric.warm_up(settings.value))
        self._fusion = fg_volumetric.Fusion(rig)
        robots = Robots(rig.robots, rig.world_frame)
        self._sets = Synchroniser[StampedEvidence](len(rig.cameras), self.sync.value)
        settings.on_change = lambda new: setattr(self._fusion, "settings", new)
        self.sync.on_change = lambda new: setattr(self._sets, "settings", new)
        self._unknown, self._watchdog = unknown_volume(rig.grid), Watchdog(self, self.sync)
        self._filter = None
        if self.sync.value.policy != "deadline":
            from fg_ros.filters import FilterPolicy

            self._filter = FilterPolicy(len(rig.cameras), self.sync.value, self._on_filtered)

        self.claim_outputs()
        self._outputs = VolumeOutputs(self, rig)
        self._robots = RobotLink(self, rig, robots) if rig.robots else None
        self._accepting = AcceptServices(self, self._fusion, self._unknown)
        self._collision_objects = None
        if find_spec("moveit_msgs"):
            from fg_ros.moveit import CollisionObjects

            self._collision_objects = CollisionObjects(self, rig.settings.moveit)
        self._start_calibration()
        self._priors = MatchedSubscription(self, "prior", ["fg3d/msg/Prior"], self._on_prior, True)
        self._links = [
            CameraLink(self, camera, partial(self._on_evidence, index))
            for index, camera in enumerate(rig.cameras)
        ]
        service = self.resolve_service_name(ROOM_IS_EMPTY)
        self.side.create_service(interface("std_srvs/srv/Trigger"), service, self._room_is_empty)
        self._health = FusionHealth(self._links, service)
        self.start()

    def _start_calibration(self) -> None:
        rig = self._rig
        placed = {optical_frame(self.get_namespace(), c): c.pose for c in rig.cameras if c.pose}
        header = make.header(now_ns(self), rig.world_frame)
        self._static_frames = frames.broadcast_cameras(self, header, placed)
        from_tf = any(camera.pose is None for camera in rig.cameras)
        poses = frames.PoseListener(self, rig.world_frame) if from_tf else None
        self._calibrations = {
            index: LiveCalibration(self, camera, rig.grid, poses)
            for index, camera in enumerate(rig.cameras)
            if camera.intrinsics is None or camera.pose is None
        }

    def _on_evidence(self, index: int, frame: StampedEvidence) -> None:
        if index in self._calibrations:
            self._calibrations[index].image_frame = frame.image_header.frame_id
        # Under another policy, the synchroniser still keeps time for the diagnostics.
        sets = self._sets.add(index, frame.stamp_ns, frame, time.monotonic())
        if self._filter:
            self._filter.add(index, frame)
        else:
            for frame_set in sets:
                self._fuse(frame_set)

    def deadline_s(self) -> float | None:
        return None if self._filter else self._sets.deadline_s

    def at_deadline(self) -> None:
        for frame_set in self._sets.poll(time.monotonic()):
            self._fuse(frame_set)

    def _on_filtered(self, found: Sequence[StampedEvidence]) -> None:
        stamp_ns = min(frame.stamp_ns for frame in found)
        self._fuse(FrameSet(stamp_ns, list(found), [True] * len(found)))

    def _fuse(self, frame_set: FrameSet[StampedEvidence]) -> None:
        started_s = time.monotonic()
        evidence = [
            frame.evidence if frame and not self._calibration_problem(index) else None
            for index, frame in enumerate(frame_set.items)
        ]
        poses = self._robots.poses(frame_set.stamp_ns) if self._robots else []
        with self._accepting.lock:
            fused = self._fusion.step(evidence, self.stage_time_s(frame_set.stamp_ns), poses)
            self._accepting.volume = fused.volume
        if self._robots:
            self._robots.publish(frame_set.stamp_ns, fused)
        header = make.header(frame_set.stamp_ns, self._rig.world_frame)
        self._outputs.publish_cloud(header, fused.volume)
        latency_ns = now_ns(self) - frame_set.stamp_ns
        self._outputs.publish_rest(header, fused.volume, fused.accepted)
        for index, frame in enumerate(frame_set.items):
            if frame and frame_set.fresh[index]:
                self._links[index].answer(frame, partial(fused.feedback_for, index))
        if self._collision_objects:
            self._collision_objects.publish(header, fused.volume, fused.accepted)
        if self._robots:
            self._robots.show(header, fused.robots)
        self._watchdog.feed(frame_set.stamp_ns)
        self._health.count_set(
            fused.volume, fused.reports, latency_ns, time.monotonic() - started_s
        )

    def _on_prior(self, message: Message) -> None:
        try:
            self._fusion.set_prior(messages.read_prior(message, self._rig.grid))
        except InputError as error:
            self.get_logger().error(f"{self._priors.topic}: {error}", throttle_duration_sec=10)

    def _room_is_empty(self, _: Any, response: Any) -> Any:
        failures = CameraLink.vouch_all(self._links)
        response.success = not failures
        response.message = "every camera has taken its view for the empty room"
        if failures:
            reasons = "; ".join(f"{name}: {reason}" for name, reason in failures.items())
            done = len(self._links) - len(failures)
            response.message = f"only {done} of {len(self._links)} cameras took it. {reasons}"
        return response

    def _calibration_problem(self, index: int) -> str:
        return self._calibrations[index].problem if index in self._calibrations else ""

    def tick(self) -> None:
        self._priors.refresh()
        if self._robots:
            self._robots.tick()
        for link in self._links:
            link.refresh()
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
        now_s, count = time.monotonic(), len(self._links)
        timings = [self._sets.timing(index, now_s) for index in range(count)]
        problems = [self._calibration_problem(index) for index in range(count)]
        statuses = self._health.statuses(elapsed_s, timings, problems, self._watchdog.stale)
        return statuses + (self._robots.statuses() if self._robots else [])


NODE = FusionNode
