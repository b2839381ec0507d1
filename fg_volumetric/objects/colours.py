"""The colour of voxels."""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel, plain
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.geometry.projection import DEPTH, DEPTH_STEPS_PER_M, NEAREST, VOXEL_BITS, U, V
from fg_volumetric.geometry.voxel_set import VoxelSet
from fg_volumetric.objects.tuning import TUNING
from fg_volumetric.silhouette import FOREGROUND, Silhouette


def colour_voxels(voxels: VoxelSet, views: Sequence[HullProjection]) -> Array | None:
    """(N, 3) BGR, or None if no view has colour.

    A voxel on the surface gets the mean over the views, in which the nearer that it is to the front
    of the volume, the more a view counts. One inside gets the colour of a voxel beside it.
    """
    coloured = [view for view in views if view.silhouette.evidence.colour is not None]
    if not coloured:
        return None
    sums = np.zeros((len(voxels.surface), 4), np.float32)
    thickness = TUNING.surface_voxels * voxels.layout.grid.voxel_size * DEPTH_STEPS_PER_M
    for view in coloured:
        _gather(
            view.centres,
            view.silhouette.mean,
            view.depth_keys,
            cell_colours(view.silhouette),
            thickness,
            sums,
        )
    colours = np.empty((len(voxels.codes), 3), np.uint8)
    _spread(sums, voxels.surface, colours)
    return colours


def cell_colours(silhouette: Silhouette) -> Image:
    """The view's small colour image as the kernels take it; empty if it has none."""
    colour = silhouette.evidence.colour
    return np.empty((0, 0, 3), np.uint8) if colour is None else plain(colour)


@kernel
def _gather(
    centres: Array, mean: Image, depth_keys: Array, colour: Image, surface: float, sums: Array
) -> None:
    sy, sx = (
        np.float32(colour.shape[0] / mean.shape[0]),
        np.float32(colour.shape[1] / mean.shape[1]),
    )
    half, thickness = np.float32(0.5), np.float32(surface)
    for n in range(len(centres)):
        if not centres[n, DEPTH]:
            continue
        x, y = np.uint32(centres[n, U]), np.uint32(centres[n, V])
        if mean[y, x] < FOREGROUND:
            continue
        behind = np.float32(
            centres[n, DEPTH]
            - (depth_keys[y * np.uint32(mean.shape[1]) + x, NEAREST] >> VOXEL_BITS)
        )
        weight = (thickness / (thickness + behind)) ** 4
        row, column = np.uint32((np.float32(y) + half) * sy), np.uint32((np.float32(x) + half) * sx)
        for channel in range(3):
            sums[n, channel] += weight * np.float32(colour[row, column, channel])
        sums[n, 3] += weight


@kernel
def _spread(sums: Array, surface: Array, colours: Array) -> None:
    blue, green, red, next_up = np.uint8(128), np.uint8(128), np.uint8(128), 0
    for n in range(len(colours)):
        if next_up < len(surface) and surface[next_up] == n:
            if sums[next_up, 3]:
                scale, half = np.float32(1) / sums[next_up, 3], np.float32(0.5)
                blue = np.uint8(sums[next_up, 0] * scale + half)
                green = np.uint8(sums[next_up, 1] * scale + half)
                red = np.uint8(sums[next_up, 2] * scale + half)
            next_up += 1
        colours[n, 0], colours[n, 1], colours[n, 2] = blue, green, red
