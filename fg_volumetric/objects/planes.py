"""How well one plane explains the silhouettes of a part of the hull."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_core.regions import Box
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.geometry.voxel_set import VoxelSet, holds_voxel
from fg_volumetric.tuning import TUNING

_BEARINGS = np.linspace(0, np.pi, TUNING.plane_bearings, endpoint=False)
_NORMALS = np.array([(0, 0, 1), *((math.cos(a), math.sin(a), 0) for a in _BEARINGS)], np.float64)


def flatness(voxels: VoxelSet, members: Array, views: Sequence[HullProjection]) -> float:
    """The share of the silhouettes of (N, 3) `members` of the `voxels` that the best upright or
    level plane explains.

    One or two views can be explained by a plane whatever the shape, so they give 0.
    """
    probes = _probes(members)
    seen_by = _views_seeing(views, probes)
    if np.median(seen_by.sum(axis=0)) < 3:
        return 0.0
    eyes = np.array([view.projector.eye_in_voxels for view in views])
    return _best_plane(voxels.grid, probes + 0.5, seen_by, eyes, _NORMALS)


def flatness_beyond(members: Array, views: Sequence[HullProjection], axis: int, side: int) -> float:
    """As `flatness`, for planes just outside one side (−1 or 1) of the grid."""
    grid = views[0].projector.blocks.grid
    edge = (grid.end if side > 0 else grid.origin)[axis]
    offsets = edge + side * np.linspace(0, TUNING.beyond_m, TUNING.plane_offsets)
    _, agree, disagree = _meet_planes(members, views, axis, offsets)
    return float(((agree >= 2) & (2 * disagree < agree)).mean(axis=1).max())


def lies_on_occluder(
    members: Array, views: Sequence[HullProjection], occluders: Sequence[Box]
) -> bool:
    """Whether a patch on one face of a declared occluder explains the `members` in every view."""
    voxel_size = views[0].projector.blocks.grid.voxel_size
    for box, axis in product(occluders, range(3)):
        faces = np.array([box.min[axis], box.max[axis]])
        points, agree, disagree = _meet_planes(members, views, axis, faces)
        outside = np.maximum(box.min - points, points - box.max).max(axis=2)
        explained = (outside < voxel_size) & (agree >= 2) & (disagree == 0)
        if explained.mean(axis=1).max() >= TUNING.proven_share:
            return True
    return False


def _meet_planes(
    members: Array, views: Sequence[HullProjection], axis: int, offsets: Array
) -> tuple[Array, Array, Array]:
    """Follow the rays through some of the `members` to planes across an axis.

    Returns the (planes, rays, 3) points that they meet, and for each the number of views that show
    foreground there and the number that show background.
    """
    probes = _probes(members)
    source, probe = _views_seeing(views, probes).nonzero()
    eyes = np.array([view.projector.eye for view in views])[source]
    rays = views[0].projector.blocks.grid.centres(probes[probe]) - eyes
    along = (offsets[:, None] - eyes[:, axis]) / np.where(rays[:, axis], rays[:, axis], 1e-9)
    points = eyes + along[..., None] * rays
    agree, disagree = np.zeros((2, *along.shape), int)
    for view in views:
        pixels = view.projector.camera.project(points)
        seen = view.projector.camera.intrinsics.contains(pixels) & (along > 0)
        u, v = (pixels[seen] + 0.5).astype(int).T >> view.projector.shift
        foreground = view.silhouette.mean[v, u] >= TUNING.faint_level
        agree[seen] += foreground
        disagree[seen] += ~foreground
    return points, agree, disagree


def _probes(members: Array) -> Array:
    return members[:: max(1, len(members) // TUNING.plane_probes)]


def _views_seeing(views: Sequence[HullProjection], indices: Array) -> Array:
    """(views, voxels) bool: which views see each voxel."""
    codes = views[0].projector.blocks.codes(indices)
    words = np.array([view.projector.visible[codes >> 6] for view in views])
    return words.view(np.int64) >> (codes & 63) & 1 != 0


@kernel
def _best_plane(grid: Array, points: Array, seen_by: Array, eyes: Array, normals: Array) -> float:
    best = 0
    for plane in range(len(normals)):
        a, b, c = normals[plane, 0], normals[plane, 1], normals[plane, 2]
        low, high = np.inf, -np.inf
        for n in range(len(points)):
            height = a * points[n, 0] + b * points[n, 1] + c * points[n, 2]
            low, high = min(low, height), max(high, height)
        for step in range(TUNING.plane_offsets + 1):
            offset, explained = low + (high - low) * step / TUNING.plane_offsets, 0
            for view in range(len(eyes)):
                ex, ey, ez = eyes[view, 0], eyes[view, 1], eyes[view, 2]
                for n in range(len(points)):
                    x, y, z = points[n, 0] - ex, points[n, 1] - ey, points[n, 2] - ez
                    t = (offset - a * ex - b * ey - c * ez) / (a * x + b * y + c * z)
                    if seen_by[view, n]:
                        explained += holds_voxel(grid, ex + t * x, ey + t * y, ez + t * z)
            best = max(best, explained)
    return best / seen_by.sum()
