"""The colour of voxels."""

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import inline, kernel, plain
from fg_volumetric.classification.hull import Hull
from fg_volumetric.geometry.blocks import LANES, code_of
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.geometry.projection import DEPTH, U, V
from fg_volumetric.objects.tuning import TUNING
from fg_volumetric.silhouette import FOREGROUND, Silhouette
from fg_volumetric.tuning import TUNING as FUSION_TUNING

_GREY = 0x808080


class HullColours:
    """A voxel that views see gets their mean colour. The nearer that it is to the front of the
    volume in a view, the more that view counts."""

    def __init__(self, hull: Hull) -> None:
        self._voxels = voxels = hull.voxels
        views = [view for view in hull.views if view.silhouette.evidence.colour is not None]
        self._any = bool(views)
        # Each word holds four 16-bit sums: blue, green, red and weight.
        self._sums = np.zeros(len(voxels.blocks) * LANES * self._any, np.int64)
        thickness_m = TUNING.surface_voxels * voxels.layout.grid.voxel_size
        for view in views:
            images = view.silhouette.mean, view.inverse_depth, cell_colours(view.silhouette)
            for drawn in view.drawn:
                _gather(*drawn, *images, thickness_m, 255 // len(views), voxels.places, self._sums)

    def of(self, indices: Array) -> Array | None:
        """(N, 3) BGR of some of the hull's voxels, or None if no view has colour.

        One that no view sees gets the colour of the last before it at the same height.
        """
        layout, places = self._voxels.layout, self._voxels.places
        if not self._any:
            return None
        return _spread(indices, layout.strides, layout.grid.shape[2], places, self._sums)

    def camouflaged(self, view: HullProjection) -> Array:
        """The codes of the voxels that a view misses, though it shows there the colour that the
        others see on them. Where it shows another, something may stand in front."""
        images = view.silhouette.mean, cell_colours(view.silhouette)
        drawn = view.drawn if self._any and images[1].size else []
        found = [_alike(*each, *images, self._voxels.places, self._sums) for each in drawn]
        return np.concatenate([np.empty(0, np.int32), *found])


def cell_colours(silhouette: Silhouette) -> Image:
    """The view's small colour image as the kernels take it; empty if it has none."""
    colour = silhouette.evidence.colour
    return np.empty((0, 0, 3), np.uint8) if colour is None else plain(colour)


@inline
def _slot(places: Array, code: int) -> int:
    return np.uint32(places[np.uint32(code >> 6)] << 6 | code & 63)  # type: ignore[return-value]


@kernel
def _gather(
    codes: Array,
    centres: Array,
    mean: Image,
    inverse_depth: Array,
    colour: Image,
    thickness_m: float,
    full_weight: int,
    places: Array,
    sums: Array,
) -> None:
    down = np.float32(colour.shape[0] / mean.shape[0])
    across = np.float32(colour.shape[1] / mean.shape[1])
    half, thickness = np.float32(0.5), np.float32(thickness_m)
    for n in range(len(codes)):
        x, y, own = np.uint32(centres[n, U]), np.uint32(centres[n, V]), centres[n, DEPTH]
        if not own:
            continue
        # thickness / (thickness + the distance behind the front), from inverse depths.
        scaled = thickness * own * inverse_depth[y, x]
        nearness = scaled / (scaled + inverse_depth[y, x] - own)
        weight = np.int64(np.float32(full_weight) * nearness**4) * (mean[y, x] >= FOREGROUND)
        row = np.uint32((centres[n, V] + half) * down)
        column = np.uint32((centres[n, U] + half) * across)
        seen = colour[row, column, 0] | colour[row, column, 1] << 16 | colour[row, column, 2] << 32
        sums[_slot(places, codes[n])] += weight * np.int64(seen | 1 << 48)


@kernel
def _alike(
    codes: Array, centres: Array, mean: Image, colour: Image, places: Array, sums: Array
) -> Array:
    down, across = colour.shape[0] / mean.shape[0], colour.shape[1] / mean.shape[1]
    found, count = np.empty_like(codes), 0
    for n in range(len(codes)):
        x, y = np.uint32(centres[n, U]), np.uint32(centres[n, V])
        if mean[y, x] < FOREGROUND and centres[n, DEPTH]:
            shown = colour[int((y + 0.5) * down), int((x + 0.5) * across)]
            total = sums[_slot(places, codes[n])]
            weight, worst = total >> 48, 0
            for channel in range(3):
                worst = max(worst, abs(shown[channel] * weight - (total >> 16 * channel & 0xFFFF)))
            found[count] = codes[n]
            count += worst < FUSION_TUNING.same_colour_levels * weight
    return found[:count]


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
