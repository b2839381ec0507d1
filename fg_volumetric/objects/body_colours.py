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
        for index, view in enumerate(views):
            if (colour := cell_colours(view.silhouette)).size:
                cells = view.projector.cells
                _sample(panoramas, index, colour, cells, outlines, bodies, floor, samples[index])
        cameras = np.array([view.silhouette.camera for view in views])
        _combine(samples, cameras, elapsed_s, self.casts, self._learned_s, bodies)


@kernel
def _sample(
    panoramas: Panoramas,
    view: int,
    colour: Image,
    cells: tuple[int, int],
    outlines: Array,
    bodies: Array,
    floor: float,
    out: Array,
) -> None:
    """Fill (B, bands, 4) with log BGR and the share of the band that no nearer body hides."""
    viewpoint, foreground = panoramas.viewpoints[view], panoramas.foreground[view]
    sources, down, across = (
        panoramas.sources[view],
        len(colour) / cells[0],
        colour.shape[1] / cells[1],
    )
    for body in range(len(bodies)):
        own, stature = outlines[body, view], bodies[body].stature_m
        if own.left[TORSO] == own.right[TORSO]:
            continue
        half = max(TUNING.colour_half_width * stature / own.distance_m * viewpoint.scale, 0.5)
        for column in range(
            edge(viewpoint, 0, own.column - half), edge(viewpoint, 0, own.column + half)
        ):
            hidden_from, hidden_to = foreground.shape[1], 0
            for other in range(len(bodies)):
                near = outlines[other, view]
                if (
                    near.distance_m < own.distance_m
                    and near.left[TORSO] <= column < near.right[TORSO]
                ):
                    hidden_from = min(hidden_from, near.rows[0])
                    hidden_to = max(hidden_to, near.rows[PARTS])
            below = row_of(viewpoint, floor, own.distance_m)
            for band in range(COLOUR_BANDS):
                above = row_of(
                    viewpoint, floor + (band + 1) / COLOUR_BANDS * stature, own.distance_m
                )
                share = 1 / max(2 * half * (above - below), 1.0)
                for row in range(edge(viewpoint, 1, below), edge(viewpoint, 1, above)):
                    if foreground[column, row] == FULL and not hidden_from <= row < hidden_to:
                        y, x = divmod(sources[column, row], cells[1])
                        for channel in range(3):
                            level = colour[int((y + 0.5) * down), int((x + 0.5) * across), channel]
                            out[body, band, channel] += share * level
                        out[body, band, 3] += share
                below = above
        for band in range(COLOUR_BANDS):
            for channel in range(3):
                mean = out[body, band, channel] / max(out[body, band, 3], 1e-9)
                out[body, band, channel] = math.log(mean + TUNING.dark_level)
            # A band that is partly hidden is probably also tinged by what hides it.
            out[body, band, 3] = min(out[body, band, 3], 1.0) ** 2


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
