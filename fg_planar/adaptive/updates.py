"""Which pixels are learned and how fast, and the updates of their means and variances."""

import numpy as np

from fg_core.arrays import Array
from fg_core.evidence import NO_OPINION, PROTECT
from fg_core.jit import inline, kernel
from fg_planar.adaptive.history import HELD, RESTLESS
from fg_planar.adaptive.lanes import LANES, Lanes, load, store
from fg_planar.adaptive.residuals import (
    BLUE,
    LUMA,
    PATCH,
    RED,
    TEXTURE,
    expected_level,
    patch_residual,
    squared_texture_residual,
)
from fg_planar.adaptive.tiles import TILE
from fg_planar.adaptive.tuning import TUNING

_WITHIN_HALF_A_DEVIATION = 0.38
"""The share of Gaussian noise that lies there."""


@kernel
def learning_weights(
    halo: Array, nearby_scores: Array, feedback: Array, history: Array, hold_s: float,
    absorbed: float,
) -> Array:  # fmt: skip
    """Three planes, 0 to 255: the weights for means and for variances, and the share replaced.

    Foreground and its `halo` are not learned, unless feedback refutes them (by up to the share
    `absorbed`) or they have been held for `hold_s`. `nearby_scores` is each pixel's highest.
    """
    size = halo.size
    planes = np.empty((3, halo.shape[0], halo.shape[1]), np.uint8)
    for at in range(0, size, LANES):
        opinion, near = load(feedback, at), load(halo, at) > 127
        allowed = 255 * min((PROTECT - opinion) * (1 / (PROTECT - NO_OPINION)), 1)
        unprotected = opinion < NO_OPINION + 0.5
        sure = load(nearby_scores, at) < TUNING.doubtful_score + 0.5
        # Were restless foreground never learned, a rising wind would stay foreground for good.
        restless = (load(history, at + RESTLESS * size) > TUNING.restless_share) * unprotected
        store(planes, at, allowed * (1 - near) * max(sure, TUNING.doubtful_mean_weight))
        calm = (1 - near) * max(sure, TUNING.doubtful_variance_weight)
        store(planes, at + size, allowed * max(calm, restless))
        refuted = max(NO_OPINION - opinion, 0) * (absorbed / NO_OPINION) * near
        expired = (load(history, at + HELD * size) > hold_s) * unprotected
        store(planes, at + 2 * size, 255 * max(refuted, expired))
    return planes


@kernel
def learn_means(
    frame: Array, gains: Array, behind: Array, weight: Array, replaced: Array, rate: float,
    strips: Array, mean: Array,
) -> None:  # fmt: skip
    """Move the means towards the frame by `rate` × `weight` / 255, or by `replaced` / 255.

    Every mean also follows the light by `rate`: the gains `behind`, where the weight is 0.
    """
    size = frame.shape[1] * frame.shape[2]
    for index in range(len(strips)):
        at, tile = strips[index, 0], strips[index, 1]
        hidden = 1 - load(weight, at) * (1 / 255)
        share = max((1 - hidden) * rate, load(replaced, at) * (1 / 255))
        for channel in range(3):
            gain, here = gains[tile, channel], at + channel * size
            seen, known = load(frame, here), load(mean, here)
            lit = expected_level(seen, known, gain)
            wanted = (seen - lit) * share
            # The frame's pixel is taken in at the background's light, like its neighbours.
            moved = known + wanted * (1 / gain)
            lit += hidden * (expected_level(seen, known, behind[tile, channel]) - lit)
            store(mean, here, min(max(moved + (lit + wanted - moved) * rate, 0), 255))


@inline
def _follow(variance: Array, at: int, square: Lanes, floor: Lanes, rate: Lanes) -> None:
    old = load(variance, at)
    store(variance, at, old + rate * (min(square, TUNING.outlier_variances * old) + floor - old))


@kernel
def learn_variances(
    residual: Array, mean: Array, weight: Array, rate: float, floor_scale: float, strips: Array,
    variance: Array,
) -> None:  # fmt: skip
    """Move the variances towards the squared residuals plus floors, by `rate` × `weight` / 255.

    The floors' deviations are multiplied by `floor_scale`.
    """
    _, height, width = residual.shape
    size = height * width
    least_luma = (floor_scale * TUNING.luma_floor_levels) ** 2
    least_chroma = (floor_scale * TUNING.chroma_floor_levels) ** 2
    least_texture = (floor_scale * TUNING.texture_floor_levels) ** 2
    for index in range(len(strips)):
        at = strips[index, 0]
        step = load(weight, at) * (rate / 255)
        across = load(mean, at + size + 1) - load(mean, at + size - 1)
        down = load(mean, at + size + width) - load(mean, at + size - width)
        edge = (across * across + down * down) * TUNING.edge_floor_share**2
        level = load(mean, at + size) * (floor_scale * TUNING.level_floor_share)
        level *= level
        luma, patch = load(residual, at), patch_residual(residual, at)
        blue, red = load(residual, at + BLUE * size), load(residual, at + RED * size)
        floor = least_luma + level + edge
        _follow(variance, at, luma * luma, floor, step)
        _follow(variance, at + PATCH * size, patch * patch, floor, step)
        floor = least_chroma + TUNING.chroma_edge_share * edge
        _follow(variance, at + BLUE * size, blue * blue, floor, step)
        _follow(variance, at + RED * size, red * red, floor, step)
        floor = least_texture + level + TUNING.texture_edge_share * edge
        _follow(variance, at + TEXTURE * size, squared_texture_residual(residual, at), floor, step)


def raise_variances_to_noise(residual: Array, variance: Array) -> None:
    """Raise all variances to the noise of the whole `residual`, if that clearly exceeds them.

    Noise that fills the view would be foreground, and so never be learned pixel by pixel.
    """
    rows = columns = slice(TILE, -TILE, TUNING.noise_sample_px)
    luma, blue, red = residual[:3, rows, columns]
    beside = residual[LUMA][rows, slice(TILE + 2, 2 - TILE, TUNING.noise_sample_px)]
    squares = np.stack([(luma - beside) ** 2 / 2, blue**2, red**2]).reshape(3, -1)
    known = variance[:3, rows, columns].reshape(3, -1)
    within = (squares < TUNING.noise_margin * known / 4).mean(axis=1)
    for plane in np.flatnonzero(within < _WITHIN_HALF_A_DEVIATION):
        noise = 4 * float(np.quantile(squares[plane], _WITHIN_HALF_A_DEVIATION))
        shares = {int(plane): 1.0}
        if plane == LUMA:
            shares |= {PATCH: TUNING.patch_noise_share, TEXTURE: TUNING.texture_noise_share}
        for other, share in shares.items():
            np.maximum(variance[other], share * noise, out=variance[other])
