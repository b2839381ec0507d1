"""Compiling fusion's kernels ahead of the first real set."""

from functools import cache

import numpy as np

from fg_core.camera import Intrinsics, Pose
from fg_core.evidence import Evidence
from fg_core.grid import Grid
from fg_core.regions import Box
from fg_core.rig import Rig, RigCamera
from fg_core.robots import RobotPose
from fg_core.settings import CameraSettings, FusionSettings, Settings
from fg_volumetric.boxes import covering_boxes
from fg_volumetric.fusion import Fusion

_SIZE = 64


@cache
def warm_up(settings: FusionSettings | None = None) -> None:
    """Run a toy room that reaches every kernel which these settings can: a post on a shadow, whose
    foot one camera misses, a speck that floats, unexplained foreground and a blind corner.
    Then a robot moves in it."""
    settings = (settings or FusionSettings()).model_copy(
        update={"min_views": 2, "remove_ghosts": True, "remove_phantoms": True}
    )
    lens = Intrinsics(
        _SIZE, _SIZE, np.array([[64.0, 0, 32], [0, 64, 32], [0, 0, 1]]), "plumb_bob", np.zeros(5)
    )
    grid = Grid((-1.0, -1.0, 0.0), (20, 20, 20), 0.1)
    points = grid.centres(np.indices((60, 60, 60)).reshape(3, -1).T / 3 - 1 / 3)
    radius, z = np.hypot(points[:, 0], points[:, 1]), points[:, 2]
    body = (radius < 0.2) & (z < 1.2) | (radius < 0.9) & (z < 0.07) | (radius < 0.15) & (z > 1.7)
    cameras, evidence = [], []
    for index, angle in enumerate(np.arange(5) * 0.4 * np.pi):
        forward = np.array([-np.cos(angle), -np.sin(angle), -0.5]) / np.hypot(1, 0.5)
        right = np.array([-np.sin(angle), np.cos(angle), 0])
        rotation = np.array([right, np.cross(forward, right), forward])
        pose = Pose(rotation, rotation @ (3.5 * forward - [0, 0, 1]))
        cameras.append(RigCamera(f"cam{index}", CameraSettings(), lens, pose))
        pixels = cameras[-1].calibrated().project(points[body & ((z > 0.9) | (index > 0))])
        u, v = pixels.round().astype(int).clip(0, _SIZE - 1).T
        mask = np.zeros((_SIZE, _SIZE), np.uint8)
        mask[v, u] = 255
        mask[0, 0] = 1
        mask[_SIZE // 2 : _SIZE // 2 + 4, :4] = 255
        detectability = np.full((8, 8), 255, np.uint8)
        detectability[0, 0] = 0
        evidence.append(Evidence(mask, colour=np.dstack([mask] * 3), detectability=detectability))
    occluder = Box(min=(0.9, 0.9, 0), max=(1, 1, 0.1))
    fusion = Fusion(Rig(grid, tuple(cameras), Settings(fusion=settings), occluders=(occluder,)))
    for step in range(6):
        fusion.step(evidence, step / 2).feedback  # noqa: B018
    for step, x in ((6, 0.0), (7, 0.5)):
        post = RobotPose(
            "post", "ok", "", np.array([[x, 0, 1, 0.3]]), np.full((1, 2, 3), (x, 0, 1))
        )
        fusion.step(evidence, step / 2, [post])
    covering_boxes(np.zeros((1, 3), np.int16), 2)
