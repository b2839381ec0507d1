"""Which pixels are learned and how fast, and the updates of their means and variances."""

import numpy as np

from fg_core.arrays import Array
from fg_core.evidence import NO_OPINION, PROTECT
from fg_core.jit import inline, kernel
from fg_planar.adaptive.history import HELD, RESTLESS, STILL
from fg_planar.adaptive.residuals import (
    BLUE,
    LUMA,
    PATCH,
    REACH,
    RED,
    TEXTURE,
    VARIANCES,
    WINDOW_ROWS,
    expected_level,
    fetch_below,
    new_window,
    patch_residual,
    slide_window,
    squared_texture_residual,
    strip_residuals,
)
from fg_planar.adaptive.tiles import TILE
from fg_planar.adaptive.tuning import TUNING
from fg_planar.lanes import LANES, Lanes, load, spread, store, total

_WITHIN_HALF_A_DEVIATION = 0.38
"""The share of Gaussian noise that lies there."""
_BYTES = np.uint64(0x0101010101010101)
"""Times a level, this is a strip of that level as one word."""


@kernel
def learning_weights(
    halo: Array, feedback: Array, history: Array, hold_s: float, absorbed: tuple[float, float]
) -> Array:
    """Three planes, 0 to 255: the weights for means and for variances, and the share replaced.

    `halo` is the highest score around each pixel, with the final mask as 255. Foreground and its
    halo are not learned, unless they have been held for `hold_s` or feedback refutes them: by up to
    the first share in `absorbed`, or the second if they have been still since the last update.
    """
    size = halo.size
    planes = np.empty((3, halo.shape[0], halo.shape[1]), np.uint8)
    halos, opinions = halo.ravel().view(np.uint64), feedback.ravel().view(np.uint64)
    for word in range(len(halos)):
        at = word * LANES
        if not halos[word] and opinions[word] == _BYTES * np.uint64(NO_OPINION):
            store(planes, at, 255)
            store(planes, at + size, 255)
            store(planes, at + 2 * size, 0)
            continue
        opinion, near = load(feedback, at), load(halo, at) > 127
        allowed = 255 * min((PROTECT - opinion) * (1 / (PROTECT - NO_OPINION)), 1)
        unprotected = opinion < NO_OPINION + 0.5
        sure = load(halo, at) < TUNING.doubtful_score + 0.5
        # Were restless foreground never learned, a rising wind would stay foreground for good.
        restless = (load(history, at + RESTLESS * size) > TUNING.restless_share) * unprotected
        store(planes, at, allowed * (1 - near) * max(sure, TUNING.doubtful_mean_weight))
        calm = (1 - near) * max(sure, TUNING.doubtful_variance_weight)
        store(planes, at + size, allowed * max(calm, restless))
        most = max(absorbed[0], (load(history, at + STILL * size) > 0) * absorbed[1])
        refuted = max(NO_OPINION - opinion, 0) * (1 / NO_OPINION) * most * near
        expired = (load(history, at + HELD * size) > hold_s) * unprotected
        store(planes, at + 2 * size, 255 * max(refuted, expired))
    return planes


@kernel
def refuted_shares(scores: Array, feedback: Array, history: Array) -> tuple[float, float]:
    """The shares of a plane that are foreground which feedback refutes: what has been still since
    the last update, and all."""
    words, still, refuted = scores.ravel().view(np.uint64), spread(0), spread(0)
    for word in range(len(words)):
        if words[word]:
            at = word * LANES
            found = (load(scores, at) > 127) * (load(feedback, at) < NO_OPINION)
            still += found * (load(history, at + STILL * scores.size) > 0)
            refuted += found
    return total(still) / scores.size, total(refuted) / scores.size


@kernel
def learn_means(
    frame: Array, gains: Array, behind: Array, weight: Array, replaced: Array, rate: float,
    mean: Array,
) -> None:  # fmt: skip
    """Move the means towards the frame by `rate` × `weight` / 255, or by `replaced` / 255.

    Every mean also follows the light by `rate`: the gains `behind`, where the weight is 0. Those
    are one row for each tile, or one for all.
    """
    _, height, width = frame.shape
    size, columns = height * width, width // TILE
    weights, replacements = weight.ravel().view(np.uint64), replaced.ravel().view(np.uint64)
    for y in range(height):
        for column in range(columns):
            word, tile = y * columns + column, y // TILE * columns + column
            at = word * TILE
            if weights[word] == _BYTES * np.uint64(255) and not replacements[word]:
                for channel in range(3):
                    gain, here = gains[tile, channel], at + channel * size
                    seen, known = load(frame, here), load(mean, here)
                    lit = expected_level(seen, known, gain)
                    store(mean, here, _learned(known, (seen - lit) * rate, gain, lit, rate))
                continue
            hidden = 1 - load(weight, at) * (1 / 255)
            share = max((1 - hidden) * rate, load(replaced, at) * (1 / 255))
            for channel in range(3):
                gain, here = gains[tile, channel], at + channel * size
                seen, known = load(frame, here), load(mean, here)
                lit = expected_level(seen, known, gain)
                wanted = (seen - lit) * share
                gain_behind = behind[min(tile, len(behind) - 1), channel]
                lit += hidden * (expected_level(seen, known, gain_behind) - lit)
                store(mean, here, _learned(known, wanted, gain, lit, rate))


@inline
def _learned(known: Lanes, wanted: Lanes, gain: float, lit: Lanes, rate: float) -> Lanes:
    """A mean that takes the step `wanted`, and follows the light towards `lit` by `rate`."""
    # The frame's pixel is taken in at the background's light, like its neighbours.
    moved = known + wanted / gain
    return min(max(moved + (lit + wanted - moved) * rate, 0), 255)


@inline
def _floors(mean: Array, at: int) -> tuple[Lanes, Lanes, Lanes]:
    """The least variances of luma, chroma and texture, which follow the means' levels and edges."""
    width = mean.shape[2]
    green = at + mean.shape[1] * width
    across = load(mean, green + 1) - load(mean, green - 1)
    down = load(mean, green + width) - load(mean, green - width)
    edge = (across * across + down * down) * TUNING.edge_floor_share**2
    level = load(mean, green) * TUNING.level_floor_share
    level *= level
    return (
        TUNING.luma_floor_levels**2 + level + edge,
        TUNING.chroma_floor_levels**2 + TUNING.chroma_edge_share * edge,
        TUNING.texture_floor_levels**2 + level + TUNING.texture_edge_share * edge,
    )


@inline
def _follow(variance: Array, at: int, square: Lanes, floor: Lanes, rate: Lanes) -> None:
    old = load(variance, at)
    store(variance, at, old + rate * (min(square, TUNING.outlier_variances * old) + floor - old))


@kernel
def learn_variances(
    frame: Array, mean: Array, gains: Array, weight: Array, rate: float, variance: Array
) -> None:
    """Move the variances towards the squared residuals plus floors, by `rate` × `weight` / 255."""
    _, height, width = frame.shape
    size, window_size = height * width, WINDOW_ROWS * width
    tiles, window = np.zeros((height // TILE, width // TILE), np.uint8), new_window(frame)
    tiles[1:-1, 1:-1] = 1
    for row in range(np.int64(1), len(tiles) - 1):
        slide_window(frame, mean, gains, tiles, row, window)
        for y in range(REACH, REACH + TILE):
            for here in range(y * width + TILE, (y + 1) * width - TILE, TILE):
                at = here + (row * TILE - REACH) * width
                fetch_below(variance, at, VARIANCES)
                step = load(weight, at) * (rate / 255)
                least_luma, least_chroma, least_texture = _floors(mean, at)
                luma, patch = load(window, here), patch_residual(window, here)
                blue = load(window, here + BLUE * window_size)
                red = load(window, here + RED * window_size)
                texture = squared_texture_residual(window, here)
                _follow(variance, at, luma * luma, least_luma, step)
                _follow(variance, at + PATCH * size, patch * patch, least_luma, step)
                _follow(variance, at + BLUE * size, blue * blue, least_chroma, step)
                _follow(variance, at + RED * size, red * red, least_chroma, step)
                _follow(variance, at + TEXTURE * size, texture, least_texture, step)


@kernel
def forget_variances(mean: Array, where: Array, rate: float, variance: Array) -> None:
    """Move the variances towards their floors by `rate` × `where` / 255."""
    _, height, width = mean.shape
    words = where.ravel().view(np.uint64)
    for at in range(TILE * width, (height - TILE) * width, TILE):
        if words[at // TILE]:
            step, (luma, chroma, texture) = load(where, at) * (rate / 255), _floors(mean, at)
            for plane, floor in enumerate((luma, chroma, chroma, luma, texture)):
                _follow(variance, at + plane * height * width, spread(0), floor, step)


@kernel
def _sample_noise(frame: Array, mean: Array, gains: Array, variance: Array) -> tuple[Array, Array]:
    """(3, N) squared noise of luma and chroma on a lattice of strips; and the three shares of it
    that lie within half a deviation, with the margin."""
    _, height, width = frame.shape
    down = range(TILE, height - TILE, TUNING.noise_sample_px[1])
    across = range(TILE, width - TILE, TUNING.noise_sample_px[0])
    count = len(down) * len(across) * TILE
    squares, within, out = np.empty((3, count), np.float32), np.zeros(3), 0
    for y in down:
        for x in across:
            at, tile = y * width + x, y // TILE * (width // TILE) + x // TILE
            luma, blue, red, _ = strip_residuals(frame, mean, gains, at, tile)
            luma = luma - strip_residuals(frame, mean, gains, at + 2 * width, tile)[0]
            for plane, square in enumerate((luma * luma * 0.5, blue * blue, red * red)):
                store(squares, plane * count + out, square)
                limit = load(variance, at + plane * height * width) * (TUNING.noise_margin / 4)
                within[plane] += total(square < limit) / count
            out += TILE
    return squares, within


def raise_variances_to_noise(frame: Array, mean: Array, gains: Array, variance: Array) -> None:
    """Raise all variances to the noise of the whole frame, if that clearly exceeds them.

    Noise that fills the view would be foreground, and so never be learned pixel by pixel.
    """
    squares, within = _sample_noise(frame, mean, gains, variance)
    for plane, share_within in enumerate(within.tolist()):
        if share_within < _WITHIN_HALF_A_DEVIATION:
            noise = 4 * float(np.quantile(squares[plane], _WITHIN_HALF_A_DEVIATION))
            shares = {plane: 1.0}
            if plane == LUMA:
                shares |= {PATCH: TUNING.patch_noise_share, TEXTURE: TUNING.texture_noise_share}
            for other, share in shares.items():
                np.maximum(variance[other], share * noise, out=variance[other])
