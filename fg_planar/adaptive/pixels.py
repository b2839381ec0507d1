"""Each pixel's background, and the evidence against it.

A pixel has a mean colour and the variances of five residuals, which shadows, noise and water
disturb to different degrees: luma, two of chroma, luma averaged over a patch, and texture.
"Surprise" is a sum of squared residuals over their variances.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_planar.adaptive.lanes import Lanes, load, spread, store, total
from fg_planar.adaptive.light import CLIPPED, DARK
from fg_planar.adaptive.shade import SOFT_SHADOW
from fg_planar.adaptive.smoothing import LEFT_LINK, ODDS, UP_LINK
from fg_planar.adaptive.tiles import TILE

VARIANCES = 5
LUMA, BLUE, RED, PATCH, TEXTURE = range(VARIANCES)
RESIDUALS = 6
RATIO, STRENGTH, LEVEL = range(3, RESIDUALS)
"""After luma and chroma: the brightness ratio as −1 to 1, the whole residual's size, and the
brightness that was expected."""

# The least deviations, in grey levels and as shares of a pixel's level and of its edge's contrast.
LUMA_FLOOR, CHROMA_FLOOR, TEXTURE_FLOOR = 2.0, 2.0, 3.0
LEVEL_FLOOR, EDGE_FLOOR = 0.015, 0.08
OUTLIER = 9.0
"""A squared residual is learned as at most this many variances."""

SEED, SEEDS = 16.0, 3
"""A tile is examined if this many of its pixels are this surprising."""
EVEN_ODDS = 13.0
"""The surprise at which a pixel is as likely foreground as background."""
FOR_OBJECT, FOR_BACKGROUND = 1.25, 0.45
"""The most that one pixel's odds count. A match counts less, since objects match by chance."""
SHADOW_TINT = 0.06
"""A change of light shifts chroma by this share of what it does to luma."""
SHADOW_ODDS, VIVID_SHADOW_ODDS = 0.15, 0.55
"""How far a shadow's colour speaks for background, and how much more on a vivid one."""
VIVID_SHADOW_DEPTH = 0.33
TEXTURE_ODDS = 0.5
WEAKEST_LINK, SMOOTH_LINK, LINK_STEP = 0.7, 2.5, 14.0
"""Neighbours are linked, and more strongly if their residuals differ by less than the step."""


@inline
def _ramp(value: Lanes, low: float, high: float) -> Lanes:
    return min(max((value - low) * (1 / (high - low)), 0), 1)


@inline
def _expected(seen: Lanes, known: Lanes, gain: float) -> Lanes:
    lit = min((known + DARK) * gain - DARK, 255)
    # A clipped background may be brighter than it looked, and so dim less than the rest.
    return max(lit, min(seen, known) * (known > CLIPPED))


@inline
def _residuals(frame: Array, mean: Array, gains: Array, at: int, tile: int) -> tuple[Lanes, ...]:
    """Luma, chroma at equal brightness, and the expected brightness."""
    size = frame.shape[1] * frame.shape[2]
    blue, green, red = load(frame, at), load(frame, at + size), load(frame, at + 2 * size)
    known_blue = _expected(blue, load(mean, at), gains[tile, 0]) + DARK
    known_green = _expected(green, load(mean, at + size), gains[tile, 1]) + DARK
    known_red = _expected(red, load(mean, at + 2 * size), gains[tile, 2]) + DARK
    level = (blue + red) * 0.25 + green * 0.5 + DARK
    known = (known_blue + known_red) * 0.25 + known_green * 0.5
    # The brighter of the two colours is scaled down, so that noise is never scaled up.
    scale = 1 / max(level, known)
    towards_blue = ((blue + DARK) * known - known_blue * level) * scale
    towards_red = ((red + DARK) * known - known_red * level) * scale
    return level - known, towards_blue, towards_red, known


@kernel
def find_changes(frame: Array, mean: Array, variance: Array, gains: Array, counted: Array) -> Array:
    """The tiles in which, to judge by every other row, something differs from the background."""
    _, height, width = frame.shape
    size, columns = height * width, width // TILE
    changed = np.zeros((height // TILE, columns), np.uint8)
    for row in range(1, height // TILE - 1):
        for column in range(1, columns - 1):
            tile = row * columns + column
            hits = spread(0)
            for y in range(row * TILE, (row + 1) * TILE, 2):
                at = y * width + column * TILE
                luma, blue, red, known = _residuals(frame, mean, gains, at, tile)
                doubt = known * gains[tile, 3]
                surprise = luma * luma / (load(variance, at + PATCH * size) + doubt * doubt)
                surprise += blue * blue / load(variance, at + BLUE * size)
                surprise += red * red / load(variance, at + RED * size)
                hits += surprise > SEED
            changed[row, column] = counted[row, column] and total(hits) >= SEEDS
    return changed


@kernel
def subtract(frame: Array, mean: Array, gains: Array, strips: Array, residual: Array) -> None:
    """Fill the strips of the residual planes."""
    size = frame.shape[1] * frame.shape[2]
    for index in range(len(strips)):
        at, tile = strips[index, 0], strips[index, 1]
        luma, blue, red, known = _residuals(frame, mean, gains, at, tile)
        store(residual, at + LUMA * size, luma)
        store(residual, at + BLUE * size, blue)
        store(residual, at + RED * size, red)
        store(residual, at + RATIO * size, luma / (luma + 2 * known))
        store(residual, at + STRENGTH * size, abs(luma) + abs(blue) + abs(red))
        store(residual, at + LEVEL * size, known)


@inline
def _patch(residual: Array, at: int) -> Lanes:
    """Luma averaged over nine pixels of a 5 × 5 patch."""
    width = residual.shape[2]
    near = load(residual, at - width - 1) + load(residual, at - width + 1)
    near += load(residual, at + width - 1) + load(residual, at + width + 1)
    far = load(residual, at - 2) + load(residual, at + 2)
    far += load(residual, at - 2 * width) + load(residual, at + 2 * width)
    return (near + far + load(residual, at)) * (1 / 9)


@inline
def _texture(residual: Array, at: int) -> Lanes:
    """The squared slope of the brightness ratio, in grey levels. Under even light it is 0."""
    _, height, width = residual.shape
    here = at + RATIO * height * width
    across = load(residual, here + 1) - load(residual, here - 1)
    down = load(residual, here + width) - load(residual, here - width)
    level = 2 * load(residual, at + LEVEL * height * width) + min(load(residual, at), 0)
    return (across * across + down * down) * level * level


@inline
def _hidden(frame: Array, mean: Array, at: int, noise: Lanes) -> Lanes:
    """Towards 1 where the background's texture is gone, and −1 where it shows through."""
    ratio = (load(frame, at) + DARK) / (load(mean, at) + DARK)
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
    return _ramp(load(residual, here) / (peak + 1), 0.15, 0.45)


@inline
def _odds(surprise: Lanes) -> Lanes:
    return (surprise - EVEN_ODDS) / (surprise + EVEN_ODDS)


@kernel
def weigh(
    frame: Array, mean: Array, variance: Array, residual: Array, gains: Array,
    shadow_ratio: float, highlight: float, black: float, keenness: float, strips: Array,
    field: Array,
) -> None:  # fmt: skip
    """Fill the field's odds and links. At a `shadow_ratio` of 0, nothing counts as a shadow.

    Light may make a pixel brighter by the share `highlight`. Surprise is multiplied by `keenness`.
    """
    _, height, width = residual.shape
    size = height * width
    removing = np.float32(shadow_ratio > 0)
    hard_shadows = 0.8 * min(max((0.6 - shadow_ratio) * 10, 0.0), 1.0)
    for index in range(len(strips)):
        at, tile = strips[index, 0], strips[index, 1]
        luma, patch = load(residual, at), _patch(residual, at)
        blue, red = load(residual, at + BLUE * size), load(residual, at + RED * size)
        known = load(residual, at + LEVEL * size)
        doubt = known * gains[tile, 3]
        doubt *= doubt

        square = luma * luma
        shared = min(max(luma * patch, 0), min(square, patch * patch))
        brightness = max(
            square / (load(variance, at) + doubt),
            shared / (load(variance, at + PATCH * size) + doubt),
        )
        tint = square * SHADOW_TINT**2 + doubt * 0.1
        colour = blue * blue / (load(variance, at + BLUE * size) + tint)
        colour += red * red / (load(variance, at + RED * size) + tint)
        texture_noise = load(variance, at + TEXTURE * size)
        texture = 0.5 * _texture(residual, at) / (texture_noise + doubt)

        # Few objects share a vivid background's hue, so there a shadow may be darker.
        green = load(mean, at + size)
        saturation = abs(load(mean, at) - green) + abs(load(mean, at + 2 * size) - green)
        saturation = saturation / (green + 20)
        vivid = _ramp(saturation, 0.15, 0.5)
        ratio = 1 + luma / max(known - black, known * 0.15)
        darkest = min(max(shadow_ratio, 0.1), SOFT_SHADOW - VIVID_SHADOW_DEPTH * vivid)
        lighting = (
            _ramp(ratio / darkest, 0.72, 1.0)
            * _ramp(ratio, 1 + highlight, 1 + highlight / 3)
            * removing
        )
        # Where a shadow is likely enough, its own edge is no sign of an object.
        likely = max(hard_shadows * _ramp(ratio, 0.85, 0.75), 0.9 * _ramp(saturation, 0.55, 0.85))
        texture *= 1 - lighting * likely
        unlit = min(brightness, 8 * EVEN_ODDS) * (1 - lighting) * (1 - lighting)

        own = _own_share(residual, at) * keenness
        if_shadow = TEXTURE_ODDS * _hidden(frame, mean, at + size, texture_noise)
        if_shadow = if_shadow - SHADOW_ODDS - VIVID_SHADOW_ODDS * vivid
        odds = max(_odds((colour + texture + unlit) * own), min(_odds(brightness * own), if_shadow))
        store(
            field, at + ODDS * size, 1 + max(odds, 0) * FOR_OBJECT + min(odds, 0) * FOR_BACKGROUND
        )

        here = at + RATIO * size
        for plane, back in ((LEFT_LINK, 1), (UP_LINK, width)):
            step = (load(residual, here) - load(residual, here - back)) * (2 * known + luma)
            smooth = SMOOTH_LINK * LINK_STEP**2 / (LINK_STEP**2 + step * step)
            store(field, at + plane * size, WEAKEST_LINK + smooth)


@inline
def _follow(variance: Array, at: int, square: Lanes, floor: Lanes, rate: Lanes) -> None:
    old = load(variance, at)
    store(variance, at, old + rate * (min(square, OUTLIER * old) + floor - old))


@kernel
def learn_variances(
    residual: Array,
    mean: Array,
    weight: Array,
    rate: float,
    floors: float,
    strips: Array,
    variance: Array,
) -> None:
    """Move the variances towards the squared residuals plus floors, by `rate` × `weight` / 255.

    The floors' deviations are multiplied by `floors`.
    """
    _, height, width = residual.shape
    size = height * width
    least_luma, least_chroma = (floors * LUMA_FLOOR) ** 2, (floors * CHROMA_FLOOR) ** 2
    for index in range(len(strips)):
        at = strips[index, 0]
        step = load(weight, at) * (rate / 255)
        across = load(mean, at + size + 1) - load(mean, at + size - 1)
        down = load(mean, at + size + width) - load(mean, at + size - width)
        edge = (across * across + down * down) * EDGE_FLOOR**2
        level = load(mean, at + size) * (floors * LEVEL_FLOOR)
        level *= level
        luma, patch = load(residual, at), _patch(residual, at)
        blue, red = load(residual, at + BLUE * size), load(residual, at + RED * size)
        _follow(variance, at, luma * luma, least_luma + level + edge, step)
        _follow(variance, at + PATCH * size, patch * patch, least_luma + level + edge, step)
        _follow(variance, at + BLUE * size, blue * blue, least_chroma + 0.1 * edge, step)
        _follow(variance, at + RED * size, red * red, least_chroma + 0.1 * edge, step)
        floor = (floors * TEXTURE_FLOOR) ** 2 + level + 2 * edge
        _follow(variance, at + TEXTURE * size, _texture(residual, at), floor, step)


@kernel
def learn_means(
    frame: Array, gains: Array, behind: Array, weight: Array, replace: Array, rate: float,
    strips: Array, mean: Array,
) -> None:  # fmt: skip
    """Move the means towards the frame by `rate` × `weight` / 255, or by `replace` / 255.

    Every mean also follows the light by `rate`: the gains `behind`, where the weight is 0.
    """
    size = frame.shape[1] * frame.shape[2]
    for index in range(len(strips)):
        at, tile = strips[index, 0], strips[index, 1]
        hidden = 1 - load(weight, at) * (1 / 255)
        share = max((1 - hidden) * rate, load(replace, at) * (1 / 255))
        for channel in range(3):
            gain, here = gains[tile, channel], at + channel * size
            seen, known = load(frame, here), load(mean, here)
            lit = _expected(seen, known, gain)
            wanted = (seen - lit) * share
            # The frame's pixel is taken in at the background's light, like its neighbours.
            moved = known + wanted * (1 / gain)
            lit += hidden * (_expected(seen, known, behind[tile, channel]) - lit)
            store(mean, here, min(max(moved + (lit + wanted - moved) * rate, 0), 255))
