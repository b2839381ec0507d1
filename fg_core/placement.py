"""Catching poses that are valid numbers but cannot be what the user meant."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fg_core.calibration.checked import invert
from fg_core.calibration.conventions import METRES, converted, likely_up
from fg_core.calibration.tuning import TUNING
from fg_core.camera import Camera, Pose
from fg_core.errors import InputError
from fg_core.grid import Grid

_UNIT_NAMES = {"mm": "millimetres", "cm": "centimetres"}


def check_placement(camera: Camera, grid: Grid, axes_stated: bool = False) -> None:
    """Raise `InputError`, with the likely cause, unless the camera has a view of the grid."""
    _check_scale(camera, grid)
    share = share_seen(camera, grid)
    as_body = converted(camera.pose, axes="body")
    # Taken for an optical frame, a body frame looks up, and turning it leaves the horizon level.
    looks_up = camera.pose.R[2, 2] > -TUNING.level_sine
    if not axes_stated and looks_up and abs(as_body.R[0, 2]) < TUNING.tilted_sine:
        upright = as_body.R[1, 2] < TUNING.level_sine
        share_as_body = share_seen(replace(camera, pose=as_body), grid)
        if upright and share < TUNING.body_frame_view_ratio * share_as_body:
            raise InputError(
                f"{camera.name} looks past the volume. Is its pose that of a body frame "
                "(x forward, z up)? Give the optical frame's (z forward, y down), or set "
                "`axes: body` in its pose; `axes: optical` keeps it as it is."
            )
    if share == 0 and not _axis_meets(camera.pose, grid):
        x, y, z = camera.pose.position
        inverse = replace(camera, pose=invert(camera.pose))
        inverted = share_seen(inverse, grid) > TUNING.inverted_view_share
        raise InputError(
            f"{camera.name}, at ({x:.2f}, {y:.2f}, {z:.2f}) m, sees none of the volume. "
            + ("Is its pose inverted? x_camera = R x_world + t. " if inverted else "")
            + "Check its pose, volume.min and volume.max, or remove the camera."
        )


def check_layout(cameras: Sequence[Camera], grid: Grid) -> None:
    """Mistakes that only show in all the cameras together. Run it before `check_placement`."""
    for camera in cameras:
        _check_scale(camera, grid)
    poses = [camera.pose for camera in cameras]
    if len(poses) < 2:
        return
    names = ", ".join(camera.name for camera in cameras)
    positions = np.array([pose.position for pose in poses])
    if 0 < np.ptp(positions, axis=0).max() < TUNING.min_baseline_share * _diagonal(grid):
        raise InputError(f"{names} stand in one spot. Are the poses and the volume both in metres?")
    upside_down = all(pose.R[1, 2] > TUNING.tilted_sine for pose in poses)
    if upside_down and (positions[:, 2] < grid.origin[2]).all():
        raise InputError(
            f"{names} hang upside down below the floor. Is z down in their calibration? "
            f"Set `calibration: {{up: {likely_up(poses)}}}`."
        )


def share_seen(camera: Camera, grid: Grid, samples: int = 14) -> float:
    """0 to 1: how much of the grid lies in the camera's field of view."""
    fractions = (np.moveaxis(np.indices((samples,) * 3), 0, -1) + 0.5) / samples
    return float(camera.sees(grid.origin + fractions * (grid.end - grid.origin)).mean())


def _check_scale(camera: Camera, grid: Grid) -> None:
    def span(pose: Pose) -> float:
        focal = camera.intrinsics.K[0, 0] / camera.intrinsics.width
        return focal * _diagonal(grid) / _distance(pose, grid)

    if span(camera.pose) >= TUNING.min_span_share:
        return
    pixels = max(1, round(span(camera.pose) * camera.intrinsics.width))
    # The volume usually about fills the view.
    units = min(
        (each for each in METRES if each in _UNIT_NAMES),
        key=lambda each: abs(np.log(span(camera.pose) / METRES[each])),
    )
    raise InputError(
        f"{camera.name} is {_distance(camera.pose, grid):,.0f} m from the volume, which covers "
        f"{pixels} pixel{'s' * (pixels > 1)} of its image. Is its pose in {_UNIT_NAMES[units]}? "
        f"Give it in metres, or set `calibration: {{units: {units}}}`."
    )


def _axis_meets(pose: Pose, grid: Grid) -> bool:
    """A narrow view of a large grid can pass between the samples of `share_seen`."""
    with np.errstate(all="ignore"):
        crossings = (np.array([grid.origin, grid.end]) - pose.position) / pose.R[2]
    return bool(max(crossings.min(axis=0).max(), 0) < crossings.max(axis=0).min())


def _diagonal(grid: Grid) -> float:
    return float(np.linalg.norm(grid.end - grid.origin))


def _distance(pose: Pose, grid: Grid) -> float:
    return max(float(np.linalg.norm(pose.position - (grid.end + grid.origin) / 2)), 1e-9)
