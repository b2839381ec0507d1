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
from fg_volumetric.geometry.blocks import (
    LANE_STEPS,
    LOW_FACES,
    Voxels,
    code_of,
    first_lane,
    floor_layer,
)
from fg_volumetric.geometry.coverage import in_at_least
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.geometry.voxel_set import VoxelSet, holds_voxel
from fg_volumetric.tuning import TUNING


def edge_on_layers(grid: Grid, eye: Array) -> Array:
    """Bool grid: the outer layers of the sides that a camera hangs on. It sees a patch on them as
    a sliver that says nothing, so it must not carve them."""
    layers = np.zeros(grid.shape, bool)
    for axis, layer in product(range(2), (0, -1)):
        if abs(eye[axis] - grid.axis(axis)[layer]) < TUNING.edge_on_m:
            layers.swapaxes(0, axis)[layer] = True
    return layers


def on_patches(proposed: VoxelSet, new: Voxels, views: Sequence[HullProjection]) -> Array:
    """The words of the `new` voxels, which are among the `proposed`, that lie over a patch."""
    layout = proposed.layout
    visible = np.array([view.projector.visible[proposed.blocks] for view in views])
    eyes = np.array([view.projector.eye_in_voxels for view in views])
    seen = proposed.grid, proposed.places, visible, eyes
    flat = _on_patches(*new, layout.first_voxel, layout.strides, _faces(layout.grid), *seen)
    return flat[proposed.places[new.blocks]] & new.words


def before_patches(voxels: Voxels, views: Sequence[HullProjection]) -> tuple[Array, Array]:
    """The words of the voxels that more views see on a patch than off one, at most one off; and of
    those among them that one does see off.

    A patch is foreground whatever stands before it, so its cone makes ghosts with any other.
    """
    on = np.zeros((len(views), len(voxels.blocks)), np.uint64)
    for view, out in zip(views, on, strict=True):
        if cv2.countNonZero(view.patches) >= TUNING.least_patch_cells:
            out[:] = view.projector.words_on(
                voxels.blocks, view.patches, cv2.integral(view.patches)
            )
    if not on.any():
        return on[0], on[0]
    off = np.array([view.projector.visible[voxels.blocks] for view in views]) & ~on
    one_off = in_at_least(off, 1)
    chosen = in_at_least(on, 1) & ~one_off | in_at_least(on, 2) & ~in_at_least(off, 2)
    return chosen & voxels.words, chosen & voxels.words & one_off


@lru_cache(maxsize=4)
def _faces(grid: Grid) -> Array:
    """Axis, layer, inward step, reach, and the height below which one view in four may disagree."""
    reach = round(TUNING.body_depth_m / grid.voxel_size)
    faces = [(2, floor_layer(grid), 1, grid.shape[2], round(TUNING.low_m / grid.voxel_size))]
    for axis in range(2):
        faces += [(axis, 0, 1, reach, MAX_SIDE), (axis, grid.shape[axis] - 1, -1, reach, MAX_SIDE)]
    return np.array(faces)


@inline
def _meets_shape(grid: Array, eye: Array, x: int, y: int, z: int, axis: int, layer: int) -> bool:
    """Whether the ray through a voxel goes on to meet shape in a face's layer."""
    dx, dy, dz = x + 0.5 - eye[0], y + 0.5 - eye[1], z + 0.5 - eye[2]
    beyond = (layer - (x, y, z)[axis]) / (dx, dy, dz)[axis]
    if beyond < 0:
        return False
    a, b, c = x + 0.5 + beyond * dx, y + 0.5 + beyond * dy, z + 0.5 + beyond * dz
    # The top of a pyramid projects to the very edge of the patch, so look one voxel around.
    for probe in range(5):
        along, by = (axis + 1 + probe // 3) % 3, (0, 1, -1, 1, -1)[probe]
        if holds_voxel(grid, a + by * (along == 0), b + by * (along == 1), c + by * (along == 2)):
            return True
    return False


@kernel
def _on_patches(
    blocks: Array,
    words: Array,
    first_voxel: Array,
    strides: Array,
    faces: Array,
    grid: Array,
    places: Array,
    visible: Array,
    eyes: Array,
) -> Array:
    """Walk each row that stands on a face from its far end, and mark what no body holds.

    `visible` (views, blocks) and the words that are returned are in the order of `places`.
    """
    flat = np.zeros(visible.shape[1], np.uint64)
    for face in range(len(faces)):
        axis, layer, step, reach = faces[face, 0], faces[face, 1], faces[face, 2], faces[face, 3]
        dx, dy, dz = step * (axis == 0), step * (axis == 1), step * (axis == 2)
        in_layer = LOW_FACES[axis] << LANE_STEPS[axis] * (layer & 3)
        for n, block in enumerate(blocks):
            bases = np.int64(words[n]) & in_layer if first_voxel[block, axis] == layer & ~3 else 0
            while bases:
                lane, bases = first_lane(bases), bases & bases - 1
                x, y = first_voxel[block, 0] + (lane >> 4), first_voxel[block, 1] + (lane >> 2 & 3)
                z, height, held = first_voxel[block, 2] + (lane & 3), 0, 0
                while holds_voxel(grid, x, y, z):
                    x, y, z, height = x + dx, y + dy, z + dz, height + 1
                while held < height:
                    x, y, z, height = x - dx, y - dy, z - dz, height - 1
                    code = code_of(strides, x, y, z)
                    place, bit = places[code >> 6], np.uint64(1 << (code & 63))
                    views = explained = 0
                    for view in range(len(eyes)):
                        if visible[view, place] & bit:
                            views += 1
                            explained += _meets_shape(grid, eyes[view], x, y, z, axis, layer)
                    share = TUNING.low_patch_share if height < faces[face, 4] else 1
                    if explained < max(share * views, 1):
                        held = reach
                    elif held:
                        held -= 1
                    else:
                        flat[place] |= bit
    return flat
