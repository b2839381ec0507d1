"""The measured marks that a rig's poses were worked out from, and how well they fix them."""

import numpy as np

from fg_core.arrays import Array
from fg_core.calibration.conventions import METRES, UPRIGHT
from fg_core.camera import Camera
from fg_core.rig import RigDraft
from fg_setup.estimate import MOVE, PROBE, TURN, Estimate
from fg_setup.tuning import TUNING


def marks_of(rig: RigDraft) -> dict[str, Array]:
    """By camera, (N, 5) rows of x, y, z in world metres, and column and row as calibrated."""
    marks = {}
    for entry in rig.file.cameras:
        if entry.pose and entry.pose.marks is not None:
            stated = entry.pose.model_dump(include={"units", "up"}, exclude_unset=True)
            conventions = rig.file.calibration.model_copy(update=stated)
            rows = np.array(entry.pose.marks, float)
            points = rows[:, :3] @ np.transpose(UPRIGHT[conventions.up]) * METRES[conventions.units]
            marks[entry.name] = np.hstack([points, rows[:, 3:]])
    return marks


def mark_errors(camera: Camera, marks: Array) -> tuple[Array, float]:
    """(N,) each mark's residual in pixels, and the expected error of the camera's place in metres.

    Marks that lie close together fit well and fix little, so the residuals alone say too little.
    """
    points, estimate = marks[:, :3], Estimate.of([camera], [0])
    pixels = camera.project(points)
    residuals_px = np.linalg.norm(pixels - marks[:, 3:], axis=1)
    probed = [estimate.probed(each, np.array([True])).cameras([""])[0] for each in TURN + MOVE]
    jacobian = np.array([(each.project(points) - pixels).ravel() / PROBE for each in probed]).T
    distance_m = np.linalg.norm(points - camera.pose.position, axis=1).mean()
    tape_px = TUNING.mark_m * camera.intrinsics.K[0, 0] / distance_m
    spread_px = max(np.hypot(TUNING.mark_px, tape_px), np.sqrt(np.mean(residuals_px**2)))
    variance = np.trace(np.linalg.pinv(jacobian.T @ jacobian)[3:, 3:])
    return residuals_px, float(spread_px * np.sqrt(variance))
