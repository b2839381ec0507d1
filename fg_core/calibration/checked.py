"""Intrinsics and poses from raw numbers, refused if they cannot be a camera's."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.calibration.tuning import TUNING
from fg_core.camera import Intrinsics, LensModel, Pose
from fg_core.errors import InputError
from fg_core.validation import quoted, suggestion

MAX_SIDE_PX = 16384

_MODELS: dict[str, LensModel] = {
    **dict.fromkeys(["plumb_bob", "radtan", "none"], "plumb_bob"),
    "rational_polynomial": "rational_polynomial",
    **dict.fromkeys(["equidistant", "equi", "fisheye"], "equidistant"),
}


def numbers(value: Any, key: str, *shape: int) -> Array:
    """Finite numbers, from nested lists or from a matrix as ROS and OpenCV write one."""
    if isinstance(value, Mapping) and "data" in value:
        value = value["data"]
    try:
        array = np.array(value.split() if isinstance(value, str) else value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{key} should be numbers in even rows, not {quoted(value)}") from None
    if value is None:
        raise InputError(f"{key} is missing")
    if not (np.abs(array) < 1e12).all():
        raise InputError(f"{key} holds a value that is huge, or not a number")
    if shape and array.size != np.prod(shape):
        raise InputError(f"{key} should hold {'×'.join(map(str, shape))} numbers, not {array.size}")
    return array.reshape(shape or -1)


def make_intrinsics(size: Any, K: Any, model: str | None, D: Any) -> Intrinsics:
    """`size` is (width, height). With no `model`, the length of `D` decides as in OpenCV."""
    sides = numbers(size, "the image size", 2)
    if not ((sides >= 1) & (sides <= MAX_SIDE_PX) & (sides % 1 == 0)).all():
        raise InputError(f"width and height must be whole numbers from 1 to {MAX_SIDE_PX}")
    width, height = map(int, sides)
    K = numbers(K, "K", 3, 3)
    if K[0, 0] <= 0 or K[1, 1] <= 0:
        raise InputError("K has no positive focal length: calibrate the camera")
    if not np.allclose([K[1, 0], *K[2]], [0, 0, 0, 1]):
        raise InputError("K should be [[fx, s, cx], [0, fy, cy], [0, 0, 1]]: is it transposed?")
    if min(K[0, 0], K[1, 1]) < TUNING.min_focal_share * max(width, height):
        raise InputError(f"K has a focal length of {K[0, 0]:g}: give it in pixels")
    D = numbers([] if D is None else D, "D")
    used = len(np.trim_zeros(D, "b"))
    if model and str(model).lower() not in _MODELS:
        known = suggestion(model, dict.fromkeys(_MODELS.values()))
        raise InputError(f"unknown lens model {quoted(model)}. {known}")
    if not model and len(D) == 4 and used > 2:
        raise InputError(
            "four distortion coefficients fit two lenses: state the model, plumb_bob or equidistant"
        )
    lens = _MODELS[str(model or "plumb_bob").lower()]
    if lens == "plumb_bob" and used > 5:
        lens = "rational_polynomial"
    length = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}[lens]
    if used > length:
        raise InputError(f"D has {used} coefficients, but the {lens} model takes {length}")
    return Intrinsics(width, height, K, lens, np.pad(D[:used], (0, length - used)))


def make_pose(rotation: Any, translation: Any) -> Pose:
    """x_camera = R x_world + t. `rotation` is a matrix or a Rodrigues vector."""
    values = numbers(rotation, "R")
    if values.size == 3:
        R = rotations().from_rotvec(values).as_matrix()
    else:
        R = numbers(values, "R", 3, 3)
    error = np.abs(R @ R.T - np.eye(3)).max()
    if error > TUNING.rotation_error:
        raise InputError("R is not a rotation: its rows must be perpendicular unit vectors")
    if np.linalg.det(R) < 0:
        raise InputError("R is a reflection: the world's axes must be right-handed")
    if error > 1e-6:  # Typed with few digits.
        left, _, right = np.linalg.svd(R)
        R = left @ right
    return Pose(R, numbers(translation, "t", 3))


def pose_at(position: Any, orientation: Any) -> Pose:
    """The pose of a camera placed as TF says it: where it is, and a quaternion x, y, z, w."""
    world_from_camera = rotation_from_quaternion(orientation)
    return Pose(world_from_camera.T, -world_from_camera.T @ numbers(position, "position", 3))


def rotation_from_quaternion(quaternion: Any) -> Array:
    """(3, 3) from x, y, z, w."""
    values = numbers(quaternion, "orientation (a quaternion x, y, z, w)", 4)
    length = np.linalg.norm(values)
    if abs(length - 1) > TUNING.rotation_error:
        raise InputError(f"orientation is no unit quaternion: its length is {length:.3g}")
    return rotations().from_quat(values).as_matrix()


def rotations() -> Any:
    """SciPy's `Rotation`, imported when needed: that takes as long as loading a rig."""
    from scipy.spatial.transform import Rotation

    return Rotation


def compose(outer: Pose, inner: Pose) -> Pose:
    """The transform that applies `inner`, then `outer`."""
    return Pose(outer.R @ inner.R, outer.to_camera(inner.t))


def invert(pose: Pose) -> Pose:
    """The transform that undoes `pose`."""
    return Pose(pose.R.T, pose.position)
