"""Each pixel's background, and the evidence against it.

A pixel has a mean colour and the variances of five residuals, which a change of light leaves
alone to different degrees: luma, luma averaged over a patch, two of chroma, and texture.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_planar.adaptive.lanes import Lanes, load, spread, store, total
from fg_planar.adaptive.light import CLIPPED, DARK
from fg_planar.adaptive.tiles import TILE

# Planes of the variances and of the residuals.
LUMA, BLUE, RED, PATCH, TEXTURE = range(5)
RATIO, STRENGTH, LEVEL = 3, 4, 5
VARIANCES, RESIDUALS = 5, 6

EVEN_ODDS = 13.0
SEED = 16.0
SEEDS = 3
LUMA_FLOOR = 2.0
LUMA_REL = 0.015
CHROMA_FLOOR = 2.0
TEXTURE_FLOOR = 3.0
EDGE = 0.08
TINT = 0.06
UNEVEN = 1.5
SOFT = 0.7
SH_LO = 0.72
HL_LO = 1.08
HL_HI = 1.25
SH_ODDS = 0.15
REL_LO = 0.15
REL_HI = 0.45
CLIP = 9.0
KT = 0.5
KC = 1.0
TX = 0.5
TF = 1.0
HARD = 0.8
H1 = 0.85
LINK = 14.0
SAT_ODDS = 0.55
SAT_DEEP = 0.33
SAT_LO = 0.15
SAT_HI = 0.5
NEG = 0.45
POS = 1.25
BCAP = 8.0
W0 = 0.7
W1 = 2.5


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
    """Luma, chroma at equal brightness, the ratio of brightness, and the expected brightness."""
    size = frame.shape[1] * frame.shape[2]
    blue, green, red = load(frame, at), load(frame, at + size), load(frame, at + 2 * size)
    known_blue = _expected(blue, load(mean, at), gains[tile, 0])
    known_green = _expected(green, load(mean, at + size), gains[tile, 1])
    known_red = _expected(red, load(mean, at + 2 * size), gains[tile, 2])
    level = (blue + red) * 0.25 + green * 0.5 + DARK
    known = max((known_blue + known_red) * 0.25 + known_green * 0.5 + DARK, 1)
    ratio = level / known
    # The brighter of the two is scaled down, so that noise is never scaled up.
    shrink = known / max(level, known)
    towards_blue = (blue - level - ratio * (known_blue - known) + DARK * (1 - ratio)) * shrink
    towards_red = (red - level - ratio * (known_red - known) + DARK * (1 - ratio)) * shrink
    return level - known, towards_blue, towards_red, ratio, known


@kernel
def find_changes(frame: Array, mean: Array, variance: Array, gains: Array) -> Array:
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
                luma, blue, red, _, known = _residuals(frame, mean, gains, at, tile)
                doubt = known * gains[tile, 3] * UNEVEN
                surprise = luma * luma / (load(variance, at + PATCH * size) + doubt * doubt)
                surprise += blue * blue / load(variance, at + BLUE * size)
                surprise += red * red / load(variance, at + RED * size)
                hits += surprise > SEED
            changed[row, column] = total(hits) >= SEEDS
    return changed


@kernel
def subtract(frame: Array, mean: Array, gains: Array, strips: Array, residual: Array) -> None:
    """Fill the strips of the residual planes."""
    size = frame.shape[1] * frame.shape[2]
    for index in range(len(strips)):
        at, tile = strips[index, 0], strips[index, 1]
        luma, blue, red, ratio, known = _residuals(frame, mean, gains, at, tile)
        store(residual, at + LUMA * size, luma)
        store(residual, at + BLUE * size, blue)
        store(residual, at + RED * size, red)
        store(residual, at + RATIO * size, (ratio - 1) / (ratio + 1))
        store(residual, at + STRENGTH * size, abs(luma) + abs(blue) + abs(red))
        store(residual, at + LEVEL * size, known)


@kernel
def clear(planes: Array, strips: Array) -> None:
    """Zero the strips of every plane."""
    size = planes.shape[1] * planes.shape[2]
    for plane in range(len(planes)):
        for index in range(len(strips)):
            store(planes, strips[index, 0] + plane * size, 0)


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
    return min(max((power - 2 * shared) / (power + TF * noise), -1), 1)


@kernel
def weigh(
    frame: Array, residual: Array, mean: Array, variance: Array, gains: Array, shadow_ratio: float, strips: Array, field: Array
) -> None:
    """Fill the field's planes: each pixel's odds, −1 to 1, and its links left and up."""
    _, height, width = residual.shape
    size = height * width
    for index in range(len(strips)):
        at, tile = strips[index, 0], strips[index, 1]
        luma, patch = load(residual, at), _patch(residual, at)
        blue, red = load(residual, at + BLUE * size), load(residual, at + RED * size)
        known = load(residual, at + LEVEL * size)
        doubt = known * gains[tile, 3] * UNEVEN
        doubt *= doubt
        square = luma * luma
        shared = min(max(luma * patch, 0), min(square, patch * patch))
        brightness = max(
            square / (load(variance, at) + doubt),
            shared / (load(variance, at + PATCH * size) + doubt),
        )
        tint = square * TINT**2 + doubt * 0.1
        colour = blue * blue / (load(variance, at + BLUE * size) + tint)
        colour += red * red / (load(variance, at + RED * size) + tint)
        texture = _texture(residual, at) / (load(variance, at + TEXTURE * size) + doubt)

        ratio = 1 + luma / known
        green = load(mean, at + size)
        vivid = abs(load(mean, at) - green) + abs(load(mean, at + 2 * size) - green)
        vivid = _ramp(vivid / (green + 20), SAT_LO, SAT_HI)
        deepest = min(shadow_ratio, SOFT - SAT_DEEP * vivid)
        lighting = _ramp(ratio / deepest, SH_LO, 1.0) * _ramp(ratio, HL_HI, HL_LO)
        unlit = (1 - lighting) * (1 - lighting)
        texture *= 1 - lighting * _ramp(ratio, H1, H1 - 0.1) * min(max((0.6 - shadow_ratio) / 0.1, 0.0), 1.0) * HARD
        surprise = KC * colour + KT * texture + min(brightness, BCAP * EVEN_ODDS) * unlit

        here = at + STRENGTH * size
        peak = max(load(residual, here - 1), load(residual, here + 1))
        peak = max(peak, max(load(residual, here - width), load(residual, here + width)))
        peak = max(peak, max(load(residual, here - 2), load(residual, here + 2)))
        peak = max(peak, max(load(residual, here - 2 * width), load(residual, here + 2 * width)))
        own = _ramp(load(residual, here) / (peak + 1), REL_LO, REL_HI)
        surprise *= own
        odds = (surprise - EVEN_ODDS) / (surprise + EVEN_ODDS)
        brightness *= own
        hidden = _hidden(frame, mean, at + size, load(variance, at + TEXTURE * size))
        odds = max(odds, min((brightness - EVEN_ODDS) / (brightness + EVEN_ODDS), TX * hidden - SH_ODDS - SAT_ODDS * vivid))
        store(field, at, min(odds, 0) * NEG + max(odds, 0) * POS + 1)

        here = at + RATIO * size
        step = (load(residual, here) - load(residual, here - 1)) * (2 * known + luma)
        store(field, at + size, W0 + W1 * LINK**2 / (LINK**2 + step * step))
        step = (load(residual, here) - load(residual, here - width)) * (2 * known + luma)
        store(field, at + 2 * size, W0 + W1 * LINK**2 / (LINK**2 + step * step))


@inline
def _follow(variance: Array, at: int, square: Lanes, floor: Lanes, rate: Lanes) -> None:
    old = load(variance, at)
    store(variance, at, old + rate * (min(square, CLIP * old) + floor - old))


@kernel
def learn_variances(
    residual: Array, mean: Array, weight: Array, rate: float, strips: Array, variance: Array
) -> None:
    """Move the variances towards the residuals, by `rate` × `weight` / 255."""
    _, height, width = residual.shape
    size = height * width
    for index in range(len(strips)):
        at = strips[index, 0]
        step = load(weight, at) * (rate / 255)
        across = load(mean, at + size + 1) - load(mean, at + size - 1)
        down = load(mean, at + size + width) - load(mean, at + size - width)
        edge = (across * across + down * down) * EDGE**2
        level = load(mean, at + size) * LUMA_REL
        level *= level
        luma, patch = load(residual, at), _patch(residual, at)
        blue, red = load(residual, at + BLUE * size), load(residual, at + RED * size)
        _follow(variance, at, luma * luma, LUMA_FLOOR**2 + level + edge, step)
        _follow(variance, at + PATCH * size, patch * patch, LUMA_FLOOR**2 + level + edge, step)
        _follow(variance, at + BLUE * size, blue * blue, CHROMA_FLOOR**2 + 0.1 * edge, step)
        _follow(variance, at + RED * size, red * red, CHROMA_FLOOR**2 + 0.1 * edge, step)
        floor = TEXTURE_FLOOR**2 + level + 2 * edge
        _follow(variance, at + TEXTURE * size, _texture(residual, at), floor, step)


@kernel
def learn_means(
    frame: Array, gains: Array, weight: Array, replace: Array, rate: float, strips: Array, mean: Array
) -> None:
    """Move the means towards the frame by `rate`; where the weight is 0, only follow the light."""
    size = frame.shape[1] * frame.shape[2]
    for channel in range(3):
        for index in range(len(strips)):
            at, gain = strips[index, 0], gains[strips[index, 1], channel]
            share = load(weight, at) * (1 / 255)
            taken = load(replace, at) * (1 / 255)
            at += channel * size
            seen, known = load(frame, at), load(mean, at)
            lit = max(_expected(seen, known, gain), 0)
            wanted = (seen - lit) * max(share * rate, taken) * (1 / gain)
            moved = known + wanted
            moved += (lit + wanted * gain - moved) * rate
            store(mean, at, min(max(moved, 0), 255))
