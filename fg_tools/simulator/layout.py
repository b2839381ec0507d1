"""Where the cameras and the furniture stand."""

from dataclasses import replace

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.camera import Camera, Intrinsics, Pose
from fg_core.regions import Box
from fg_tools.simulator.scenario import Scenario

BOX_SIZE_M = (0.45, 0.32, 0.36)
_FURNITURE = {
    "table": [
        ((-0.4, -0.7, 0.71), (0.4, 0.7, 0.76)),
        ((-0.34, -0.62, 0.0), (0.34, -0.57, 0.71)),
        ((-0.34, 0.57, 0.0), (0.34, 0.62, 0.71)),
        ((-0.02, -0.57, 0.15), (0.02, 0.57, 0.71)),
    ],
    "bed": [((-0.45, -1.0, 0.32), (0.45, 1.0, 0.5)), ((-0.43, -0.98, 0.0), (0.43, 0.98, 0.32))],
    "chair": [
        ((-0.22, -0.22, 0.37), (0.22, 0.22, 0.42)),
        ((-0.04, -0.04, 0.0), (0.04, 0.04, 0.37)),
        ((-0.22, -0.2, 0.42), (-0.18, 0.2, 0.85)),
    ],
}
"""The corners of each piece's boxes, in metres from its middle."""
_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]], float)


def place_cameras(scenario: Scenario) -> tuple[Camera, ...]:
    """Wide-angle cameras round the walls, then fisheyes on the ceiling."""
    above = scenario.cameras // 5
    around = scenario.cameras - above
    placed = [_wall_camera(scenario, index, around) for index in range(around)]
    placed += [_ceiling_camera(scenario, index, above) for index in range(above)]
    cameras = [Camera(f"cam{index + 1}", *camera) for index, camera in enumerate(placed)]
    for index, roll_deg in enumerate(scenario.roll_deg[: len(cameras)]):
        cameras[index] = _turned(cameras[index], (0.0, 0.0, roll_deg))
    return tuple(cameras)


def bump(camera: Camera) -> Camera:
    """The camera turned by about 4° around its own centre."""
    return _turned(camera, (2.0, 3.2, 1.0))


def _turned(camera: Camera, rotation_deg: tuple[float, float, float]) -> Camera:
    turn = cv2.Rodrigues(np.radians(rotation_deg))[0]
    return replace(camera, pose=Pose(turn @ camera.pose.R, turn @ camera.pose.t))


def place_furniture(scenario: Scenario) -> dict[str, tuple[Box, ...]]:
    """The boxes of the table, and of the bed and the chair if an action uses them.

    The first box of each is its top.
    """
    width, depth, _ = scenario.room_m
    table = np.multiply((width, depth), (0.36, 0.38) + 0.04 * _jitter(scenario, "table", 0, 2))
    spots = {
        "table": (float(table[0]), float(table[1])),
        "bed": (width - 0.55, 0.4 * depth),
        "chair": (0.45, 0.78 * depth),
    }
    used = {action.on for action in scenario.actions} | ({"table"} if scenario.table else set())
    return {
        name: tuple(
            Box(min=(x + a[0], y + a[1], a[2]), max=(x + b[0], y + b[1], b[2]))
            for a, b in _FURNITURE[name]
        )
        for name, (x, y) in spots.items()
        if name in used
    }


def place_box(scenario: Scenario) -> Box:
    """Where the box is put down."""
    spot = scenario.random("box").uniform((0.63, 0.61), (0.73, 0.71))
    x, y = np.multiply(scenario.room_m[:2], spot)
    width, depth, height = BOX_SIZE_M
    return Box(min=(x - width / 2, y - depth / 2, 0), max=(x + width / 2, y + depth / 2, height))


def _wall_camera(scenario: Scenario, index: int, count: int) -> tuple[Intrinsics, Pose]:
    slide, drop, pan, tilt, zoom, roll = _jitter(scenario, "wall camera", index, 6)
    if index < 4:
        along = float(index)
    else:
        wall, rank = index % 4, index // 4
        along = wall + rank / len(range(wall, count, 4))
    along = (along + 0.15 * slide) % 4
    unit = np.array([np.interp(along, range(5), _CORNERS[:, axis]) for axis in (0, 1)])
    floor = np.array(scenario.room_m[:2])
    spot = 0.1 + unit * (floor - 0.2)
    height = min(scenario.room_m[2], 4.0) - 0.3 - 0.2 * abs(drop)
    height = scenario.camera_height_m or height
    inward = floor / 2 - spot
    # In a hall, aiming at the middle would spend half of the image on the ceiling.
    reach = min(float(np.hypot(*inward)), 4.5)
    yaw = np.arctan2(inward[1], inward[0]) + 0.12 * pan
    pitch = np.arctan2(height - 0.8, reach) + 0.05 * tilt
    forward = np.array([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), -np.sin(pitch)])
    right = np.array([np.sin(yaw), -np.cos(yaw), 0.06 * roll])
    lens = Intrinsics(
        *scenario.size,
        _matrix(scenario, 0.63 + 0.05 * zoom),
        "plumb_bob",
        np.array([-0.16, 0.03, 0.0, 0.0, 0.0]),
    )
    return lens, _pose(np.array([*spot, height]), forward, right)


def _ceiling_camera(scenario: Scenario, index: int, count: int) -> tuple[Intrinsics, Pose]:
    dx, dy, turn = _jitter(scenario, "ceiling camera", index, 3)
    angle = 2 * np.pi * index / count + np.pi / 4
    ring = 0.25 * (count > 1) * np.array([np.cos(angle), np.sin(angle)])
    spot = np.multiply(scenario.room_m[:2], 0.5 + ring + 0.08 * np.array([dx, dy]))
    lens = Intrinsics(
        *scenario.size, _matrix(scenario, 0.42), "equidistant", np.array([-0.02, 0.0, 0.0, 0.0])
    )
    position = np.array([*spot, scenario.room_m[2] - 0.05])
    return lens, _pose(position, np.array([0.0, 0.0, -1.0]), np.array([0.3 * turn, 1.0, 0.0]))


def _matrix(scenario: Scenario, focal_in_widths: float) -> Array:
    width, height = scenario.size
    focal = focal_in_widths * max(width, height)
    return np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])


def _pose(position: Array, forward: Array, right: Array) -> Pose:
    down = np.cross(forward, right)
    down /= np.linalg.norm(down)
    rotation = np.array([np.cross(down, forward), down, forward])
    return Pose(rotation, -rotation @ position)


def _jitter(scenario: Scenario, purpose: str, index: int, count: int) -> Array:
    return scenario.random(purpose, index).uniform(-1, 1, count) * scenario.vary_layout
