"""The colour of voxels."""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel, plain
from fg_volumetric.projection import DEPTH, DEPTH_STEPS_PER_M, NEAREST, VOXEL_BITS, U, V
from fg_volumetric.shape import Shape
from fg_volumetric.view import FOREGROUND, View

SURFACE_VOXELS = 3
"""A view sees a voxel's own colour if it lies this near the front of the volume."""


def colour_voxels(shape: Shape, views: Sequence[View]) -> Array | None:
    """(N, 3) BGR, or None if no view has colour.

    A voxel on the surface gets the mean over the views, in which the nearer that it is to the front
    of the volume, the more a view counts. One inside gets the colour of a voxel beside it.
    """
    coloured = [view for view in views if view.evidence.colour is not None]
    if not coloured:
        return None
    sums = np.zeros((len(shape.surface), 4), np.float32)
    thickness = SURFACE_VOXELS * shape.layout.grid.voxel_size * DEPTH_STEPS_PER_M
    for view in coloured:
        _gather(view.spots, view.mean, view.ends, cell_colours(view), thickness, sums)
    colours = np.empty((len(shape.codes), 3), np.uint8)
    _spread(sums, shape.surface, colours)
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
