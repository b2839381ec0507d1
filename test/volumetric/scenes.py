"""Small rigs and exact silhouettes of boxes, with a brute-force view of the same geometry."""

from itertools import product

import cv2
import numpy as np

from fg_core.camera import Intrinsics, Pose
from fg_core.evidence import Evidence
from fg_core.grid import Grid
from fg_core.rig import Rig, RigCamera
from fg_core.settings import CameraSettings, FusionSettings, Settings

PLAIN = {"rule": "sfs", "recovery": "none", "remove_ghosts": False, "remove_phantoms": False}
PERSON = ((-0.2, -0.15, 0), (0.2, 0.15, 1.6))


def looking(eye, target):
    forward = np.subtract(target, eye) / np.linalg.norm(np.subtract(target, eye))
    right = np.cross(forward, [0, 0, 1]) / np.linalg.norm(forward[:2])
    rotation = np.array([right, np.cross(forward, right), forward])
    return Pose(rotation, -rotation @ eye)


def ring(cameras=5, voxel=0.05, size=(320, 240), focal=0.6, rig=None, **fusion):
    """Cameras at 2.6 m on a circle around a 3 × 3 × 2 m volume."""
    width, height = size
    K = np.array([[focal * width, 0, width / 2], [0, focal * width, height / 2], [0, 0, 1]])
    lens = Intrinsics(width, height, K, "plumb_bob", np.zeros(5))
    angles = 0.3 + np.arange(cameras) * 2 * np.pi / max(cameras, 3)
    eyes = [np.array([3.2 * np.cos(a), 3.2 * np.sin(a), 2.6]) for a in angles]
    entries = tuple(
        RigCamera(f"cam{i}", CameraSettings(), lens, looking(eye, (0, 0, 0.8)), masks="-")
        for i, eye in enumerate(eyes)
    )
    grid = Grid.spanning((-1.5, -1.5, 0), (1.5, 1.5, 2), voxel)
    return Rig(grid, entries, Settings(fusion=FusionSettings(**fusion)), **(rig or {}))


def moved(box, x=0.0, y=0.0):
    return tuple(tuple(np.add(corner, (x, y, 0))) for corner in box)


def silhouette(entry, boxes):
    mask = np.zeros((entry.intrinsics.height, entry.intrinsics.width), np.uint8)
    for box in boxes:
        pixels = entry.calibrated().project(np.array(list(product(*zip(*box, strict=True)))))
        outline = cv2.convexHull((pixels * 16).round().astype(np.int32))
        cv2.fillConvexPoly(mask, outline, 255, shift=4)
    return mask


def silhouettes(rig, *boxes):
    return [silhouette(entry, boxes) for entry in rig.cameras]


def evidence(masks, **fields):
    return [None if mask is None else Evidence(mask, **fields) for mask in masks]


def run(fusion, masks, seconds, start_s=0.0):
    """Feed the same masks at 10 Hz, and return the last result."""
    for step in range(round(seconds * 10)):
        fused = fusion.step(evidence(masks), start_s + step / 10)
    return fused


def all_centres(grid):
    return grid.centres(np.moveaxis(np.indices(grid.shape), 0, -1))


def inside(grid, box):
    centres = all_centres(grid)
    return ((centres > box[0]) & (centres < box[1])).all(axis=-1)


def dense(volume):
    occupied = np.zeros(volume.grid.shape, bool)
    occupied[tuple(volume.indices.T)] = True
    assert occupied.sum() == len(volume.indices)
    return occupied


def recall(volume, box):
    return dense(volume)[inside(volume.grid, box)].mean()


def looked_up(rig, images, points=None):
    """(C, ...) the pixel that each point, by default each voxel centre, falls on; −1 if none."""
    points = all_centres(rig.grid) if points is None else points
    values = np.full((len(images), *points.shape[:-1]), -1)
    for entry, image, out in zip(rig.cameras, images, values, strict=True):
        pixels = entry.calibrated().project(points)
        seen = entry.intrinsics.contains(pixels)
        u, v = np.floor(pixels[seen] + 0.5).astype(int).T
        out[seen] = image[v, u]
    return values


def assert_same_voxels(found, expected):
    """Equal, but for voxels that single precision puts on the other side of a pixel's edge."""
    assert expected.any()
    assert np.count_nonzero(found != expected) <= 1 + 0.001 * expected.sum()
