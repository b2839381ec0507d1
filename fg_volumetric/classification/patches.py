"""Patches: shadows and light on the floor and the four sides, told from bodies.

A shadow or a slide agrees in every view, so agreement alone must not protect it. Its hull is a
pyramid on the surface, and from every camera each voxel of that pyramid lies in front of the patch
itself. A body has voxels that stand out against something else.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.grid import MAX_SIDE, Grid
from fg_core.jit import inline, kernel
from fg_volumetric.geometry.blocks import floor_layer
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.geometry.voxel_set import EMPTY, SET_ASIDE, VoxelSet
from fg_volumetric.tuning import TUNING


def edge_on_layers(grid: Grid, eye: Array) -> Array:
    """Bool grid: the outer layers of the sides that a camera hangs on. It sees a patch on them as
    a sliver that says nothing, so it must not carve them."""
    layers = np.zeros(grid.shape, bool)
    for axis, layer in product(range(2), (0, -1)):
        if abs(eye[axis] - grid.axis(axis)[layer]) < TUNING.edge_on_m:
            layers.swapaxes(0, axis)[layer] = True
    return layers


def mark_patches(
    voxels: VoxelSet, codes: Array, indices: Array, views: Sequence[HullProjection]
) -> Array:
    """Set aside, and return the codes of, proposed voxels over the floor's or a side's patch."""
    grid = voxels.layout.grid
    faces, flat = _faces(grid), np.empty(len(codes), np.bool_)
    bases = _bases(indices, faces)
    if not len(bases):
        return codes[:0]
    seen_by, eyes = views_seeing(views, codes), eyes_in_voxels(grid, views)
    _mark(voxels.slots, len(voxels.codes), indices, bases, seen_by, eyes, faces, flat)
    return codes[flat]


def before_patches(codes: Array, views: Sequence[HullProjection]) -> tuple[Array, Array]:
    """The numbers of the voxels that more views see on a patch than off one, at most one off;
    and for each, whether one does see it off.

    A patch is foreground whatever stands before it, so its cone makes ghosts with any other.
    """
    showing = [view for view in views if cv2.countNonZero(view.patches) >= TUNING.least_patch_cells]
    patches = np.zeros(len(codes) if showing else 0, np.uint8)
    for view in showing:
        view.projector.count_hits(codes, view.patches, patches)
    suspects = np.flatnonzero(patches != 0)
    if not len(suspects):
        return suspects, np.empty(0, bool)
    others = views_seeing(views, codes[suspects]).sum(axis=0) - patches[suspects]
    chosen = others < np.minimum(patches[suspects], 2)
    return suspects[chosen], others[chosen] > 0


@lru_cache(maxsize=4)
def _faces(grid: Grid) -> Array:
    """Axis, layer, inward step, reach, and the height below which one view in four may disagree."""
    reach = round(TUNING.body_depth_m / grid.voxel_size)
    faces = [(2, floor_layer(grid), 1, grid.shape[2], round(TUNING.low_m / grid.voxel_size))]
    for axis in range(2):
        faces += [(axis, 0, 1, reach, MAX_SIDE), (axis, grid.shape[axis] - 1, -1, reach, MAX_SIDE)]
    return np.array(faces)


def eyes_in_voxels(grid: Grid, views: Sequence[HullProjection]) -> Array:
    """(views, 3) each camera's position, in voxels from the grid's origin."""
    return (np.array([view.projector.eye for view in views]) - grid.origin) / grid.voxel_size


def views_seeing(views: Sequence[HullProjection], codes: Array) -> Array:
    """(views, voxels) bool: which views see each voxel."""
    seen = np.empty((len(views), len(codes)), np.bool_)
    for view, out in zip(views, seen, strict=True):
        _look_up(view.projector.visible, codes, out)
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
def holds_voxel(slots: Array, x: float, y: float, z: float) -> bool:
    """Whether a point, in voxels, lies in the hull or in what was set aside from it."""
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
            if holds_voxel(
                slots, x + by * (along == 0), y + by * (along == 1), z + by * (along == 2)
            ):
                explained += 1
                break
    return 1.0 if 0 < views == explained else explained / max(views, 1)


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
        for base in bases:
            if indices[base, axis] != layer:
                continue
            voxel[0], voxel[1], voxel[2] = indices[base, 0], indices[base, 1], indices[base, 2]
            while holds_voxel(slots, voxel[0], voxel[1], voxel[2]):
                voxel[axis] += step
            held = 0
            while voxel[axis] != layer and held < (voxel[axis] - layer) * step:
                voxel[axis] -= step
                lenient = (voxel[axis] - layer) * step < faces[face, 4]
                # A camera that hangs on this side sees all of the row but its base.
                number = slots[voxel[0], voxel[1], voxel[2]] - 1 - accepted
                seeing = seen_by[:, number if number >= 0 else base]
                if _patch_share(slots, voxel, seeing, eyes, axis, layer) < (
                    TUNING.low_patch_share if lenient else 1
                ):
                    held = reach
                elif held:
                    held -= 1
                elif slots[voxel[0], voxel[1], voxel[2]] > accepted:
                    slots[voxel[0], voxel[1], voxel[2]] = SET_ASIDE
    for n in range(len(indices)):
        flat[n] = slots[indices[n, 0], indices[n, 1], indices[n, 2]] == SET_ASIDE
