"""Patches: shadows and light on the floor and the four sides, told from bodies.

A shadow or a slide agrees in every view, so agreement alone must not protect it. Its hull is a
pyramid on the surface, and from every camera each voxel of that pyramid lies in front of the patch
itself. A body has voxels that stand out against something else.
"""

from functools import lru_cache
from itertools import product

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
from fg_volumetric.geometry.views import Views, integrals_of, words_on
from fg_volumetric.geometry.voxel_set import VoxelSet, holds_voxel
from fg_volumetric.tuning import TUNING

_IN_PLANE = np.array([(0, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)], np.float64)
_PROBES = np.array([np.roll(_IN_PLANE, axis, axis=1) for axis in range(3)])
"""For each axis: the steps from a voxel to itself, and to its four neighbours across that axis."""


def edge_on_layers(grid: Grid, eye: Array) -> Array:
    """Bool grid: the outer layers of the sides that a camera hangs on. It sees a patch on them as
    a sliver that says nothing, so it must not carve them."""
    layers = np.zeros(grid.shape, bool)
    for axis, layer in product(range(2), (0, -1)):
        if abs(eye[axis] - grid.axis(axis)[layer]) < TUNING.edge_on_m:
            layers.swapaxes(0, axis)[layer] = True
    return layers


def on_patches(proposed: VoxelSet, new: Voxels, views: Views) -> Array:
    """The words of the `new` voxels, which are among the `proposed`, that lie over a patch."""
    layout = proposed.layout
    grid = layout.first_voxel, layout.strides, _faces(layout.grid), proposed.grid, proposed.places
    flat = np.zeros(len(proposed.blocks), np.uint64)
    _mark(*new, *grid, views.rows, views.visible, views.eyes, flat)
    return flat[proposed.places[new.blocks]] & new.words


@kernel
def before_patches(
    views: Views, blocks: Array, words: Array, patches: Array
) -> tuple[Array, Array]:
    """The words without the voxels that more views see on a patch than off one, at most one off;
    and the words of those among them that one view does see off.

    A patch is foreground whatever stands before it, so its cone makes ghosts with any other.
    """
    integrals = integrals_of(views, patches, False, 1)
    on = words_on(views, blocks, patches, integrals, TUNING.least_patch_cells)
    kept, in_doubt = np.empty_like(words), np.empty_like(words)
    for n, block in enumerate(blocks):
        one_on = two_on = one_off = two_off = np.uint64(0)
        for view, row in enumerate(views.rows):
            off = views.visible[row, block] & ~on[view, n]
            one_on, two_on = one_on | on[view, n], two_on | one_on & on[view, n]
            one_off, two_off = one_off | off, two_off | one_off & off
        left_out = words[n] & (one_on & ~one_off | two_on & ~two_off)
        kept[n], in_doubt[n] = words[n] & ~left_out, left_out & one_off
    return kept, in_doubt


@lru_cache(maxsize=4)
def _faces(grid: Grid) -> Array:
    """Axis, layer, inward step, reach, and the height below which one view in four may disagree."""
    reach = round(TUNING.body_depth_m / grid.voxel_size)
    faces = [(2, floor_layer(grid), 1, grid.shape[2], round(TUNING.low_m / grid.voxel_size))]
    for axis in range(2):
        faces += [(axis, 0, 1, reach, MAX_SIDE), (axis, grid.shape[axis] - 1, -1, reach, MAX_SIDE)]
    return np.array(faces)


@inline
def _meets_shape(
    grid: Array, eye: tuple[float, ...], x: int, y: int, z: int, axis: int, layer: int
) -> bool:
    """Whether the ray through a voxel goes on to meet shape in a face's layer."""
    dx, dy, dz = x + 0.5 - eye[0], y + 0.5 - eye[1], z + 0.5 - eye[2]
    beyond = (layer - (x, y, z)[axis]) / (dx, dy, dz)[axis]
    a, b, c = x + 0.5 + beyond * dx, y + 0.5 + beyond * dy, z + 0.5 + beyond * dz
    met, probe = False, 0
    # The top of a pyramid projects to the very edge of the patch, so look one voxel around.
    while probe < _PROBES.shape[1] and beyond >= 0 and not met:
        i, j, k = _PROBES[axis, probe, 0], _PROBES[axis, probe, 1], _PROBES[axis, probe, 2]
        met, probe = holds_voxel(grid, a + i, b + j, c + k), probe + 1
    return met


@kernel
def _mark(
    blocks: Array,
    words: Array,
    first_voxel: Array,
    strides: Array,
    faces: Array,
    grid: Array,
    places: Array,
    rows: Array,
    visible: Array,
    eyes: Array,
    flat: Array,
) -> None:
    """Walk each row that stands on a face from its far end, and mark what no body holds.

    `flat` has a word for each of the `places`.
    """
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
                    bit, views, unexplained = np.uint64(1 << (code & 63)), 0, 0
                    for row in rows:
                        views += visible[row, code >> 6] & bit != 0
                    share = TUNING.low_patch_share if height < faces[face, 4] else 1
                    spare = views - max(share * views, 1)
                    for row in rows:
                        if unexplained <= spare and visible[row, code >> 6] & bit:
                            eye = eyes[row, 0], eyes[row, 1], eyes[row, 2]
                            unexplained += not _meets_shape(grid, eye, x, y, z, axis, layer)
                    if unexplained > spare:
                        held = reach
                    elif held:
                        held -= 1
                    else:
                        flat[places[code >> 6]] |= bit
