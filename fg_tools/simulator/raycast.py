"""Kernels that meet rays and voxels with solids.

A solid is a row of 12: two points, a scalar, BGR, the depth of its stripes, and its shape.
A capsule has its two ends and its radius. A block has its centre, its half sizes and its yaw.
"""

import math

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel

CAPSULE, BLOCK = 0.0, 1.0
TILE = 16
MISS = 1e9

Vector = tuple[float, float, float]


@inline
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _along(start: Vector, step: Vector, t: float) -> Vector:
    return start[0] + t * step[0], start[1] + t * step[1], start[2] + t * step[2]


@inline
def _turned(v: Vector, yaw: float) -> Vector:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return cos * v[0] - sin * v[1], sin * v[0] + cos * v[1], v[2]


@inline
def _ends(solids: Array, n: int, origin: Vector) -> tuple[Vector, Vector]:
    """A solid's first point as seen from `origin`, and the step to its second."""
    a = (solids[n, 0], solids[n, 1], solids[n, 2])
    return _along(a, origin, -1.0), _along((solids[n, 3], solids[n, 4], solids[n, 5]), a, -1.0)


@kernel
def _hit_capsule(start: Vector, axis: Vector, radius: float, ray: Vector) -> tuple[float, Vector]:
    """Distance and normal. The capsule is a swept ball: find the ball that the ray meets first."""
    start_depth, axis_depth, length2 = _dot(start, ray), _dot(axis, ray), _dot(axis, axis)
    a = max(length2 - axis_depth**2, 1e-12)
    b = _dot(start, axis) - start_depth * axis_depth
    c = _dot(start, start) - start_depth**2 - radius**2
    widest2 = b * b / a - c
    if widest2 < 0:
        return MISS, ray
    s = min(max(-b / a - axis_depth * math.sqrt(widest2 / (a * length2 + 1e-24)), 0.0), 1.0)
    half_chord2 = -(a * s * s + 2 * b * s + c)
    if half_chord2 < 0 or start_depth + s * axis_depth < 0:
        return MISS, ray
    distance = start_depth + s * axis_depth - math.sqrt(half_chord2)
    inward = _along(_along(start, axis, s), ray, -distance)
    return distance, _along((0.0, 0.0, 0.0), inward, -1 / radius)


@kernel
def _hit_block(centre: Vector, half: Vector, yaw: float, ray: Vector) -> tuple[float, Vector]:
    centre, local = _turned(centre, -yaw), _turned(ray, -yaw)
    enter, leave, face = 0.0, MISS, 0
    for axis in range(3):
        slope = 1 / local[axis] if local[axis] else MISS
        middle, reach = centre[axis] * slope, half[axis] * abs(slope)
        if middle - reach > enter:
            enter, face = middle - reach, axis
        leave = min(leave, middle + reach)
    if enter >= leave:
        return MISS, ray
    out = -math.copysign(1.0, local[face])
    return enter, _turned((out * (face == 0), out * (face == 1), out * (face == 2)), yaw)


@inline
def _hit(solids: Array, n: int, eye: Vector, ray: Vector, grow: float) -> tuple[float, Vector]:
    start, axis = _ends(solids, n, eye)
    if solids[n, 11] == CAPSULE:
        return _hit_capsule(start, axis, solids[n, 6] + grow, ray)
    half = (solids[n, 3] + grow, solids[n, 4] + grow, solids[n, 5] + grow)
    return _hit_block(start, half, solids[n, 6], ray)


@kernel
def draw_solids(
    solids: Array,
    owners: Array,
    eye: Vector,
    rays: Array,
    spread: float,
    depth: Array,
    image: Array,
    labels: Array,
    keep_depth: bool,
) -> None:
    """Paint the solids that lie in front of `depth`, and write their `owners` into `labels`.

    `spread` is the largest angle between a tile's middle ray and its other rays.
    """
    height, width = depth.shape
    margins = np.empty(len(solids))
    for n in range(len(solids)):
        start, _ = _ends(solids, n, eye)
        margins[n] = spread * (math.sqrt(_dot(start, start)) + 1.0)
    near = np.empty(len(solids), np.int64)
    for top in range(0, height, TILE):
        for left in range(0, width, TILE):
            y, x = min(top + TILE // 2, height - 1), min(left + TILE // 2, width - 1)
            ray = (np.float64(rays[y, x, 0]), np.float64(rays[y, x, 1]), np.float64(rays[y, x, 2]))
            count = 0
            for n in range(len(solids)):
                if _hit(solids, n, eye, ray, margins[n])[0] < MISS:
                    near[count] = n
                    count += 1
            if count == 0:
                continue
            for y in range(top, min(top + TILE, height)):
                for x in range(left, min(left + TILE, width)):
                    ray = (
                        np.float64(rays[y, x, 0]),
                        np.float64(rays[y, x, 1]),
                        np.float64(rays[y, x, 2]),
                    )
                    nearest, first, normal = np.float64(depth[y, x]), -1, ray
                    for k in range(count):
                        distance, facing = _hit(solids, near[k], eye, ray, 0.0)
                        if distance < nearest:
                            nearest, first, normal = distance, near[k], facing
                    if first < 0:
                        continue
                    light = _shade(normal, ray, eye[2] + nearest * ray[2], solids[first, 10])
                    for channel in range(3):
                        image[y, x, channel] = min(solids[first, 7 + channel] * light, 255.0)
                    labels[y, x] = owners[first]
                    if keep_depth:
                        depth[y, x] = nearest


@inline
def _shade(normal: Vector, ray: Vector, z: float, stripes: float) -> float:
    light = 0.8 + _dot(normal, (0.07, -0.04, 0.16)) - 0.16 * _dot(normal, ray)
    return light * (1 - stripes * (int(z * 16) % 2))


@kernel
def voxels_inside(solids: Array, voxel_size: float, shape: tuple[int, int, int]) -> Array:
    """Flat indices of the voxels whose centres lie in a solid, with repeats. The origin is 0."""
    found = []
    low, high = np.empty(3, np.int64), np.empty(3, np.int64)
    for n in range(len(solids)):
        capsule = solids[n, 11] == CAPSULE
        for k in range(3):
            a, b = solids[n, k], solids[n, 3 + k] if capsule else solids[n, k]
            reach = solids[n, 6] if capsule else solids[n, 3] + solids[n, 4] + solids[n, 5]
            low[k] = max(int((min(a, b) - reach) / voxel_size), 0)
            high[k] = min(int((max(a, b) + reach) / voxel_size) + 1, shape[k])
        for x in range(low[0], high[0]):
            for y in range(low[1], high[1]):
                for z in range(low[2], high[2]):
                    point = ((x + 0.5) * voxel_size, (y + 0.5) * voxel_size, (z + 0.5) * voxel_size)
                    start, axis = _ends(solids, n, point)
                    if capsule:
                        s = min(max(-_dot(start, axis) / _dot(axis, axis), 0.0), 1.0)
                        gap = _along(start, axis, s)
                        inside = _dot(gap, gap) <= solids[n, 6] ** 2
                    else:
                        u, v, w = _turned(start, -solids[n, 6])
                        inside = abs(u) <= solids[n, 3] and abs(v) <= solids[n, 4]
                        inside = inside and abs(w) <= solids[n, 5]
                    if inside:
                        found.append((x * shape[1] + y) * shape[2] + z)
    return np.array(found)
