"""A first guess at the space that some cameras watch."""

from typing import Any

import numpy as np

from fg_core.camera import Camera

ROOM_HEIGHT_M = 2.2
TARGET_VOXELS = 2_500_000
_SAMPLES = 48


def guess_volume(cameras: list[Camera]) -> dict[str, Any]:
    """The `volume` of a rig file: where most of the cameras look, from z = 0 up."""
    low, high = np.array([-2.0, -2.0, 0.0]), np.array([2.0, 2.0, ROOM_HEIGHT_M])
    if len(cameras) > 1:
        positions = np.array([camera.pose.position for camera in cameras])
        target = _target(cameras)
        reach = float(np.linalg.norm(positions - target, axis=1).max())
        fractions = np.indices((_SAMPLES,) * 3).reshape(3, -1).T / (_SAMPLES - 1)
        points = target + (2 * fractions - 1) * reach
        floor_in_sight = (
            reach > 1.5 and positions[:, 2].min() >= 0 and abs(target[2]) < ROOM_HEIGHT_M
        )
        if floor_in_sight:
            points[:, 2] = fractions[:, 2] * ROOM_HEIGHT_M
        views = np.sum([camera.sees(points) for camera in cameras], axis=0)
        shared = points[views >= min(max(2, np.ceil(0.6 * len(cameras))), 4, views.max())]
        if len(shared) > 8 and np.ptp(shared, axis=0).min() > 0:
            low, high = np.percentile(shared, [2, 98], axis=0)
            if floor_in_sight:
                low[2], high[2] = 0, ROOM_HEIGHT_M
    size = float(f"{(np.prod(high - low) / TARGET_VOXELS) ** (1 / 3):.0e}")
    digits = int(-np.floor(np.log10(size))) - 1
    return {
        "min": (low.round(digits) + 0.0).tolist(),
        "max": high.round(digits).tolist(),
        "voxel_size": size,
    }


def _target(cameras: list[Camera]) -> Any:
    """The point nearest to all optical axes. Parallel axes meet 3 m ahead."""
    matrix, right_side = np.zeros((3, 3)), np.zeros(3)
    for camera in cameras:
        axis = camera.pose.R[2]
        weight = np.eye(3) - 0.99 * np.outer(axis, axis)
        matrix += weight
        right_side += weight @ (camera.pose.position + 3 * axis)
    return np.linalg.solve(matrix, right_side)
