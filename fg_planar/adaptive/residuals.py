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
from fg_planar.adaptive.light import GAIN_ERROR
from fg_planar.adaptive.tiles import TILE
from fg_planar.adaptive.tuning import TUNING
from fg_planar.lanes import Lanes, load, prefetch, spread, store, total

VARIANCES = 5
LUMA, BLUE, RED, PATCH, TEXTURE = range(VARIANCES)
"""The planes of `variance`."""
PLANES = 6
RATIO, STRENGTH, LEVEL = range(3, PLANES)
"""The planes of a window, after luma and chroma: the brightness ratio as −1 to 1, the whole
residual's size, and the brightness that was expected."""
REACH = 2
"""A window holds the residuals of one row of tiles, and of this many rows of pixels on either side.
It slides down the frame, and is small enough to stay in the processor's cache."""
WINDOW_ROWS = TILE + 2 * REACH


@inline
def expected_level(seen: Lanes, known: Lanes, gain: float) -> Lanes:
    """The background's level in one channel, under a gain."""
    black = np.float32(TUNING.black_levels)
    lit = min(known * gain + (black * gain - black), 255)
    # A clipped background may be brighter than it looked, and so dim less than the rest.
    return max(lit, min(seen, known) * (known > TUNING.clipped_levels))


@inline
def strip_residuals(
    frame: Array, mean: Array, gains: Array, at: int, tile: int
) -> tuple[Lanes, ...]:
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


@inline
def fetch_below(planes: Array, at: int, count: int) -> None:
    """Prefetch the strip one tile lower in the first planes. Work in tiles reads too many rows at a
    time for the processor to foresee."""
    _, height, width = planes.shape
    for plane in range(count):
        prefetch(planes, at + (plane * height + TILE) * width)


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
                luma, blue, red, known = strip_residuals(frame, mean, gains, at, tile)
                fetch_below(mean, at, 3)
                fetch_below(variance, at + BLUE * size, 3)
                error = known * gains[tile, GAIN_ERROR]
                distance = luma * luma / (load(variance, at + PATCH * size) + error * error)
                distance += blue * blue / load(variance, at + BLUE * size)
                distance += red * red / load(variance, at + RED * size)
                hits += distance > TUNING.seed_distance
            changed[row, column] = counted[row, column] and total(hits) >= TUNING.seed_pixels
    return changed


@inline
def new_window(frame: Array) -> Array:
    """A window for `slide_window`."""
    return np.empty((PLANES, WINDOW_ROWS, frame.shape[2]), np.float32)


@kernel
def slide_window(
    frame: Array, mean: Array, gains: Array, tiles: Array, row: int, window: Array
) -> None:
    """Move the window on to the non-zero `tiles` of `row`, from those of the row above it.

    Beside them, the planes that are read at a pixel's neighbours are 0.
    """
    width, columns = frame.shape[2], tiles.shape[1]
    size = WINDOW_ROWS * width
    for column in range(columns):
        x, first = column * TILE, -REACH
        if not tiles[row, column]:
            if tiles[row, max(column - 1, 0)] or tiles[row, min(column + 1, columns - 1)]:
                for y in range(WINDOW_ROWS):
                    store(window, x + y * width + LUMA * size, 0)
                    store(window, x + y * width + RATIO * size, 0)
                    store(window, x + y * width + STRENGTH * size, 0)
            continue
        if tiles[row - 1, column]:
            first = REACH
            for plane in range(PLANES):
                for y in range(2 * REACH):
                    at = x + y * width + plane * size
                    store(window, at, load(window, at + TILE * width))
        for y in range(first, TILE + REACH):
            at, tile = (row * TILE + y) * width + x, (row + y // TILE) * columns + column
            luma, blue, red, known = strip_residuals(frame, mean, gains, at, tile)
            fetch_below(mean, at, 3)
            at = (y + REACH) * width + x
            store(window, at + LUMA * size, luma)
            store(window, at + BLUE * size, blue)
            store(window, at + RED * size, red)
            store(window, at + RATIO * size, luma / (luma + 2 * known))
            store(window, at + STRENGTH * size, abs(luma) + abs(blue) + abs(red))
            store(window, at + LEVEL * size, known)


@kernel
def colour_distances(frame: Array, mean: Array, variance: Array, gains: Array) -> Array:
    """A plane of each pixel's distance in luma and chroma alone."""
    _, height, width = frame.shape
    size, distances = height * width, np.empty((height, width), np.float32)
    for y in range(height):
        for column in range(width // TILE):
            at, tile = y * width + column * TILE, y // TILE * (width // TILE) + column
            luma, blue, red, _ = strip_residuals(frame, mean, gains, at, tile)
            distance = luma * luma / load(variance, at + LUMA * size)
            distance += blue * blue / load(variance, at + BLUE * size)
            store(distances, at, distance + red * red / load(variance, at + RED * size))
    return distances


@inline
def patch_residual(window: Array, at: int) -> Lanes:
    """Luma averaged over nine pixels of a 5 × 5 patch."""
    width = window.shape[2]
    near = load(window, at - width - 1) + load(window, at - width + 1)
    near += load(window, at + width - 1) + load(window, at + width + 1)
    far = load(window, at - 2) + load(window, at + 2)
    far += load(window, at - 2 * width) + load(window, at + 2 * width)
    return (near + far + load(window, at)) * (1 / 9)


@inline
def squared_texture_residual(window: Array, at: int) -> Lanes:
    """The squared slope of the brightness ratio, in grey levels. Under even light it is 0."""
    width = window.shape[2]
    here = at + RATIO * WINDOW_ROWS * width
    across = load(window, here + 1) - load(window, here - 1)
    down = load(window, here + width) - load(window, here - width)
    level = 2 * load(window, at + LEVEL * WINDOW_ROWS * width) + min(load(window, at), 0)
    return (across * across + down * down) * level * level
