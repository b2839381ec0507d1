"""The light on the scene, as a smooth field of gains between the background and a frame."""

import math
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
DETAIL = 6.0
"""A tile has detail if the deviation of its levels is above this."""
TOLERANCE = 0.05
"""A plain tile whose gain is further than this from the scene's may be an object."""
CALM = 0.035
"""Up to this unevenness, the gain field explains a change of light well enough."""
NONLINEARITY = 0.05
"""The error of a gain, for each factor of e by which it differs from 1."""
NEAR, FAR = (3, 3), (9, 9)
"""Boxes of tiles over which gains are averaged."""
BINS = 1024

# What is measured of each tile, after the gains of blue, green and red.
GREEN, USABLE, PROVEN, PLAUSIBLE = 1, 3, 4, 5


@dataclass(frozen=True, eq=False)
class Light:
    """How a frame's light differs from the background's."""

    gains: Array
    """(tiles, 4): the gains of blue, green and red, and their relative error."""
    overall: Array
    """The mean gains of blue, green and red."""
    level: float
    """The median gain."""
    unevenness: float
    """The median distance of a tile's gain from `level`, relative to it and beyond the usual."""
    roughness: float
    """The median share by which the field misses a tile's own gain."""
    blind: bool
    """The frame is black or white all over and the background is not, or the other way round."""
    foreign: bool
    """The frame does not show the background's detail, under any light."""
    blank: bool
    """The frame shows far less than the background, as when the lens is covered."""

    @property
    def urgency(self) -> float:
        """The share of the frame to learn at once, since the gains explain it poorly."""
        return min(0.5, 10 * self.unevenness - 0.1) if self.unevenness > CALM else 0.0

    @property
    def steady(self) -> bool:
        """It is so near the background's that learning will hardly change the gains."""
        return self.unevenness < CALM / 2 and abs(self.level - 1) < TOLERANCE

    @property
    def behind(self) -> Array:
        """Gains for the background that objects hide.

        Local gains are swayed by the object and its shadow, and over minutes would paint it into
        the background. So they are followed only while the light changes unevenly.
        """
        return self.gains if self.urgency else np.tile(self.overall, (len(self.gains), 1))


def estimate_light(
    frame: Array, mean: Array, counted: Array, busy: Array, usual_roughness: float
) -> Light:
    """Compare the `counted` tiles of a frame with the background. `busy` ones may hold objects."""
    tiles, shares = _compare_tiles(frame, mean, counted)
    level, unevenness = _median_gain(tiles, busy)
    votes, overall = _vote(tiles, busy, level, TOLERANCE + 4 * unevenness)
    # A single box would invert ripples, and learning would then amplify them.
    near = cv2.blur(cv2.blur(votes, NEAR), NEAR)
    far = cv2.blur(cv2.blur(near, FAR), FAR)
    gains, roughness = _fit_field(tiles, busy, near, far, overall)
    # Water makes the tiles' gains uneven under any light.
    unevenness = math.sqrt(max(unevenness**2 - (1.3 * usual_roughness) ** 2, 0))
    gains[:, 3] = max(1.5 * min(unevenness, 2 * roughness), NONLINEARITY * abs(math.log(level)))

    visible_before, visible_now, detailed_before, detailed_now, matching = shares
    least, most = sorted((visible_before, visible_now))
    blind = most > 0.5 and least < 0.1 * most
    foreign = detailed_before > 0.03 and matching < 0.12 * detailed_before
    blank = visible_now < 0.1 * visible_before or detailed_now < 0.2 * detailed_before
    return Light(gains, overall, level, unevenness, roughness, blind, foreign, blank)


@kernel
def _compare_tiles(frame: Array, mean: Array, counted: Array) -> tuple[Array, Array]:
    """Measure each tile on two of its rows, and the shares of tiles that show something."""
    _, height, width = frame.shape
    size, samples = height * width, np.float32(2 * TILE)
    tiles = np.zeros((height // TILE, width // TILE, 6), np.float32)
    detail = samples * DETAIL**2
    visible_before = visible_now = detailed_before = detailed_now = matching = count = 0
    for row in range(1, height // TILE - 1):
        for column in range(1, width // TILE - 1):
            if not counted[row, column]:
                continue
            upper = (row * TILE + 2) * width + column * TILE
            lower = upper + 4 * width
            for channel in range(3):
                a, b = upper + channel * size, lower + channel * size
                seen = total(load(frame, a) + load(frame, b) + 2 * DARK)
                tiles[row, column, channel] = seen / total(load(mean, a) + load(mean, b) + 2 * DARK)

            seen_a, seen_b = load(frame, upper + size), load(frame, lower + size)
            known_a, known_b = load(mean, upper + size), load(mean, lower + size)
            seen_level = total(seen_a + seen_b) / samples
            known_level = total(known_a + known_b) / samples
            seen_a, seen_b = seen_a - seen_level, seen_b - seen_level
            known_a, known_b = known_a - known_level, known_b - known_level
            now = total(seen_a * seen_a + seen_b * seen_b)
            before = total(known_a * known_a + known_b * known_b)
            shared = total(seen_a * known_a + seen_b * known_b)

            gain = tiles[row, column, GREEN]
            misfit = now - 2 * gain * shared + gain * gain * before
            tiles[row, column, USABLE] = (known_level > 12) & (
                max(known_level, seen_level) < CLIPPED
            )
            tiles[row, column, PROVEN] = misfit + 3 * samples < 0.16 * gain * gain * before
            tiles[row, column, PLAUSIBLE] = misfit < 100 * samples + 0.5 * gain * gain * before
            count += 1
            visible_before += (known_level > 6) & (known_level < 252)
            visible_now += (seen_level > 6) & (seen_level < 252)
            detailed_before += before > detail
            detailed_now += now > detail
            matching += (before > detail) & (shared * abs(shared) > 0.4 * now * before + 1)
    shares = np.empty(5)
    for index, tally in enumerate(
        (visible_before, visible_now, detailed_before, detailed_now, matching)
    ):
        shares[index] = tally / max(count, 1)
    return tiles, shares


@kernel
def _median_bin(counts: Array) -> int:
    rest = 0.0
    for count in counts:
        rest += count / 2
    for index in range(len(counts)):
        rest -= counts[index]
        if rest <= 0:
            return index
    return 0


@kernel
def _median_gain(tiles: Array, busy: Array) -> tuple[float, float]:
    """The median of the tiles' gains, and their median relative distance from it."""
    counts, distances = np.zeros(BINS), np.zeros(BINS)
    counts[BINS // 2] = 1e-3
    for row in range(tiles.shape[0]):
        for column in range(tiles.shape[1]):
            gain = tiles[row, column, GREEN]
            weight = tiles[row, column, USABLE] * (0.05 if busy[row, column] else 1.0)
            counts[min(int(BINS * gain / (gain + 1) + 0.5), BINS - 1)] += weight
    middle = max(_median_bin(counts), 1)
    for index in range(BINS):
        distances[abs(index - middle)] += counts[index]
    return middle / (BINS - middle), _median_bin(distances) * BINS / (middle * (BINS - middle))


@kernel
def _vote(tiles: Array, busy: Array, level: float, tolerance: float) -> tuple[Array, Array]:
    """The gains of the tiles that show background, with a weight of 1; and their sum."""
    votes = np.zeros((tiles.shape[0], tiles.shape[1], 4), np.float32)
    blue = green = red = 1e-3 * level
    count = 1e-3
    for row in range(tiles.shape[0]):
        for column in range(tiles.shape[1]):
            likely = abs(tiles[row, column, GREEN] - level) < tolerance * level
            likely = likely and tiles[row, column, PLAUSIBLE]
            tint = abs(tiles[row, column, 0] - tiles[row, column, 2]) / tiles[row, column, GREEN]
            shown = (tiles[row, column, PROVEN] and (tint < 0.2 or not busy[row, column])) or (
                likely and not busy[row, column]
            )
            if shown and tiles[row, column, USABLE]:
                for channel in range(3):
                    votes[row, column, channel] = tiles[row, column, channel]
                votes[row, column, 3] = 1
                blue += tiles[row, column, 0]
                green += tiles[row, column, 1]
                red += tiles[row, column, 2]
                count += 1
    overall = np.empty(3, np.float32)
    overall[0], overall[1], overall[2] = blue / count, green / count, red / count
    return votes, overall


@kernel
def _fit_field(
    tiles: Array, busy: Array, near: Array, far: Array, overall: Array
) -> tuple[Array, float]:
    """Each tile's gains, from the nearest votes that there are; and the field's roughness."""
    rows, columns, _ = near.shape
    gains, misses = np.empty((rows * columns, 4), np.float32), np.zeros(256)
    far_weight, overall_weight = np.float32(0.2), np.float32(0.002)
    for row in range(rows):
        for column in range(columns):
            tile = row * columns + column
            weight = near[row, column, 3] + far_weight * far[row, column, 3] + overall_weight
            for channel in range(3):
                vote = near[row, column, channel] + far_weight * far[row, column, channel]
                gains[tile, channel] = (vote + overall_weight * overall[channel]) / weight
            miss = abs(tiles[row, column, GREEN] / gains[tile, GREEN] - 1)
            misses[min(int(miss * 1000), 255)] += tiles[row, column, USABLE] * (
                not busy[row, column]
            )
    return gains, _median_bin(misses) / 1000
