"""Each pixel's odds of being an object, from −1 to 1, given that light may explain its change."""

from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_planar.adaptive.lanes import Lanes, load, spread, store
from fg_planar.adaptive.light import GAIN_ERROR
from fg_planar.adaptive.residuals import (
    BLUE,
    LEVEL,
    PATCH,
    RATIO,
    RED,
    STRENGTH,
    TEXTURE,
    patch_residual,
    squared_texture_residual,
)
from fg_planar.adaptive.smoothing import LEFT_LINK, ODDS, UP_LINK
from fg_planar.adaptive.tuning import TUNING


class LightAllowance(NamedTuple):
    """What light alone may do to a pixel."""

    shadow_ratio: float
    """The least share of the light that a shadow leaves. At 0, nothing counts as a shadow."""
    highlight: float
    """The share by which a pixel may be brighter."""
    black: float
    """The level that stands for no light."""


@inline
def _ramp(value: Lanes, ends: tuple[float, float]) -> Lanes:
    """0 at the first end and 1 at the second, linear between them and constant beyond."""
    return min(max((value - ends[0]) * (1 / (ends[1] - ends[0])), 0), 1)


@inline
def _hidden_texture(frame: Array, mean: Array, at: int, noise: Lanes) -> Lanes:
    """Towards 1 where the background's texture is gone, and −1 where it shows through."""
    ratio = (load(frame, at) + TUNING.black_levels) / (load(mean, at) + TUNING.black_levels)
    power = shared = spread(0)
    for step in (1, frame.shape[2]):
        known = (load(mean, at + step) - load(mean, at - step)) * ratio
        power += known * known
        shared += (load(frame, at + step) - load(frame, at - step)) * known
    return min(max((power - 2 * shared) / (power + noise), -1), 1)


@inline
def _own_share(residual: Array, at: int) -> Lanes:
    """0 where a residual is only the blur of a far stronger one beside it, and otherwise 1."""
    _, height, width = residual.shape
    here = at + STRENGTH * height * width
    peak = max(load(residual, here - 1), load(residual, here + 1))
    peak = max(peak, max(load(residual, here - 2), load(residual, here + 2)))
    peak = max(peak, max(load(residual, here - width), load(residual, here + width)))
    peak = max(peak, max(load(residual, here - 2 * width), load(residual, here + 2 * width)))
    return _ramp(load(residual, here) / (peak + 1), TUNING.blur_shares)


@inline
def _odds(distance: Lanes) -> Lanes:
    return (distance - TUNING.even_distance) / (distance + TUNING.even_distance)


@kernel
def weigh(
    frame: Array, mean: Array, variance: Array, residual: Array, gains: Array,
    shadow_ratio: float, highlight: float, black: float, sensitivity: float, strips: Array,
    field: Array,
) -> None:  # fmt: skip
    """Fill the strips of the field's odds and links. See `residuals` and `LightAllowance`.

    Distances are multiplied by `sensitivity`.
    """
    _, height, width = residual.shape
    size = height * width
    removing = np.float32(shadow_ratio > 0)
    hardness = (TUNING.hard_shadow_ratios[0] - shadow_ratio) * (1 / TUNING.hard_shadow_ratios[1])
    hard_shadows = TUNING.hard_shadow_edge_share * min(max(hardness, 0.0), 1.0)
    for index in range(len(strips)):
        at, tile = strips[index, 0], strips[index, 1]
        luma, patch = load(residual, at), patch_residual(residual, at)
        blue, red = load(residual, at + BLUE * size), load(residual, at + RED * size)
        known = load(residual, at + LEVEL * size)
        gain_noise = known * gains[tile, GAIN_ERROR]
        gain_noise *= gain_noise

        # The distances of brightness, colour and texture.
        square = luma * luma
        shared = min(max(luma * patch, 0), min(square, patch * patch))
        brightness = max(
            square / (load(variance, at) + gain_noise),
            shared / (load(variance, at + PATCH * size) + gain_noise),
        )
        tint = square * TUNING.shadow_tint_share**2 + gain_noise * TUNING.gain_tint_share
        colour = blue * blue / (load(variance, at + BLUE * size) + tint)
        colour += red * red / (load(variance, at + RED * size) + tint)
        texture_noise = load(variance, at + TEXTURE * size)
        texture = TUNING.texture_weight * squared_texture_residual(residual, at)
        texture = texture / (texture_noise + gain_noise)

        # How far light explains the brightness, from 0 to 1.
        green = load(mean, at + size)
        saturation = abs(load(mean, at) - green) + abs(load(mean, at + 2 * size) - green)
        saturation = saturation / (green + TUNING.saturation_offset_levels)
        vivid = _ramp(saturation, TUNING.vivid_saturations)
        ratio = 1 + luma / max(known - black, known * TUNING.least_light_share)
        darkest = min(shadow_ratio, TUNING.soft_shadow_ratio - TUNING.vivid_shadow_depth * vivid)
        lighting = (
            _ramp(ratio / max(darkest, 1e-3), (TUNING.shadow_fade, 1.0))
            * _ramp(ratio, (1 + highlight, 1 + highlight / 3))
            * removing
        )
        # Where a shadow is likely enough, its own edge is no sign of an object.
        shadow_edge = hard_shadows * _ramp(ratio, TUNING.hard_shadow_pixel_ratios)
        texture *= 1 - lighting * shadow_edge
        unlit = min(brightness, TUNING.most_brightness_distance) * (1 - lighting) * (1 - lighting)

        # What light explains is still an object if it hides the background's texture.
        own = _own_share(residual, at) * sensitivity
        hidden = _hidden_texture(frame, mean, at + size, texture_noise)
        if_lit = TUNING.hidden_texture_odds * hidden - TUNING.shadow_odds
        if_lit = if_lit - TUNING.vivid_shadow_odds * vivid
        odds = max(_odds((colour + texture + unlit) * own), min(_odds(brightness * own), if_lit))
        weighted = 1 + max(odds, 0) * TUNING.object_weight + min(odds, 0) * TUNING.background_weight
        store(field, at + ODDS * size, weighted)

        here, smooth_step = at + RATIO * size, TUNING.link_step_levels**2
        for plane, back in ((LEFT_LINK, 1), (UP_LINK, width)):
            step = (load(residual, here) - load(residual, here - back)) * (2 * known + luma)
            smooth = TUNING.smooth_link * smooth_step / (smooth_step + step * step)
            store(field, at + plane * size, TUNING.weakest_link + smooth)
