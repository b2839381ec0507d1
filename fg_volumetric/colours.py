"""The colour of voxels."""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel, plain
from fg_volumetric.projection import DEPTH, DEPTH_STEPS_PER_M, NEAREST, VOXEL_BITS, U, V
from fg_volumetric.view import FOREGROUND, View

SURFACE_VOXELS = 3
"""A view sees a voxel's own colour if it lies this near the front of the volume."""


def colour_voxels(views: Sequence[View], count: int, voxel_size: float) -> Array | None:
    """(N, 3) BGR for the drawn voxels: the mean over the views, in which the nearer that a voxel is
    to the visible surface, the more a view counts. None if no view has colour."""
    coloured = [view for view in views if view.evidence.colour is not None]
    if not coloured:
        return None
    sums = np.zeros((count, 4), np.float32)
    surface = SURFACE_VOXELS * voxel_size * DEPTH_STEPS_PER_M
    for view in coloured:
        _gather(view.spots, view.mean, view.ends, cell_colours(view), surface, sums)
    colours = np.empty((count, 3), np.uint8)
    _divide(sums, colours)
    return colours


def cell_colours(view: View) -> Image:
    """The view's small colour image as the kernels take it; empty if it has none."""
    colour = view.evidence.colour
    return np.empty((0, 0, 3), np.uint8) if colour is None else plain(colour)


@kernel
def _gather(
    spots: Array, mean: Image, ends: Array, colour: Image, surface: float, sums: Array
) -> None:
    sy, sx = (
        np.float32(colour.shape[0] / mean.shape[0]),
        np.float32(colour.shape[1] / mean.shape[1]),
    )
    half, thickness = np.float32(0.5), np.float32(surface)
    for n in range(len(spots)):
        if not spots[n, DEPTH]:
            continue
        x, y = np.uint32(spots[n, U]), np.uint32(spots[n, V])
        if mean[y, x] < FOREGROUND:
            continue
        behind = np.float32(
            spots[n, DEPTH] - (ends[y * np.uint32(mean.shape[1]) + x, NEAREST] >> VOXEL_BITS)
        )
        weight = (thickness / (thickness + behind)) ** 4
        row, column = np.uint32((np.float32(y) + half) * sy), np.uint32((np.float32(x) + half) * sx)
        for channel in range(3):
            sums[n, channel] += weight * np.float32(colour[row, column, channel])
        sums[n, 3] += weight


@kernel
def _divide(sums: Array, colours: Array) -> None:
    for n in range(len(sums)):
        for channel in range(3):
            colours[n, channel] = sums[n, channel] / sums[n, 3] + 0.5 if sums[n, 3] else 128
