"""Telling patches on a surface from bodies.

A shadow or a slide agrees in every view, so agreement alone must not protect it. Its hull is a
pyramid on the surface, and from every camera each voxel of that pyramid lies in front of the patch
itself. A body has voxels that stand out against something else.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.grid import MAX_SIDE, Grid
from fg_core.jit import inline, kernel
from fg_volumetric.shape import EMPTY, FLAT, Shape
from fg_volumetric.view import FOREGROUND, View

BODY_DEPTH_M = 0.25
"""Between a body and a patch on the wall behind it, this much is kept as body."""
LOW_M = 0.12
"""Higher than this, a row on the floor could be someone who has fallen."""
MIN_PATCH_CELLS = 120
EDGE_ON_M = 0.5
BEYOND_M = 1.5
_PROBES = 48
_BEARINGS = np.linspace(0, np.pi, 24, endpoint=False)
_NORMALS = np.array([(0, 0, 1), *((math.cos(a), math.sin(a), 0) for a in _BEARINGS)], np.float64)


def floor_layer(grid: Grid) -> int:
    """The first layer of voxels above z = 0; negative if the grid starts higher up."""
    return round(-grid.origin[2] / grid.voxel_size)


def edge_on_layers(grid: Grid, eye: Array) -> Array:
    """Bool grid: the outer layers of the sides that a camera hangs on. It sees a patch on them as
    a sliver that says nothing, so it must not carve them."""
    layers = np.zeros(grid.shape, bool)
    for axis, layer in product(range(2), (0, -1)):
        if abs(eye[axis] - grid.axis(axis)[layer]) < EDGE_ON_M:
            layers.swapaxes(0, axis)[layer] = True
    return layers


def mark_patches(shape: Shape, codes: Array, indices: Array, views: Sequence[View]) -> Array:
    """Mark as FLAT, and return the codes of, proposed voxels over the floor's or a side's patch."""
    grid = shape.layout.grid
    faces, flat = _faces(grid), np.empty(len(codes), np.bool_)
    bases = _bases(indices, faces)
    if not len(bases):
        return codes[:0]
    seen_by, eyes = _seen_by(views, codes[bases]), _eyes(grid, views)
    _mark(shape.slots, len(shape.codes), indices, bases, seen_by, eyes, faces, flat)
    return codes[flat]


def leaning_on_patches(codes: Array, views: Sequence[View]) -> Array:
    """The numbers of the voxels that more views see on a patch than off one, at most one off.

    A patch is foreground whatever stands before it, so its cone makes ghosts with any other.
    """
    showing = [view for view in views if cv2.countNonZero(view.flat) >= MIN_PATCH_CELLS]
    patches = np.zeros(len(codes) if showing else 0, np.uint8)
    for view in showing:
        view.sight.count_hits(codes, view.flat, patches)
    suspects = np.flatnonzero(patches != 0)
    if not len(suspects):
        return suspects
    others = _seen_by(views, codes[suspects]).sum(axis=0) - patches[suspects]
    return suspects[others < np.minimum(patches[suspects], 2)]


def flatness(shape: Shape, voxels: Array, views: Sequence[View]) -> float:
    """How much of these voxels' silhouettes the best upright or level plane explains, 0 to 1.

    One or two views can be explained by a plane whatever the shape, so they give 0.
    """
    probes = voxels[:: max(1, len(voxels) // _PROBES)]
    seen_by = _seen_by(views, shape.codes[probes])
    if np.median(seen_by.sum(axis=0)) < 3:
        return 0.0
    eyes = _eyes(shape.layout.grid, views)
    return _best_plane(shape.slots, shape.indices[probes] + 0.5, seen_by, eyes, _NORMALS)


def flatness_beyond(
    shape: Shape, voxels: Array, views: Sequence[View], axis: int, side: int
) -> float:
    """As `flatness`, for planes up to BEYOND_M outside one side (−1 or 1) of the grid."""
    grid = shape.layout.grid
    probes = voxels[:: max(1, len(voxels) // _PROBES)]
    source, probe = _seen_by(views, shape.codes[probes]).nonzero()
    eyes = np.array([view.sight.eye for view in views])[source]
    rays = grid.centres(shape.indices[probes[probe]]) - eyes
    planes = (grid.end if side > 0 else grid.origin)[axis] + side * np.linspace(0, BEYOND_M, 16)
    along = (planes[:, None] - eyes[:, axis]) / np.where(rays[:, axis], rays[:, axis], 1e-9)
    points = eyes + along[..., None] * rays
    agree, disagree = np.zeros((2, *along.shape), int)
    for view in views:
        pixels = view.sight.camera.project(points)
        seen = view.sight.camera.intrinsics.contains(pixels)
        u, v = (pixels[seen] + 0.5).astype(int).T
        foreground = view.probability[v, u] >= FOREGROUND
        agree[seen] += foreground
        disagree[seen] += ~foreground
    return float(((along > 0) & (agree >= 2) & (2 * disagree < agree)).mean(axis=1).max())


@lru_cache(maxsize=4)
def _faces(grid: Grid) -> Array:
    """Axis, layer, inward step, reach, and the height below which one view in four may dissent."""
    reach = round(BODY_DEPTH_M / grid.voxel_size)
    faces = [(2, floor_layer(grid), 1, grid.shape[2], round(LOW_M / grid.voxel_size))]
    for axis in range(2):
        faces += [(axis, 0, 1, reach, MAX_SIDE), (axis, grid.shape[axis] - 1, -1, reach, MAX_SIDE)]
    return np.array(faces)


def _eyes(grid: Grid, views: Sequence[View]) -> Array:
    return (np.array([view.sight.eye for view in views]) - grid.origin) / grid.voxel_size


def _seen_by(views: Sequence[View], codes: Array) -> Array:
    seen = np.empty((len(views), len(codes)), np.bool_)
    for view, out in zip(views, seen, strict=True):
        _look_up(view.sight.visible, codes, out)
    return seen


@kernel
def _look_up(words: Array, codes: Array, bits: Array) -> None:
    for n in range(len(codes)):
        bits[n] = np.int64(words[codes[n] >> 6]) >> (codes[n] & 63) & 1


@kernel
def _bases(indices: Array, faces: Array) -> Array:
    """The numbers of the voxels that lie in a face's layer."""
    floor, last_x, last_y = faces[0, 1], faces[2, 1], faces[4, 1]
    bases, count = np.empty(len(indices), np.int64), 0
    for n in range(len(indices)):
        x, y, z = indices[n, 0], indices[n, 1], indices[n, 2]
        bases[count] = n
        count += (z == floor) | (x == 0) | (x == last_x) | (y == 0) | (y == last_y)
    return bases[:count]


@inline
def _occupied(slots: Array, x: float, y: float, z: float) -> bool:
    nx, ny, nz = slots.shape
    return 0 <= x < nx and 0 <= y < ny and 0 <= z < nz and slots[int(x), int(y), int(z)] != EMPTY


@kernel
def _patch_share(
    slots: Array, voxel: Array, seen_by: Array, eyes: Array, axis: int, layer: int
) -> float:
    """The share of the rays through the voxel that go on to meet shape in the face's layer."""
    views = explained = 0
    for view in range(len(eyes)):
        if not seen_by[view]:
            continue
        views += 1
        beyond = (layer - voxel[axis]) / (voxel[axis] + 0.5 - eyes[view, axis])
        if beyond < 0:
            continue
        x = voxel[0] + 0.5 + beyond * (voxel[0] + 0.5 - eyes[view, 0])
        y = voxel[1] + 0.5 + beyond * (voxel[1] + 0.5 - eyes[view, 1])
        z = voxel[2] + 0.5 + beyond * (voxel[2] + 0.5 - eyes[view, 2])
        # The top of a pyramid projects to the very edge of the patch, so look one voxel around.
        for turn, by in ((1, 0), (1, 1), (1, -1), (2, 1), (2, -1)):
            along = (axis + turn) % 3
            if _occupied(
                slots, x + by * (along == 0), y + by * (along == 1), z + by * (along == 2)
            ):
                explained += 1
                break
    return explained / max(views, 1)


@kernel
def _mark(
    slots: Array,
    accepted: int,
    indices: Array,
    bases: Array,
    seen_by: Array,
    eyes: Array,
    faces: Array,
    flat: Array,
) -> None:
    """Walk each row that stands on a face from its far end, and mark what no body holds."""
    voxel = np.empty(3, np.int64)
    for face in range(len(faces)):
        axis, layer, step, reach = faces[face, 0], faces[face, 1], faces[face, 2], faces[face, 3]
        for n, base in enumerate(bases):
            if indices[base, axis] != layer:
                continue
            voxel[0], voxel[1], voxel[2] = indices[base, 0], indices[base, 1], indices[base, 2]
            while _occupied(slots, voxel[0], voxel[1], voxel[2]):
                voxel[axis] += step
            held = 0
            while voxel[axis] != layer and held < (voxel[axis] - layer) * step:
                voxel[axis] -= step
                lenient = (voxel[axis] - layer) * step < faces[face, 4]
                if _patch_share(slots, voxel, seen_by[:, n], eyes, axis, layer) < (
                    0.74 if lenient else 0.99
                ):
                    held = reach
                elif held:
                    held -= 1
                elif slots[voxel[0], voxel[1], voxel[2]] > accepted:
                    slots[voxel[0], voxel[1], voxel[2]] = FLAT
    for n in range(len(indices)):
        flat[n] = slots[indices[n, 0], indices[n, 1], indices[n, 2]] == FLAT


@kernel
def _best_plane(slots: Array, points: Array, seen_by: Array, eyes: Array, normals: Array) -> float:
    best = 0
    for plane in range(len(normals)):
        a, b, c = normals[plane, 0], normals[plane, 1], normals[plane, 2]
        low, high = np.inf, -np.inf
        for n in range(len(points)):
            height = a * points[n, 0] + b * points[n, 1] + c * points[n, 2]
            low, high = min(low, height), max(high, height)
        for step in range(17):
            offset, explained = low + (high - low) * step / 16, 0
            for view in range(len(eyes)):
                ex, ey, ez = eyes[view, 0], eyes[view, 1], eyes[view, 2]
                for n in range(len(points)):
                    x, y, z = points[n, 0] - ex, points[n, 1] - ey, points[n, 2] - ez
                    t = (offset - a * ex - b * ey - c * ez) / (a * x + b * y + c * z)
                    if seen_by[view, n]:
                        explained += _occupied(slots, ex + t * x, ey + t * y, ez + t * z)
            best = max(best, explained)
    return best / seen_by.sum()
