"""Calibration that the rig file leaves to CameraInfo and TF, as it arrives and changes."""

import time

import numpy as np
from rclpy.node import Node

from fg_core.camera import Camera
from fg_core.errors import InputError
from fg_core.grid import Grid
from fg_core.messages import Message
from fg_core.rig import RigCamera
from fg_ros.frames import PoseListener
from fg_ros.matched import MatchedSubscription

_RECHECK_S = 1.0
# TF from an estimator trembles, and fusion takes a while to take in a new pose.
_SAME_M, _SAME_RADIANS = 0.003, 0.001


class LiveCalibration:
    """One camera's. `problem` says why it is not usable, and is empty if it is."""

    def __init__(self, node: Node, camera: RigCamera, grid: Grid, poses: PoseListener | None):
        self._camera, self._grid, self._poses = camera, grid, poses
        self.image_frame = ""
        """The frame in the header of the camera's images."""
        self.problem = "waiting for its calibration"
        self._info: Message = None
        self._last_transform: Message = None
        self._checked: Camera | None = None
        self._checked_s = 0.0
        self._infos = None
        if camera.intrinsics is None and camera.camera_info:
            kinds = ["sensor_msgs/msg/CameraInfo"]
            self._infos = MatchedSubscription(node, camera.camera_info, kinds, self._keep, True)

    def _keep(self, info: Message) -> None:
        self._info = info

    def update(self) -> Camera | None:
        """The camera model, if it is new. Call it several times a second."""
        if self._infos:
            self._infos.refresh()
        if self._checked and time.monotonic() - self._checked_s < _RECHECK_S:
            return None
        self._checked_s = time.monotonic()
        try:
            if self._infos and self._info is None:
                raise InputError(f"no CameraInfo has come on {self._infos.topic}")
            transform = self._transform()
            if self._checked and _same(
                self._checked, self._camera.calibrated(self._info, transform)
            ):
                self.problem = ""
                return None
            self._checked = self._camera.calibrated(self._info, transform, self._grid)
        except InputError as error:
            self.problem = str(error)
            return None
        self.problem = ""
        return self._checked

    def _transform(self) -> Message:
        if self._camera.pose or self._poses is None:
            return None
        frame = (
            self._camera.frame or self.image_frame or (self._info and self._info.header.frame_id)
        )
        if not frame:
            raise InputError("no image has named its TF frame; the rig can give it as `frame`")
        try:
            self._last_transform = self._poses.transform(frame)
        except InputError:
            # TF forgets all when a bag loops, but the camera has not moved.
            if self._last_transform is None:
                raise
        return self._last_transform


def _same(a: Camera, b: Camera) -> bool:
    lens, other = a.intrinsics, b.intrinsics
    return (
        (lens.width, lens.height, lens.model) == (other.width, other.height, other.model)
        and np.array_equal(lens.K, other.K)
        and np.array_equal(lens.D, other.D)
        and np.allclose(a.pose.position, b.pose.position, rtol=0, atol=_SAME_M)
        and np.allclose(a.pose.R, b.pose.R, rtol=0, atol=_SAME_RADIANS)
    )
