"""The closest pair between many voxels and a robot's swept spheres."""

import math

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel

_GROUP_SHARE = 0.12
"""Capsules are grouped within this share of the robot's size, which gives about 20 groups."""


@inline
def _to_capsule(x: float, y: float, z: float, capsules: Array, n: int) -> tuple[float, float]:
    """The distance from a point to capsule n, and how far along it the closest point lies."""
    x, y, z = x - capsules[n, 0], y - capsules[n, 1], z - capsules[n, 2]
    u, v, w = capsules[n, 3], capsules[n, 4], capsules[n, 5]
    along = min(max((x * u + y * v + z * w) / (u * u + v * v + w * w + 1e-12), 0.0), 1.0)
    squared = (x - along * u) ** 2 + (y - along * v) ** 2 + (z - along * w) ** 2
    return math.sqrt(squared) - capsules[n, 6], along


@kernel
def _grouped(capsules: Array) -> tuple[Array, Array, Array, Array]:
    """The capsules' bounding box (2, 3), and their groups: (G, 4) bounding spheres, the first
    capsule of each, and for each capsule the next one of its group, or -1."""
    box, reach = np.empty((2, 3)), np.empty(len(capsules))
    box[0], box[1] = np.inf, -np.inf
    for n in range(len(capsules)):
        length = math.sqrt(capsules[n, 3] ** 2 + capsules[n, 4] ** 2 + capsules[n, 5] ** 2)
        reach[n] = capsules[n, 6] + length
        for axis in range(3):
            box[0, axis] = min(box[0, axis], capsules[n, axis] - reach[n])
            box[1, axis] = max(box[1, axis], capsules[n, axis] + reach[n])
    near = _GROUP_SHARE * max(box[1, 0] - box[0, 0], box[1, 1] - box[0, 1], box[1, 2] - box[0, 2])
    balls, count = np.zeros((len(capsules), 4)), 0
    first, following = np.full(len(capsules), -1), np.empty(len(capsules), np.int64)
    for n in range(len(capsules)):
        x, y, z = capsules[n, 0], capsules[n, 1], capsules[n, 2]
        group, squared = count, 0.0
        for other in range(count - 1, -1, -1):
            gap = (
                (x - balls[other, 0]) ** 2 + (y - balls[other, 1]) ** 2 + (z - balls[other, 2]) ** 2
            )
            if gap <= near**2:
                group, squared = other, gap
                break
        if group == count:
            balls[group, 0], balls[group, 1], balls[group, 2], count = x, y, z, count + 1
        balls[group, 3] = max(balls[group, 3], math.sqrt(squared) + reach[n])
        first[group], following[n] = n, first[group]
    return box, balls[:count], first, following


@kernel
def _capsules(frame: Array, spheres: Array, sweeps: Array) -> Array:
    """(2N, 7) in voxels: the start, the step to the end, and the radius of each half of a sweep."""
    capsules = np.empty((2 * len(spheres), 7))
    for n in range(len(capsules)):
        for axis in range(3):
            capsules[n, axis] = (spheres[n // 2, axis] - frame[axis]) / frame[3] - 0.5
            capsules[n, 3 + axis] = (sweeps[n // 2, n % 2, axis] - spheres[n // 2, axis]) / frame[3]
        capsules[n, 6] = spheres[n // 2, 3] / frame[3]
    return capsules


@kernel
def nearest_pair(
    voxels: Array, frame: Array, spheres: Array, sweeps: Array
) -> tuple[int, tuple[float, float, float, float]]:
    """Which of (N, 3) voxels is closest to a robot, and the sphere that comes closest to it.

    `frame` is the grid's origin and its voxel size. `spheres` and `sweeps` are a `RobotPose`'s.
    Most pairs are ruled out by the robot's bounding box, and then by groups of spheres.
    """
    capsules = _capsules(frame, spheres, sweeps)
    box, balls, first, following = _grouped(capsules)
    outside = np.empty(len(voxels), np.float32)
    low = np.float32(box[0, 0]), np.float32(box[0, 1]), np.float32(box[0, 2])
    high = np.float32(box[1, 0]), np.float32(box[1, 1]), np.float32(box[1, 2])
    for voxel in range(len(voxels)):
        squared = np.float32(0)
        for axis in range(3):
            at = np.float32(voxels[voxel, axis])
            squared += max(low[axis] - at, at - high[axis], np.float32(0)) ** 2
        outside[voxel] = squared
    least, best, limit = np.inf, (0, 0, 0.0), np.inf
    # A coarse pass first finds a near pair, so that the full one rules out more.
    for stride in (37, 1):
        for voxel in range(0, len(voxels), stride):
            if outside[voxel] > limit:
                continue
            x, y, z = float(voxels[voxel, 0]), float(voxels[voxel, 1]), float(voxels[voxel, 2])
            for group in range(len(balls)):
                gap = (x - balls[group, 0]) ** 2 + (y - balls[group, 1]) ** 2
                gap += (z - balls[group, 2]) ** 2
                n = first[group] if gap < max(least + balls[group, 3], 0.0) ** 2 else -1
                while n >= 0:
                    distance, along = _to_capsule(x, y, z, capsules, n)
                    if distance < least:
                        least, best, limit = distance, (voxel, n, along), max(distance, 0.0) ** 2
                    n = following[n]
    voxel, n, along = best
    start, end = spheres[n // 2], sweeps[n // 2, n % 2]
    x, y = start[0] + along * (end[0] - start[0]), start[1] + along * (end[1] - start[1])
    return voxel, (x, y, start[2] + along * (end[2] - start[2]), start[3])
