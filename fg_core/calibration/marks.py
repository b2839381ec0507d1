"""A camera's pose from measured marks in the room, and the pixels where it sees them."""

from typing import Any

import numpy as np

from fg_core.calibration.checked import make_pose, numbers
from fg_core.calibration.tuning import TUNING
from fg_core.camera import Camera, Intrinsics, Pose
from fg_core.errors import InputError


def pose_from_marks(marks: Any, lens: Intrinsics) -> Pose:
    """`marks` has a row x, y, z, column, row for each. The pose is in their units."""
    import cv2

    values = numbers(marks, "marks")
    if np.shape(marks)[1:] != (5,) or len(marks) < 4:
        raise InputError("marks needs four or more rows of [x, y, z, column, row]")
    points, pixels = map(np.ascontiguousarray, np.hsplit(values.reshape(-1, 5), [3]))
    spread = np.linalg.svd(points - points.mean(0), compute_uv=False)
    if spread[1] <= TUNING.mark_spread_share * spread[0]:
        raise InputError("the marks lie on one line: spread them over the floor")
    undistort = cv2.fisheye.undistortPoints if lens.model == "equidistant" else cv2.undistortPoints
    rays, pinhole = undistort(pixels[None], lens.K, lens.D).reshape(-1, 2), (np.eye(3), np.zeros(5))
    try:
        _, rotation, translation = cv2.solvePnP(points, rays, *pinhole, flags=cv2.SOLVEPNP_SQPNP)
        pose = make_pose(*cv2.solvePnPRefineLM(points, rays, *pinhole, rotation, translation))
    except cv2.error:
        raise InputError("no pose fits the marks: check their pixels") from None
    misses = np.linalg.norm(Camera("", lens, pose).project(points) - pixels, axis=1)
    if not misses.max() <= TUNING.mark_miss_share * lens.width:
        worst = int(np.argmax(misses))
        raise InputError(
            f"no pose fits the marks: {points[worst].tolist()} is {misses[worst]:.0f} pixels off. "
            "Check their measures, and that pixels are of the calibrated image size."
        )
    return pose
