"""The colours of bodies, from the views in which they are not hidden (thesis §8.2)."""

import math
from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.bodies import COLOUR_BANDS
from fg_core.jit import kernel
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.objects.body_model import PARTS, TORSO
from fg_volumetric.objects.colours import cell_colours
from fg_volumetric.objects.panorama import FULL, Panoramas, edge, row_of
from fg_volumetric.objects.tuning import TUNING

_CAMERAS = 32
_SIDES = 2
_STRIPS = np.dtype(
    [
        ("exact_rows", "f4", COLOUR_BANDS + 1),  # between the bands, not clipped to the panorama
        ("rows", "u2", COLOUR_BANDS + 1),
        ("columns", "u2", _SIDES),
        ("first_hidden", "u2", _SIDES),  # the rows [first, end) that nearer bodies hide
        ("end_hidden", "u2", _SIDES),
    ],
    align=True,
)
"""The columns, one on each side of its axis, that give one body's colours in one view."""


class BodyColours:
    """Measures bodies' colours, and learns each camera's cast from bodies that several see."""

    def __init__(self) -> None:
        self.casts = np.zeros((_CAMERAS, 3))
        """By camera, the logarithm of its gain in blue, green and red, against the others'."""
        self._learned_s = np.zeros(_CAMERAS)

    def measure(
        self,
        panoramas: Panoramas,
        views: Sequence[HullProjection],
        outlines: Array,
        floor: float,
        elapsed_s: float,
        bodies: Array,
    ) -> None:
        """Fill `colours` and `colour_views` of STANDING_BODY `bodies` with these outlines."""
        samples = np.zeros((len(views), len(bodies), COLOUR_BANDS, 4))
        strips = _unhidden_strips(panoramas.viewpoints, outlines, bodies, floor)
        for index, view in enumerate(views):
            if (colour := cell_colours(view.silhouette)).size:
                seen = panoramas.foreground, panoramas.sources, colour, *view.projector.cells
                _sample(index, *seen, strips, samples)
        cameras = np.array([view.silhouette.camera for view in views])
        _combine(samples, cameras, elapsed_s, self.casts, self._learned_s, bodies)


@kernel
def _unhidden_strips(viewpoints: Array, outlines: Array, bodies: Array, floor: float) -> Array:
    """(V, B) _STRIPS."""
    strips: Array = np.zeros((len(viewpoints), len(bodies)), _STRIPS)
    for view, viewpoint in enumerate(viewpoints):
        for body in range(len(bodies)):
            own, stature, strip = outlines[body, view], bodies[body].stature_m, strips[view, body]
            for band in range(COLOUR_BANDS + 1):
                row = row_of(viewpoint, floor + band / COLOUR_BANDS * stature, own.distance_m)
                strip.rows[band] = edge(viewpoint, 1, row)
                strip.exact_rows[band] = row
            aside = TUNING.colour_aside * stature / own.distance_m * viewpoint.scale
            for side in range(_SIDES):
                column = math.floor(own.column + aside * (2 * side - 1))
                # A strip that is out of view is hidden from end to end.
                in_view = own.left[TORSO] <= column < own.right[TORSO]
                first, end = (viewpoint.size[1], 0) if in_view else (0, viewpoint.size[1])
                for other in range(len(bodies)):
                    near = outlines[other, view]
                    in_line = near.left[TORSO] <= column < near.right[TORSO]
                    if in_line and near.distance_m < own.distance_m:
                        first, end = min(first, near.rows[0]), max(end, near.rows[PARTS])
                strip.columns[side] = column * in_view
                strip.first_hidden[side], strip.end_hidden[side] = first, end
    return strips


@kernel
def _sample(
    view: int,
    foreground: Array,
    sources: Array,
    colour: Image,
    cells_down: int,
    cells_across: int,
    strips: Array,
    samples: Array,
) -> None:
    """Fill one view of (V, B, bands, 4) with log BGR, and the weight of what is not hidden."""
    down, across = len(colour) / cells_down, colour.shape[1] / cells_across
    per_row = 1 / cells_across
    for body in range(strips.shape[1]):
        strip = strips[view, body]
        for band in range(COLOUR_BANDS):
            blue = green = red = count = 0
            for side in range(_SIDES):
                column = strip.columns[side]
                for row in range(strip.rows[band], strip.rows[band + 1]):
                    hidden = strip.first_hidden[side] <= row < strip.end_hidden[side]
                    if not hidden and foreground[view, column, np.uint32(row)] == FULL:
                        cell = sources[view, column, np.uint32(row)] + 0.5
                        y = int(cell * per_row)
                        x = cell - y * cells_across
                        v, u = np.uint32((y + 0.5) * down), np.uint32(x * across)
                        blue, green = blue + colour[v, u, 0], green + colour[v, u, 1]
                        red, count = red + colour[v, u, 2], count + 1
            if count:
                for channel, total in enumerate((blue, green, red)):
                    samples[view, body, band, channel] = math.log(total / count + TUNING.dark_level)
                whole = _SIDES * (strip.exact_rows[band + 1] - strip.exact_rows[band])
                # A band that is partly hidden is probably also tinged by what hides it.
                samples[view, body, band, 3] = min(count / whole, 1.0) ** 2


@kernel
def _combine(
    samples: Array, cameras: Array, elapsed_s: float, casts: Array, learned_s: Array, bodies: Array
) -> None:
    """Average the views without their casts, and move each cast towards that view's deviation."""
    deviations, weights = np.zeros((len(cameras), 3)), np.zeros(len(cameras))
    for body in range(len(bodies)):
        for band in range(COLOUR_BANDS):
            total = 1e-9
            for view in range(len(cameras)):
                total += samples[view, body, band, 3]
            bodies[body].colour_views[band] = total
            for channel in range(3):
                mean = 0.0
                for view, camera in enumerate(cameras):
                    level = samples[view, body, band, channel] - casts[camera, channel]
                    mean += samples[view, body, band, 3] * level / total
                bodies[body].colours[band, channel] = max(math.exp(mean) - TUNING.dark_level, 0.0)
                for view, camera in enumerate(cameras):
                    own = samples[view, body, band, 3]
                    level = samples[view, body, band, channel] - casts[camera, channel]
                    deviations[view, channel] += own * (level - mean)
                    weights[view] += own * (total - own) / total / 3
    for view, camera in enumerate(cameras):
        step_s = elapsed_s * min(weights[view], 1.0)
        if step_s > 1e-6:
            # The others move too, so each goes at most half of the way.
            learned_s[camera] = min(learned_s[camera] + step_s, TUNING.cast_s)
            rate = min(step_s / learned_s[camera], 0.5)
            for channel in range(3):
                casts[camera, channel] += rate * deviations[view, channel] / weights[view]
