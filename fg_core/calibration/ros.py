"""CameraInfo and TF messages, from rclpy or from a bag, as intrinsics and poses."""

from dataclasses import replace
from typing import Any

import numpy as np

from fg_core.calibration.checked import MAX_SIDE_PX, make_intrinsics, make_pose, numbers, pose_at
from fg_core.camera import Intrinsics, Pose
from fg_core.errors import InputError


def intrinsics_from_info(info: Any, rectified: bool = False) -> Intrinsics:
    """The lens of the images that go with a CameraInfo, after its ROI and binning."""
    size, roi = (info.width, info.height), info.roi
    if rectified:
        full = make_intrinsics(size, numbers(info.p, "P", 3, 4)[:, :3], None, None)
    else:
        full = make_intrinsics(size, info.k, info.distortion_model, info.d)
    if roi.width and roi.height:
        x, y, width, height = roi.x_offset, roi.y_offset, roi.width, roi.height
        if rectified and roi.do_rectify and (width, height) != size:
            x, y, width, height = _rectified_roi(info)
        if not (0 < width <= MAX_SIDE_PX and 0 < height <= MAX_SIDE_PX):
            raise InputError(f"CameraInfo's roi has an impossible size, {width}×{height}")
        shift = np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]])
        full = replace(full, width=width, height=height, K=shift @ full.K)
    bin_x, bin_y = max(info.binning_x, 1), max(info.binning_y, 1)
    width, height = max(full.width // bin_x, 1), max(full.height // bin_y, 1)
    # Pixels left over by binning are dropped, not spread over the image.
    return replace(full, width=width * bin_x, height=height * bin_y).resized(width, height)


def rectification(R: Any) -> Pose:
    """From a camera's optical frame to that of its rectified images. An unset R is none."""
    return make_pose(R if np.any(numbers(R, "R")) else np.eye(3), np.zeros(3))


def pose_from_transform(transform: Any) -> Pose:
    """A camera's pose from the geometry_msgs/Transform of its optical frame in the world frame."""
    at, turn = transform.translation, transform.rotation
    return pose_at([at.x, at.y, at.z], [turn.x, turn.y, turn.z, turn.w])


def _rectified_roi(info: Any) -> tuple[int, int, int, int]:
    """The box around the rectified corners of the raw ROI, as image_geometry takes it."""
    import cv2

    raw, roi = (
        make_intrinsics((info.width, info.height), info.k, info.distortion_model, info.d),
        info.roi,
    )
    left, top = roi.x_offset, roi.y_offset
    right, bottom = left + roi.width, top + roi.height
    corners = np.array([[[left, top], [right, top], [right, bottom], [left, bottom]]], float)
    undistort = cv2.fisheye.undistortPoints if raw.model == "equidistant" else cv2.undistortPoints
    points = undistort(
        corners, raw.K, raw.D, R=rectification(info.r).R, P=numbers(info.p, "P", 3, 4)
    )
    low, high = np.ceil(points.reshape(4, 2).min(0)), np.floor(points.reshape(4, 2).max(0))
    x, y, width, height = map(int, [*low, *(high - low)])
    return x, y, width, height
