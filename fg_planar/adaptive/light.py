"""The light on the scene, as a smooth field of gains between the background and a frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_planar.adaptive.lanes import load, total
from fg_planar.adaptive.tiles import TILE

DARK = 3.0
"""Added to levels before they are divided, so that black has a gain of 1."""
CLIPPED = 245.0
TOLERANCE = 0.05
"""A plain tile whose gain is this far from the scene's may be an object."""
UNREST = 0.035
USUAL = 1.3
RK = 2.0
WINDOW = 3
BINS_PER_OCTAVE = 128


@dataclass(frozen=True, eq=False)
class Light:
    """How a frame's light differs from the background's."""

    gains: Array
    """(tile rows, tile columns, 4): the gain of blue, green and red, and their uncertainty."""
    level: float
    """The median gain."""
    unevenness: float
    """The median distance of a tile's gain from `level`, relative to it."""
    roughness: float
    lost: bool
    """The frame does not show this background under any light, or is too dark or bright to tell."""
    blank: bool
    """The frame has far less detail than the background, as when the lens is covered."""

    @property
    def urgency(self) -> float:
        """The share of the frame to learn at once, since the gains explain it poorly."""
        return min(0.5, 10 * (self.unevenness - 0.01)) if self.unevenness > UNREST else 0.0


def estimate_light(frame: Array, mean: Array, busy: Array, usual: float) -> Light:
    """Compare the planes of a frame and of the background, outside the `busy` tiles."""
    tiles, detail = _compare_tiles(frame, mean)
    level, unevenness = _median_gain(tiles, busy)
    votes, overall = _vote(tiles, busy, level, TOLERANCE + 4 * unevenness)
    # A single box would invert ripples, and learning would then amplify them.
    near = cv2.blur(cv2.blur(votes, (WINDOW, WINDOW)), (WINDOW, WINDOW))
    far = cv2.blur(cv2.blur(near, (3 * WINDOW, 3 * WINDOW)), (3 * WINDOW, 3 * WINDOW))
    visible, detailed_before, detailed_now, matching = detail
    blind = visible < 0.05
    lost = blind or (detailed_before > 0.02 and matching < 0.12 * detailed_before)
    # A background without detail, as at start-up in the dark, cannot explain a view with plenty.
    lost = lost or (detailed_now > 0.1 and detailed_before < 0.02 * detailed_now and unevenness > 0.1)
    blank = blind or detailed_now < 0.2 * detailed_before
    gains = _gains(near, far, overall)
    roughness = _roughness(tiles, gains, busy)
    unevenness = max(unevenness**2 - (USUAL * usual) ** 2, 0) ** 0.5
    gains[..., 3] = min(unevenness, RK * roughness)
    return Light(gains.reshape(-1, 4), level, unevenness, roughness, lost, blank)


@kernel
def _compare_tiles(frame: Array, mean: Array) -> tuple[Array, tuple[float, ...]]:
    """For each tile: three gains, their mean, and how usable and how well explained it is."""
    _, height, width = frame.shape
    size = height * width
    tiles = np.zeros((height // TILE, width // TILE, 6), np.float32)
    dark = np.float32(DARK * 2)
    visible = detailed_before = detailed_now = matching = 0
    for row in range(1, height // TILE - 1):
        for column in range(1, width // TILE - 1):
            upper = (row * TILE + 2) * width + column * TILE
            lower = upper + 4 * width
            for channel in range(3):
                a, b = upper + channel * size, lower + channel * size
                seen = total(load(frame, a) + load(frame, b) + dark)
                known = total(load(mean, a) + load(mean, b) + dark)
                tiles[row, column, channel] = seen / known
            seen_a, seen_b = load(frame, upper + size), load(frame, lower + size)
            known_a, known_b = load(mean, upper + size), load(mean, lower + size)
            gain = tiles[row, column, 1]
            level = total(known_a + known_b) / np.float32(2 * TILE)
            misfit = total(abs(seen_a - gain * known_a) + abs(seen_b - gain * known_b))
            contrast = gain * total(abs(known_a - level) + abs(known_b - level))
            tiles[row, column, 3] = np.log2(gain)
            tiles[row, column, 4] = 12 < level < CLIPPED and level * gain < CLIPPED
            tiles[row, column, 5] = misfit + 2 * TILE < 0.4 * contrast
            seen_level = total(seen_a + seen_b) / np.float32(2 * TILE)
            seen_a, seen_b = seen_a - seen_level, seen_b - seen_level
            known_a, known_b = known_a - level, known_b - level
            now = total(seen_a * seen_a + seen_b * seen_b)
            before = total(known_a * known_a + known_b * known_b)
            shared = total(seen_a * known_a + seen_b * known_b)
            visible += 6 < seen_level < 252
            detailed_now += now > 2 * TILE * 36
            detailed_before += before > 2 * TILE * 36
            matching += (before > 2 * TILE * 36) & (shared * abs(shared) > 0.4 * now * before + 1)
    count = (height // TILE - 2) * (width // TILE - 2)
    return tiles, (visible / count, detailed_before / count, detailed_now / count, matching / count)


@kernel
def _median_gain(tiles: Array, busy: Array) -> tuple[float, float]:
    counts = np.zeros(8 * BINS_PER_OCTAVE)
    for row in range(tiles.shape[0]):
        for column in range(tiles.shape[1]):
            at = int((tiles[row, column, 3] + 4) * BINS_PER_OCTAVE + 0.5)
            weight = tiles[row, column, 4] * (0.05 if busy[row, column] else 1.0)
            counts[min(max(at, 0), len(counts) - 1)] += weight
    half = counts.sum() / 2
    if half == 0:
        return 1.0, 0.0
    middle, below = 0, counts[0]
    while below < half:
        middle += 1
        below += counts[middle]
    reach, within = 0, counts[middle]
    while within < half:
        reach += 1
        within += counts[max(middle - reach, 0)] + counts[min(middle + reach, len(counts) - 1)]
    return 2.0 ** (middle / BINS_PER_OCTAVE - 4), reach * np.log(2) / BINS_PER_OCTAVE


@kernel
def _vote(tiles: Array, busy: Array, level: float, tolerance: float) -> tuple[Array, Array]:
    """Weighted gains of the tiles that show background, and their mean."""
    votes = np.zeros((tiles.shape[0], tiles.shape[1], 4), np.float32)
    overall = np.full(4, 1e-3 * level, np.float32)
    overall[3] = 1e-3
    for row in range(tiles.shape[0]):
        for column in range(tiles.shape[1]):
            if not tiles[row, column, 4]:
                continue
            plain = abs(tiles[row, column, 1] - level) < tolerance * level
            if tiles[row, column, 5] or (plain and not busy[row, column]):
                for channel in range(3):
                    votes[row, column, channel] = tiles[row, column, channel]
                    overall[channel] += tiles[row, column, channel]
                votes[row, column, 3] = 1
                overall[3] += 1
    count = overall[3]
    for channel in range(4):
        overall[channel] /= count
    return votes, overall


@kernel
def _roughness(tiles: Array, gains: Array, busy: Array) -> float:
    """The median share by which the field misses a tile's own gain."""
    counts = np.zeros(256)
    for row in range(tiles.shape[0]):
        for column in range(tiles.shape[1]):
            miss = abs(tiles[row, column, 1] / gains[row, column, 1] - 1)
            counts[min(int(miss * 1000), 255)] += tiles[row, column, 4] * (busy[row, column] == 0)
    return np.argmax(np.cumsum(counts) >= counts.sum() / 2) / 1000


@kernel
def _gains(near: Array, far: Array, overall: Array) -> Array:
    gains = np.empty_like(near)
    for row in range(near.shape[0]):
        for column in range(near.shape[1]):
            weight = 1 / (near[row, column, 3] + 0.2 * far[row, column, 3] + 0.002)
            for channel in range(3):
                vote = near[row, column, channel] + 0.2 * far[row, column, channel]
                gains[row, column, channel] = (vote + 0.002 * overall[channel]) * weight
    return gains
