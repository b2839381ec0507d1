"""The units and axes in which other tools state poses."""

from typing import Literal

import numpy as np

from fg_core.calibration.tuning import TUNING
from fg_core.camera import Pose

Units = Literal["m", "cm", "mm", "in"]
Up = Literal["z", "-z", "y", "-y", "x", "-x"]
Axes = Literal["optical", "body"]

METRES: dict[Units, float] = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}

# Rows: our x, y and z in the axes of a world whose up is the key.
UPRIGHT: dict[Up, list[list[int]]] = {
    "z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "-z": [[1, 0, 0], [0, -1, 0], [0, 0, -1]],
    "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "-y": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
    "x": [[0, 1, 0], [0, 0, 1], [1, 0, 0]],
    "-x": [[0, 1, 0], [0, 0, -1], [-1, 0, 0]],
}

# A body frame has x forward, y left and z up.
_OPTICAL_FROM_BODY = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])


def converted(pose: Pose, units: Units = "m", up: Up = "z", axes: Axes | None = None) -> Pose:
    """`pose` in metres, for the optical frame, in a world with z up."""
    turn = _OPTICAL_FROM_BODY if axes == "body" else np.eye(3)
    return Pose(turn @ pose.R @ np.transpose(UPRIGHT[up]), turn @ pose.t * METRES[units])


def likely_up(poses: list[Pose]) -> Up:
    """The world axis that is up if cameras look down a little, and have one image axis level.

    A camera is taken to be upright, unless it fits much better on its side or upside down.
    """
    right, down, forward = np.stack([pose.R for pose in poses], axis=1)
    tilt = TUNING.up_tilt_weight

    def fit(up: Up) -> float:
        x, y, z = (each @ UPRIGHT[up][2] for each in (right, down, forward))
        upright = -y - tilt * np.abs(x)
        turned = np.maximum(y - tilt * np.abs(x), np.abs(x) - tilt * np.abs(y))
        level = np.maximum(upright, turned - TUNING.up_turn_cost)
        return float(np.mean(level - TUNING.up_pitch_weight * z))

    return max(UPRIGHT, key=fit)
