"""The colour of voxels."""

from typing import Any

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import inline, kernel, plain
from fg_volumetric.classification.hull import Hull
from fg_volumetric.geometry.blocks import LANES, code_of
from fg_volumetric.geometry.views import ROWS, Views, image_of, stacked
from fg_volumetric.objects.tuning import TUNING
from fg_volumetric.silhouette import FOREGROUND, Silhouette

_GREY = 0x808080
_NO_COLOUR = np.empty((0, 0, 3), np.uint8)


def colour_voxels(hull: Hull, indices: Array) -> Array | None:
    """(N, 3) BGR of some of the hull's voxels, or None if no view has colour.

    A voxel that views see gets their mean, in which the nearer that it is to the front of the
    volume, the more a view counts. Any other gets the colour of the last before it at its height.
    """
    images = [cell_colours(view.silhouette) for view in hull.views]
    if not any(image.size for image in images):
        return None
    layout, places = hull.voxels.layout, hull.voxels.places
    # Each word holds four 16-bit sums: blue, green, red and weight.
    sums = np.zeros(len(hull.voxels.blocks) * LANES, np.int64)
    stacks = hull.means, hull.inverse_depths, stacked(images), np.array([i.shape for i in images])
    thickness_m = TUNING.surface_voxels * layout.grid.voxel_size
    for drawing in hull.drawings:
        _gather(hull.voting, *drawing, *stacks, thickness_m, places, sums)
    return _spread(indices, layout.strides, layout.grid.shape[2], places, sums)


def cell_colours(silhouette: Silhouette) -> Image:
    """The view's small colour image as the kernels take it; empty if it has none."""
    colour = silhouette.evidence.colour
    return _NO_COLOUR if colour is None else plain(colour)


@inline
def _slot(places: Array, code: Any) -> Any:
    return np.uint32(places[np.uint32(code >> 6)] << 6 | code & 63)


@kernel
def _gather(
    views: Views,
    centres: Array,
    starts: Array,
    means: Array,
    inverse_depths: Array,
    colours: Array,
    shapes: Array,
    thickness_m: float,
    places: Array,
    sums: Array,
) -> None:
    half, thickness, whole = (
        np.float32(0.5),
        np.float32(thickness_m),
        np.float32(255 // len(shapes)),
    )
    for view in range(len(shapes)):
        mean, front = (
            image_of(views, view, means, ROWS, 0),
            image_of(views, view, inverse_depths, ROWS, 0),
        )
        height, width, colour = shapes[view, 0], np.uint32(shapes[view, 1]), colours[view]
        down, across = np.float32(height / mean.shape[0]), np.float32(width / mean.shape[1])
        for n in range(starts[view], starts[view + 1] if height else 0):
            centre = centres[np.uint32(n)]
            x, y, own = centre.x, centre.y, centre.inverse_depth
            # thickness / (thickness + the distance behind the front), from inverse depths.
            scaled = thickness * own * front[y, x]
            nearness = scaled / (scaled + front[y, x] - own)
            weight = np.int32(whole * nearness**4) * (mean[y, x] >= FOREGROUND)
            row, column = (
                np.uint32((np.float32(y) + half) * down),
                np.uint32((np.float32(x) + half) * across),
            )
            at = np.uint32(3 * (row * width + column))
            seen = colour[at] | colour[np.uint32(at + 1)] << 16 | colour[np.uint32(at + 2)] << 32
            sums[_slot(places, centre.code)] += weight * np.int64(seen | 1 << 48)


@kernel
def _spread(indices: Array, strides: Array, layers: int, places: Array, sums: Array) -> Array:
    colours, last = np.empty((len(indices), 3), np.uint8), np.full(layers, _GREY, np.int32)
    half = np.float32(0.5)
    for n in range(len(indices)):
        z = np.uint32(indices[n, 2])
        total = sums[_slot(places, code_of(strides, indices[n, 0], indices[n, 1], z))]
        if total:
            scale = np.float32(1) / np.float32(total >> 48)
            blue = np.int32(np.float32(total & 0xFFFF) * scale + half)
            green = np.int32(np.float32(total >> 16 & 0xFFFF) * scale + half)
            red = np.int32(np.float32(total >> 32 & 0xFFFF) * scale + half)
            last[z] = blue | green << 8 | red << 16
        colours[n, 0], colours[n, 1], colours[n, 2] = last[z], last[z] >> 8, last[z] >> 16
    return colours
