"""Each pixel's odds of being an object, from −1 to 1, given that light may explain its change."""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_planar.adaptive.light import GAIN_ERROR
from fg_planar.adaptive.residuals import (
    BLUE,
    LEVEL,
    PATCH,
    RATIO,
    REACH,
    RED,
    STRENGTH,
    TEXTURE,
    VARIANCES,
    WINDOW_ROWS,
    fetch_below,
    new_window,
    patch_residual,
    slide_window,
    squared_texture_residual,
)
from fg_planar.adaptive.smoothing import (
    BLOCK,
    FIELD,
    LEFT_LINK,
    ODDS,
    ODDS_UNIT,
    PLANES,
    UP_LINK,
)
from fg_planar.adaptive.tiles import TILE
from fg_planar.adaptive.tuning import TUNING
from fg_planar.lanes import Lanes, load, spread, store


@inline
def _ramp(value: Lanes, ends: tuple[float, float]) -> Lanes:
    """0 at the first end and 1 at the second, linear between them and constant beyond."""
    slope = 1 / (ends[1] - ends[0])
    return min(max(value * slope - ends[0] * slope, 0), 1)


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
def _own_share(window: Array, at: int) -> Lanes:
    """0 where a residual is only the blur of a far stronger one beside it, and otherwise 1."""
    width = window.shape[2]
    here = at + STRENGTH * WINDOW_ROWS * width
    peak = max(load(window, here - 1), load(window, here + 1))
    peak = max(peak, max(load(window, here - 2), load(window, here + 2)))
    peak = max(peak, max(load(window, here - width), load(window, here + width)))
    peak = max(peak, max(load(window, here - 2 * width), load(window, here + 2 * width)))
    return _ramp(load(window, here) / (peak + 1), TUNING.blur_shares)


@inline
def _odds(distance: Lanes) -> Lanes:
    return (distance - TUNING.even_distance) / (distance + TUNING.even_distance)


@kernel
def weigh(
    frame: Array, mean: Array, variance: Array, gains: Array, tiles: Array, shadow_ratio: float,
    highlight: float, sensitivity: float,
) -> tuple[Array, Array]:  # fmt: skip
    """The field of the 0/1 `tiles`, and two uint8 planes for `smoothing.grade`.

    A shadow leaves at least `shadow_ratio` of the light; at 0, no change is put down to light.
    Light may make a pixel brighter by the share `highlight`. Distances are multiplied by
    `sensitivity`.
    """
    _, height, width = frame.shape
    count = 0
    for tile in tiles.ravel():
        count += tile
    field = np.empty((count, PLANES, TILE, TILE), np.float32)
    pixels, window = np.zeros((2, height, width), np.uint8), new_window(frame)
    place = np.int64(0)
    for row in range(1, len(tiles) - 1):
        slide_window(frame, mean, gains, tiles, row, window)
        for column in range(1, tiles.shape[1] - 1):
            if not tiles[row, column]:
                continue
            gain_error = gains[row * tiles.shape[1] + column, GAIN_ERROR]
            for y in range(TILE):
                here = (y + REACH) * width + column * TILE
                at, out = here + (row * TILE - REACH) * width, place * FIELD + y * TILE
                fetch_below(variance, at, VARIANCES)
                odds = _weighted_odds(
                    frame, mean, variance, window, at, here, gain_error, shadow_ratio, highlight,
                    sensitivity,
                )  # fmt: skip
                store(field, out + ODDS * BLOCK, odds)
                store(field, out + LEFT_LINK * BLOCK, _link(window, here, 1))
                store(field, out + UP_LINK * BLOCK, _link(window, here, width))
                store(pixels, at, odds * ODDS_UNIT + (ODDS_UNIT + 0.5))
                strength = load(window, here + STRENGTH * WINDOW_ROWS * width)
                store(pixels, at + height * width, min(strength + 0.5, 255))
            place += 1
    return field, pixels


@inline
def _link(window: Array, here: int, back: int) -> Lanes:
    """How strongly a pixel is tied to the one that lies `back` before it."""
    size, smooth_step = WINDOW_ROWS * window.shape[2], TUNING.link_step_levels**2
    step = load(window, here + RATIO * size) - load(window, here + RATIO * size - back)
    step *= 2 * load(window, here + LEVEL * size) + load(window, here)
    return TUNING.weakest_link + TUNING.smooth_link * smooth_step / (smooth_step + step * step)


@inline
def _weighted_odds(
    frame: Array, mean: Array, variance: Array, window: Array, at: int, here: int,
    gain_error: float, shadow_ratio: float, highlight: float, sensitivity: float,
) -> Lanes:  # fmt: skip
    """Of the strip that is `at` in the planes and `here` in the window."""
    size, window_size = frame.shape[1] * frame.shape[2], WINDOW_ROWS * frame.shape[2]
    luma, patch = load(window, here), patch_residual(window, here)
    blue, red = load(window, here + BLUE * window_size), load(window, here + RED * window_size)
    known = load(window, here + LEVEL * window_size)
    gain_noise = known * gain_error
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
    texture = TUNING.texture_weight * squared_texture_residual(window, here)
    texture = texture / (texture_noise + gain_noise)

    # How far light explains the brightness, from 0 to 1.
    green = load(mean, at + size)
    saturation = abs(load(mean, at) - green) + abs(load(mean, at + 2 * size) - green)
    saturation = saturation / (green + TUNING.saturation_offset_levels)
    vivid = _ramp(saturation, TUNING.vivid_saturations)
    ratio = 1 + luma / known
    darkest = min(shadow_ratio, TUNING.soft_shadow_ratio - TUNING.vivid_shadow_depth * vivid)
    lighting = (
        _ramp(ratio / max(darkest, 1e-3), (TUNING.shadow_fade, 1.0))
        * _ramp(ratio, (1 + highlight, 1 + highlight / 3))
        * np.float32(shadow_ratio > 0)
    )
    # Where a shadow is likely enough, its own edge is no sign of an object.
    hardness = (TUNING.hard_shadow_ratios[0] - shadow_ratio) * (1 / TUNING.hard_shadow_ratios[1])
    hard_shadows = TUNING.hard_shadow_edge_share * min(max(hardness, 0.0), 1.0)
    texture *= 1 - lighting * hard_shadows * _ramp(ratio, TUNING.hard_shadow_pixel_ratios)
    unlit = min(brightness, TUNING.most_brightness_distance) * (1 - lighting) * (1 - lighting)

    # What light explains is still an object if it hides the background's texture.
    own = _own_share(window, here) * sensitivity
    hidden = _hidden_texture(frame, mean, at + size, texture_noise)
    if_lit = TUNING.hidden_texture_odds * hidden - TUNING.shadow_odds
    if_lit = if_lit - TUNING.vivid_shadow_odds * vivid
    odds = max(_odds((colour + texture + unlit) * own), min(_odds(brightness * own), if_lit))
    return max(odds, 0) * TUNING.object_weight + min(odds, 0) * TUNING.background_weight
