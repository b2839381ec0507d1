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


@inline
def _hit_capsule(start: Vector, axis: Vector, radius: float, ray: Vector) -> tuple[float, Vector]:
    """Distance and normal. The capsule is a swept ball: find the ball that the ray meets first."""
    start_depth, axis_depth, length2 = _dot(start, ray), _dot(axis, ray), _dot(axis, axis)
    a = max(length2 - axis_depth**2, 1e-12)
    b = _dot(start, axis) - start_depth * axis_depth
    c = _dot(start, start) - start_depth**2 - radius**2
    lead = axis_depth * math.sqrt(max(b * b - a * c, 0.0) / length2)
    s = min(max(-(b + lead) / a, 0.0), 1.0)
    half_chord2 = -(a * s * s + 2 * b * s + c)
    ball_depth = start_depth + s * axis_depth
    distance = ball_depth - math.sqrt(max(half_chord2, 0.0))
    normal = _along((0.0, 0.0, 0.0), _along(_along(start, axis, s), ray, -distance), -1 / radius)
    return distance if min(half_chord2, ball_depth) >= 0 else MISS, normal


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
def _distances(solids: Array, n: int, eye: Vector, rays: Array, grow: float, out: Array) -> None:
    """Along (3, N) rays to one solid. Capsules get a loop of their own, which vectorises."""
    x, y, z = rays[0], rays[1], rays[2]
    if solids[n, 11] == CAPSULE:
        (start, axis), radius = _ends(solids, n, eye), solids[n, 6] + grow
        for k in range(len(out)):
            out[k] = _hit_capsule(start, axis, radius, (x[k], y[k], z[k]))[0]
    else:
        for k in range(len(out)):
            out[k] = _hit(solids, n, eye, (x[k], y[k], z[k]), grow)[0]


@kernel
def _gather(rays: Array, top: int, left: int, step: int, columns: int, out: Array) -> None:
    """A lattice of (H, W, 3) rays into (3, N), row by row, repeating the image's border."""
    for row in range(out.shape[1] // columns):
        y = min(top + step * row, rays.shape[0] - 1)
        for column in range(columns):
            x = min(left + step * column, rays.shape[1] - 1)
            for axis in range(3):
                out[axis, row * columns + column] = rays[y, x, axis]


@kernel
def _tiles_reached(solids: Array, eye: Vector, rays: Array, spread: float) -> Array:
    """(tile rows, tile columns, solids): a solid may show in a tile."""
    rows, columns = -(-rays.shape[0] // TILE), -(-rays.shape[1] // TILE)
    middles, distance = np.empty((3, rows * columns)), np.empty(rows * columns)
    _gather(rays, TILE // 2, TILE // 2, TILE, columns, middles)
    reached = np.empty((rows * columns, len(solids)), np.bool_)
    for n in range(len(solids)):
        start, _ = _ends(solids, n, eye)
        _distances(solids, n, eye, middles, spread * (math.sqrt(_dot(start, start)) + 1), distance)
        for tile in range(len(distance)):
            reached[tile, n] = distance[tile] < MISS
    return reached.reshape(rows, columns, len(solids))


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
    reached = _tiles_reached(solids, eye, rays, spread)
    bundle, first = np.empty((3, TILE * TILE)), np.empty(TILE * TILE, np.int64)
    nearest, distance = np.empty(TILE * TILE), np.empty(TILE * TILE)
    for row, column in np.ndindex(reached.shape[:2]):
        if not reached[row, column].any():
            continue
        _gather(rays, row * TILE, column * TILE, 1, TILE, bundle)
        nearest[:] = MISS
        for n in range(len(solids)):
            if reached[row, column, n]:
                _distances(solids, n, eye, bundle, 0.0, distance)
                for k in range(len(distance)):
                    first[k] = n if distance[k] < nearest[k] else first[k]
                    nearest[k] = min(distance[k], nearest[k])
        for k in range(TILE * TILE):
            y, x, n = row * TILE + k // TILE, column * TILE + k % TILE, first[k]
            if y >= depth.shape[0] or x >= depth.shape[1] or nearest[k] >= depth[y, x]:
                continue
            ray = (bundle[0, k], bundle[1, k], bundle[2, k])
            normal = _hit(solids, n, eye, ray, 0.0)[1]
            light = _shade(normal, ray, eye[2] + nearest[k] * ray[2], solids[n, 10])
            for channel in range(3):
                image[y, x, channel] = min(solids[n, 7 + channel] * light, 255.0)
            labels[y, x] = owners[n]
            if keep_depth:
                depth[y, x] = nearest[k]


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
