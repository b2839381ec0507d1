"""Covering a solid with few spheres.

Spheres make every later question cheap: distances, containment and what a camera's ray meets. The
solid is voxelised, its largest inscribed spheres are grown by a small excess, and a greedy set
cover picks among them.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from fg_core.arrays import Array
from fg_core.jit import kernel, plain
from fg_core.robots.tuning import TUNING

_COARSER = 1.4
_RIDGE_SLOPE = 0.8
"""A voxel is on the medial axis unless the depth rises at least this steeply to a neighbour."""


class Cover(NamedTuple):
    """Rows of x, y, z and radius, in the solid's frame."""

    spheres: Array
    """Together they contain the solid."""
    probes: Array
    """A few that lie inside it."""


def cover(triangles: Array) -> Cover:
    """Spheres around the solid that (T, 3, 3) triangles bound. Small holes in it do no harm."""
    triangles = plain(triangles, np.float64)
    extent = np.ptp(triangles.reshape(-1, 3), axis=0) + TUNING.sphere_excess_m
    pitch = max(TUNING.sphere_excess_m / 2, (extent.prod() / TUNING.most_link_voxels) ** (1 / 3))
    while len((found := _cover_at(triangles, pitch)).spheres) > TUNING.most_link_spheres:
        pitch *= _COARSER
    return found


def _cover_at(triangles: Array, pitch: float) -> Cover:
    """With voxels of side `pitch`, and an excess of twice that."""
    samples = _sample_surface(triangles, pitch / 2)
    origin = samples.min(axis=0) - pitch
    cells = np.rint((samples - origin) / pitch).astype(np.intp)
    shell = np.zeros(cells.max(axis=0) + 2, bool)
    shell[tuple(cells.T)] = True
    solid = _enclosed(shell)
    depth = ndimage.distance_transform_edt(solid) - 1
    steps = np.linalg.norm(np.indices((3, 3, 3)) - 1, axis=0)
    ridge = solid & (ndimage.grey_dilation(depth, structure=-_RIDGE_SLOPE * steps) <= depth)

    def inscribed(voxels: Array, most: int) -> Array:
        found = np.argwhere(voxels)
        found = found[np.sort(np.random.default_rng(0).permutation(len(found))[:most])]
        return np.column_stack([origin + found * pitch, depth[tuple(found.T)] * pitch])

    # The inside is covered too, more sparsely, so that nothing is reconstructed in it.
    targets = solid & (depth == 0)
    targets[::3, ::3, ::3] = solid[::3, ::3, ::3]
    points = plain(origin + np.argwhere(targets) * pitch)
    excess = np.array([0, 0, 0, 2 * pitch])
    spheres, points = _greedy(inscribed(ridge, TUNING.most_candidates) + excess, points)
    rest, _ = _greedy(np.pad(points, ((0, 0), (0, 1))) + excess, points)
    spheres = np.concatenate([spheres, rest])
    _grow_to_contain(samples, spheres)
    spheres[:, 3] += pitch / 4  # For the surface between the samples.
    return Cover(spheres, inscribed(solid & (depth >= depth.max() * 2 / 3), TUNING.probes_per_link))


def _enclosed(shell: Array) -> Array:
    """The voxels that have the shell on both sides along every axis, as a mesh may leak."""
    solid = np.ones_like(shell)
    for axis in range(3):
        solid &= np.logical_or.accumulate(shell, axis)
        solid &= np.flip(np.logical_or.accumulate(np.flip(shell, axis), axis), axis)
    return solid


@kernel
def _sample_surface(triangles: Array, spacing: float) -> Array:
    """(N, 3) points on the triangles, their corners included, about `spacing` apart."""
    found = []
    for corners in triangles:
        sides = np.zeros(3)
        for k in range(3):
            for axis in range(3):
                sides[k] += (corners[k - 1, axis] - corners[k - 2, axis]) ** 2
        # Rows run parallel to the shortest side, so that a sliver costs only its length.
        short = np.argmin(sides)
        apex, a, b = corners[short], corners[short - 1], corners[short - 2]
        rows = max(math.ceil(math.sqrt(sides.max()) / spacing), 1)
        for row in range(rows + 1):
            columns = math.ceil(math.sqrt(sides[short]) * row / rows / spacing)
            for column in range(columns + 1):
                v = row / rows * column / max(columns, 1)
                u, w = row / rows - v, 1 - row / rows
                x = w * apex[0] + u * a[0] + v * b[0]
                y = w * apex[1] + u * a[1] + v * b[1]
                found.append((x, y, w * apex[2] + u * a[2] + v * b[2]))
    points = np.empty((len(found), 3))
    for n in range(len(found)):
        points[n, 0], points[n, 1], points[n, 2] = found[n]
    return points


def _greedy(candidates: Array, points: Array) -> tuple[Array, Array]:
    """Greedy set cover: the chosen (N, 4) candidates, and the points that none of them contains."""
    chosen, gains = [], np.full(len(candidates), len(points))
    left = plain(points.T)
    while left.size:
        best = _most_covering(candidates, left, gains)
        if not gains[best]:
            break
        chosen.append(best)
        outside = ((left.T - candidates[best, :3]) ** 2).sum(axis=1) > candidates[best, 3] ** 2
        left, gains[best] = plain(left[:, outside]), 0
    return candidates[chosen], plain(left.T)


@kernel
def _most_covering(candidates: Array, points: Array, gains: Array) -> int:
    """The candidate that contains most of (3, N) points. `gains` holds earlier counts, which can
    only fall, so that few are counted again."""
    best = -1
    for n in range(len(candidates)):
        if best < 0 or gains[n] > gains[best]:
            x, y, z, radius = candidates[n]
            count = 0
            for k in range(points.shape[1] if gains[n] else 0):
                squared = (points[0, k] - x) ** 2 + (points[1, k] - y) ** 2
                count += squared + (points[2, k] - z) ** 2 <= radius**2
            gains[n] = count
            if best < 0 or count > gains[best]:
                best = n
    return best


@kernel
def _grow_to_contain(points: Array, spheres: Array) -> None:
    """Grow the nearest sphere to each point that lies outside them all."""
    last = 0
    for k in range(len(points)):
        nearest, least = last, np.inf
        # Neighbouring points mostly lie in the same sphere.
        for turn in range(len(spheres)):
            n = (last + turn) % len(spheres)
            squared = 0.0
            for axis in range(3):
                squared += (points[k, axis] - spheres[n, axis]) ** 2
            if math.sqrt(squared) - spheres[n, 3] < least:
                nearest, least = n, math.sqrt(squared) - spheres[n, 3]
                if least <= 0:
                    break
        spheres[nearest, 3] += max(least, 0.0)
        last = nearest
