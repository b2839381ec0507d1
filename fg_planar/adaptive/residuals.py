"""How a frame differs from the background under the present light.

A pixel has a mean colour and the variances of five residuals, which shadows, noise and water
disturb to different degrees: luma, two of chroma, luma averaged over a patch, and texture. A
distance is a sum of squared residuals over their variances.

`frame` is three uint8 planes and `mean` three float32 planes, of blue, green and red. `gains` is
`Light.gains`. `at` is the flat index of a strip in a plane, and `tile` that of its tile.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_planar.adaptive.lanes import Lanes, load, spread, store, total
from fg_planar.adaptive.light import GAIN_ERROR
from fg_planar.adaptive.tiles import TILE
from fg_planar.adaptive.tuning import TUNING

VARIANCES = 5
LUMA, BLUE, RED, PATCH, TEXTURE = range(VARIANCES)
"""The planes of `variance`."""
PLANES = 6
RATIO, STRENGTH, LEVEL = range(3, PLANES)
"""The planes of `residual`, after luma and chroma: the brightness ratio as −1 to 1, the whole
residual's size, and the brightness that was expected."""


@inline
def expected_level(seen: Lanes, known: Lanes, gain: float) -> Lanes:
    """The background's level in one channel, under a gain."""
    lit = min((known + TUNING.black_levels) * gain - TUNING.black_levels, 255)
    # A clipped background may be brighter than it looked, and so dim less than the rest.
    return max(lit, min(seen, known) * (known > TUNING.clipped_levels))


@inline
def _residuals(frame: Array, mean: Array, gains: Array, at: int, tile: int) -> tuple[Lanes, ...]:
    """Luma, chroma at equal brightness, and the expected brightness."""
    size, black = frame.shape[1] * frame.shape[2], TUNING.black_levels
    blue, green, red = load(frame, at), load(frame, at + size), load(frame, at + 2 * size)
    known_blue = expected_level(blue, load(mean, at), gains[tile, 0]) + black
    known_green = expected_level(green, load(mean, at + size), gains[tile, 1]) + black
    known_red = expected_level(red, load(mean, at + 2 * size), gains[tile, 2]) + black
    level = (blue + red) * 0.25 + green * 0.5 + black
    known = (known_blue + known_red) * 0.25 + known_green * 0.5
    # The brighter of the two colours is scaled down, so that noise is never scaled up.
    scale = 1 / max(level, known)
    towards_blue = ((blue + black) * known - known_blue * level) * scale
    towards_red = ((red + black) * known - known_red * level) * scale
    return level - known, towards_blue, towards_red, known


@kernel
def find_changes(frame: Array, mean: Array, variance: Array, gains: Array, counted: Array) -> Array:
    """1 for the `counted` tiles that differ from the background.

    Every fourth row is tested, and every second where that leaves a doubt.
    """
    _, height, width = frame.shape
    size, columns = height * width, width // TILE
    changed = np.zeros((height // TILE, columns), np.uint8)
    for row in range(1, height // TILE - 1):
        for column in range(1, columns - 1):
            tile = row * columns + column
            hits = spread(0)
            for y in (0, 4, 2, 6):
                if y == 2 and not 0 < total(hits) < TUNING.seed_pixels:
                    break
                at = (row * TILE + y) * width + column * TILE
                luma, blue, red, known = _residuals(frame, mean, gains, at, tile)
                error = known * gains[tile, GAIN_ERROR]
                distance = luma * luma / (load(variance, at + PATCH * size) + error * error)
                distance += blue * blue / load(variance, at + BLUE * size)
                distance += red * red / load(variance, at + RED * size)
                hits += distance > TUNING.seed_distance
            changed[row, column] = counted[row, column] and total(hits) >= TUNING.seed_pixels
    return changed


@kernel
def subtract(frame: Array, mean: Array, gains: Array, strips: Array, residual: Array) -> None:
    """Fill the strips of the `residual` planes."""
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
def patch_residual(residual: Array, at: int) -> Lanes:
    """Luma averaged over nine pixels of a 5 × 5 patch."""
    width = residual.shape[2]
    near = load(residual, at - width - 1) + load(residual, at - width + 1)
    near += load(residual, at + width - 1) + load(residual, at + width + 1)
    far = load(residual, at - 2) + load(residual, at + 2)
    far += load(residual, at - 2 * width) + load(residual, at + 2 * width)
    return (near + far + load(residual, at)) * (1 / 9)


@inline
def squared_texture_residual(residual: Array, at: int) -> Lanes:
    """The squared slope of the brightness ratio, in grey levels. Under even light it is 0."""
    _, height, width = residual.shape
    here = at + RATIO * height * width
    across = load(residual, here + 1) - load(residual, here - 1)
    down = load(residual, here + width) - load(residual, here - width)
    level = 2 * load(residual, at + LEVEL * height * width) + min(load(residual, at), 0)
    return (across * across + down * down) * level * level
