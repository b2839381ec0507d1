"""Proposals for a rig's `volume`: from where its cameras look, or from where someone walked."""

from typing import Any

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.camera import Camera
from fg_core.grid import Grid
from fg_setup.estimate import Estimate, Similarity, on_floor
from fg_setup.tuning import TUNING

_SAMPLES = 48


def guess_volume(cameras: list[Camera]) -> dict[str, Any]:
    """Where most of the cameras look, from z = 0 up. With fewer than two, a placeholder."""
    top_m = TUNING.volume_height_m
    low, high = np.array([-2.0, -2.0, 0.0]), np.array([2.0, 2.0, top_m])
    if len(cameras) > 1:
        positions = np.array([camera.pose.position for camera in cameras])
        target = _nearest_to_axes(cameras)
        reach = float(np.linalg.norm(positions - target, axis=1).max())
        fractions = np.indices((_SAMPLES,) * 3).reshape(3, -1).T / (_SAMPLES - 1)
        points = target + (2 * fractions - 1) * reach
        is_room = (
            reach > TUNING.min_room_m and positions[:, 2].min() >= 0 and abs(target[2]) < top_m
        )
        if is_room:
            points[:, 2] = fractions[:, 2] * top_m
        views = np.sum([camera.sees(points) for camera in cameras], axis=0)
        enough = np.clip(np.ceil(TUNING.volume_camera_share * len(cameras)), 2, 4)
        shared = points[views >= min(enough, views.max())]
        if len(shared) > 8 and np.ptp(shared, axis=0).min() > 0:
            low, high = np.percentile(shared, [2, 98], axis=0)
            if is_room:
                low[2], high[2] = 0, top_m
    return _entry(low, high)


def walked_volume(estimate: Estimate, points: Array) -> dict[str, Any]:
    """The box around (N, 3) points of a walk, widened towards the cameras as far as two see."""
    low, high = _floor_box(estimate, points)
    return _entry(np.append(low, 0), np.append(high, TUNING.volume_height_m))


def frame_for_walk(estimate: Estimate, points: Array, grid: Grid | None) -> Similarity:
    """A frame along the room's sides, as far as the cameras and the walk show them.

    With a `grid`, the room is centred in it, long side along long side. Without, the corner of
    `walked_volume` is the origin. Of the choices left, the first camera is nearest to the origin.
    """
    places = np.vstack([estimate.positions, _trimmed(points)])[:, :2].astype(np.float32)
    (x, y), (width, depth), degrees = cv2.minAreaRect(places)
    along_x = grid is None or grid.shape[0] >= grid.shape[1]
    turn = np.exp(-1j * np.radians(degrees)) * (1 if (width >= depth) == along_x else 1j)
    first = turn * (on_floor(estimate.positions[0]) - complex(x, y))
    turn *= -1 if first.real + first.imag > 0 else 1
    turned = Similarity.level(turn, 0)
    if grid is None:
        low, _ = _floor_box(estimate.transformed(turned), turned.apply(points))
        return Similarity.level(turn, -complex(*low))
    walk = turned.apply(_trimmed(points))[:, :2]
    shift = (grid.origin + grid.end)[:2] / 2 - turned.apply(np.array([x, y, 0]))[:2]
    # Cameras may stand far outside the volume on one side; the walk must lie within it.
    shift = np.clip(shift, grid.origin[:2] - walk.min(axis=0), grid.end[:2] - walk.max(axis=0))
    return Similarity.level(turn, complex(*shift))


def holds_walk(grid: Grid, points: Array) -> bool:
    """Whether (N, 3) points of a walk can be turned and slid into the grid."""
    sides = cv2.minAreaRect(_trimmed(points)[:, :2].astype(np.float32))[1]
    return bool(np.less_equal(sorted(sides), sorted((grid.end - grid.origin)[:2])).all())


def as_grid(volume: dict[str, Any]) -> Grid:
    """The grid of a proposal."""
    return Grid.spanning(tuple(volume["min"]), tuple(volume["max"]), volume["voxel_size"])


def _floor_box(estimate: Estimate, points: Array) -> tuple[Array, Array]:
    """The lowest and the highest x and y. Cameras hang on walls, so their box is about the room."""
    walk = _trimmed(points)[:, :2]
    low, high = walk.min(axis=0) - TUNING.walk_margin_m, walk.max(axis=0) + TUNING.walk_margin_m
    near, far = estimate.positions[:, :2].min(axis=0), estimate.positions[:, :2].max(axis=0)
    places = near + np.indices((_SAMPLES,) * 2).reshape(2, -1).T / (_SAMPLES - 1) * (far - near)
    middles = np.column_stack([places, np.full(len(places), TUNING.volume_height_m / 2)])
    views = np.sum([each.sees(middles) for each in estimate.cameras([""] * len(estimate))], axis=0)
    corners = np.vstack([low, high, places[views >= 2]])
    return corners.min(axis=0), corners.max(axis=0)


def _trimmed(points: Array) -> Array:
    """Without the odd point that a wrong match has put far away."""
    low, high = np.percentile(points[:, :2], [0.5, 99.5], axis=0)
    return points[((points[:, :2] >= low) & (points[:, :2] <= high)).all(axis=1)]


def _entry(low: Array, high: Array) -> dict[str, Any]:
    """The `volume` of a rig file, in round numbers."""
    size = float(f"{(np.prod(high - low) / TUNING.volume_voxels) ** (1 / 3):.0e}")
    digits = int(-np.floor(np.log10(size))) - 1
    return {
        "min": (low.round(digits) + 0.0).tolist(),
        "max": high.round(digits).tolist(),
        "voxel_size": size,
    }


def _nearest_to_axes(cameras: list[Camera]) -> Array:
    """(3,) the point nearest to all optical axes. Parallel axes meet 3 m ahead."""
    matrix, right_side = np.zeros((3, 3)), np.zeros(3)
    for camera in cameras:
        axis = camera.pose.R[2]
        weight = np.eye(3) - 0.99 * np.outer(axis, axis)
        matrix += weight
        right_side += weight @ (camera.pose.position + 3 * axis)
    return np.linalg.solve(matrix, right_side)
