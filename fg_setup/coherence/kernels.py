"""The inner loops: how far points on a ray fall outside each camera's silhouette."""

import math
from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_setup.tuning import TUNING

LEVELS_PER_PX = 3.0
"""The unit of a signed distance map."""
IGNORED = -128
"""In a map: a pixel that gives no vote."""


class Targets(NamedTuple):
    """C cameras as the kernels look into them, at the times of G groups of rays."""

    rotations: Array
    """(C, 3, 3)"""
    positions: Array
    """(C, 3)"""
    lens_tables: Array
    """(2 C, L, L) each camera's column, then row, for stereographic (y, x) / (1 + z) in ±reach."""
    reaches: Array
    """(C,)"""
    sizes: Array
    """(C, 2) the width and height of each camera's maps."""
    maps: Array
    """(M, H, W) int8 signed distances from the outline, positive outside."""
    slots: Array
    """(G, C, 2) the maps of the frames before and after; -1 if the camera has no vote."""
    ways: Array
    """(G, C) the way from one to the other, 0 to 1."""


@inline
def _bilinear(images: Array, index: int, x: float, y: float) -> float:
    column, row = int(x), int(y)
    dx, dy = x - column, y - row
    upper = images[index, row, column] * (1 - dx) + images[index, row, column + 1] * dx
    lower = images[index, row + 1, column] * (1 - dx) + images[index, row + 1, column + 1] * dx
    return upper * (1 - dy) + lower * dy


@kernel
def _misses_along(
    targets: Targets, group: int, camera: int, origin: Array, ray: Array, depths: Array, out: Array
) -> None:
    """Fill `out` with the pixels from each depth's image to the silhouette; -1 for no vote."""
    out[:] = -1
    before, after = targets.slots[group, camera, 0], targets.slots[group, camera, 1]
    if before < 0:
        return
    R, eye, tables, maps = targets.rotations, targets.positions, targets.lens_tables, targets.maps
    x0 = y0 = z0 = dx = dy = dz = 0.0
    for k in range(3):
        start = origin[k] - eye[camera, k]
        x0, dx = x0 + R[camera, 0, k] * start, dx + R[camera, 0, k] * ray[k]
        y0, dy = y0 + R[camera, 1, k] * start, dy + R[camera, 1, k] * ray[k]
        z0, dz = z0 + R[camera, 2, k] * start, dz + R[camera, 2, k] * ray[k]
    half, way = (tables.shape[1] - 1) / 2, targets.ways[group, camera]
    cells = half / targets.reaches[camera]
    right, bottom = targets.sizes[camera, 0] - 1, targets.sizes[camera, 1] - 1
    for index in range(len(depths)):
        x, y, z = x0 + depths[index] * dx, y0 + depths[index] * dy, z0 + depths[index] * dz
        gain = cells / (z + math.sqrt(x * x + y * y + z * z) + 1e-12)
        a, b = x * gain + half, y * gain + half
        if 0 <= a < 2 * half and 0 <= b < 2 * half:
            u, v = _bilinear(tables, 2 * camera, a, b), _bilinear(tables, 2 * camera + 1, a, b)
            if 0 <= u < right and 0 <= v < bottom and maps[before, int(v), int(u)] != IGNORED:
                distance = _bilinear(maps, before, u, v)
                if before != after:
                    distance += way * (_bilinear(maps, after, u, v) - distance)
                out[index] = max(distance / LEVELS_PER_PX, 0.0)


@kernel
def point_misses(
    origins: Array, rays: Array, depths: Array, groups: Array, targets: Targets
) -> Array:
    """(N, C) pixels from a point on each ray to each silhouette: 0 inside, -1 for no vote."""
    misses = np.empty((len(rays), len(targets.positions)))
    for i in range(len(rays)):
        for camera in range(misses.shape[1]):
            out = misses[i, camera : camera + 1]
            _misses_along(targets, groups[i], camera, origins[i], rays[i], depths[i : i + 1], out)
    return misses


@kernel
def best_depths(
    origins: Array, rays: Array, spans: Array, groups: Array, targets: Targets, scale_px: float
) -> Array:
    """(N,) the distance along each ray, within (N, 2) `spans`, with the least summed loss.

    The loss of a miss d is d² / (d² + scale²), and that of no vote is a constant. The span is
    sampled evenly, and then the gaps on both sides of the best sample are.
    """
    best, samples = np.empty(len(rays)), TUNING.depth_samples
    depths, misses, losses = np.empty(samples), np.empty(samples), np.empty(samples)
    for i in range(len(rays)):
        near, far = spans[i, 0], spans[i, 1]
        for count in (samples, TUNING.fine_depth_samples):
            step = (far - near) / count
            for k in range(count):
                depths[k], losses[k] = near + (k + 0.5) * step, 0
            for camera in range(len(targets.positions)):
                _misses_along(
                    targets, groups[i], camera, origins[i], rays[i], depths[:count], misses
                )
                for k in range(count):
                    square = misses[k] ** 2
                    loss = square / (square + scale_px**2)
                    losses[k] += TUNING.unseen_loss if misses[k] < 0 else loss
            best[i] = depths[np.argmin(losses[:count])]
            near, far = best[i] - step, best[i] + step
    return best
