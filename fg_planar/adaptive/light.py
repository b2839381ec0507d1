"""The light on the scene, as a smooth field of gains between the background and a frame."""

import math
from dataclasses import dataclass

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_planar.adaptive.tiles import TILE
from fg_planar.adaptive.tuning import TUNING
from fg_planar.lanes import load, total
from fg_planar.pooling import pool

GREEN, GAIN_ERROR = 1, 3
"""Columns of `Light.gains`."""
USABLE, MATCHING, PLAUSIBLE = 3, 4, 5
"""What is measured of each tile, after its three gains: whether it is neither dark nor clipped,
whether its texture is the background's, and whether it could be."""
_BINS = 1024
"""Of the histograms from which medians are read."""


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
    blacked_out: bool
    """The frame is black or white all over and the background is not, or the other way round."""
    unfamiliar: bool
    """The frame does not show the background's detail, under any light."""
    featureless: bool
    """The frame shows far less than the background, as when the lens is covered."""

    @property
    def relearn_share(self) -> float:
        """The share of the frame to learn at once, since the gains explain it poorly."""
        if self.unevenness <= TUNING.calm_unevenness:
            return 0.0
        share = TUNING.relearn_per_unevenness * self.unevenness - TUNING.relearn_offset
        return min(TUNING.most_relearn_share, share)

    @property
    def gain_error(self) -> float:
        """The relative error of the gains."""
        return self.gains[0, GAIN_ERROR]

    @property
    def even(self) -> bool:
        """One gain explains the whole view well."""
        return self.unevenness < TUNING.calm_unevenness / 2

    @property
    def steady(self) -> bool:
        """It is so near the background's that learning will hardly change the gains."""
        return self.even and abs(self.level - 1) < TUNING.gain_tolerance

    @property
    def behind(self) -> Array:
        """Gains for the background that objects hide.

        Local gains are swayed by the object and its shadow, and over minutes would paint it into
        the background. So they are followed only while the light changes unevenly.
        """
        return self.gains if self.relearn_share else self.overall[None]


class LightSwitch:
    """When the lights were last switched."""

    def __init__(self) -> None:
        self._began_s = self._ended_s = math.inf
        self._level = 1.0

    def follow(self, light: Light, elapsed_s: float) -> None:
        """Take the light of a frame that came `elapsed_s` after the last."""
        self._began_s += elapsed_s
        self._ended_s += elapsed_s
        if light.relearn_share or abs(light.level / self._level - 1) > TUNING.switch_gain_share:
            self._began_s = self._began_s if self._ended_s < TUNING.switch_pause_s else 0.0
            self._ended_s = 0.0
        self._level = light.level

    @property
    def window_s(self) -> tuple[float, float] | None:
        """The least and most seconds since a recent switch, or None if there was none."""
        recent = self._began_s < TUNING.switch_memory_s
        if recent and self._began_s - self._ended_s < TUNING.longest_switch_s:
            return self._ended_s - TUNING.switch_margin_s, self._began_s + TUNING.switch_margin_s
        return None


def estimate_light(
    frame: Array, mean: Array, counted: Array, occupied: Array, usual_roughness: float
) -> Light:
    """Compare the `counted` tiles of a frame with the background. `occupied` ones may hold objects.

    `frame` and `mean` are three planes each.
    """
    tiles, shares = _compare_tiles(frame, mean, counted)
    level, unevenness = _median_gain(tiles, occupied)
    tolerance = TUNING.gain_tolerance + TUNING.tolerance_per_unevenness * unevenness
    votes, overall = _vote(tiles, occupied, level, tolerance)
    gains, roughness = _fit_field(tiles, occupied, pool(votes, TUNING.far_weight), overall)
    unevenness = math.sqrt(max(unevenness**2 - (TUNING.roughness_margin * usual_roughness) ** 2, 0))
    gains[:, GAIN_ERROR] = max(
        TUNING.unevenness_error * min(unevenness, TUNING.roughness_error * roughness),
        TUNING.nonlinearity_error * abs(math.log(level)),
    )

    visible_before, visible_now, detailed_before, detailed_now, matching = shares
    least, most = sorted((visible_before, visible_now))
    blacked_out = most > TUNING.half_visible_share and least < TUNING.lost_visible_ratio * most
    unfamiliar = detailed_before > TUNING.least_detail_share
    unfamiliar &= matching < TUNING.unfamiliar_ratio * detailed_before
    featureless = visible_now < TUNING.lost_visible_ratio * visible_before
    featureless |= detailed_now < TUNING.featureless_ratio * detailed_before
    return Light(gains, overall, level, unevenness, roughness, blacked_out, unfamiliar, featureless)


@kernel
def _compare_tiles(frame: Array, mean: Array, counted: Array) -> tuple[Array, Array]:
    """Measure each tile on two of its rows, and the shares of tiles that show something."""
    _, height, width = frame.shape
    size, samples = height * width, np.float32(2 * TILE)
    tiles = np.zeros((height // TILE, width // TILE, 6), np.float32)
    detail = samples * TUNING.detail_levels**2
    visible_before = visible_now = detailed_before = detailed_now = matching = count = 0
    for row in range(1, height // TILE - 1):
        for column in range(1, width // TILE - 1):
            if not counted[row, column]:
                continue
            upper = (row * TILE + 2) * width + column * TILE
            lower = upper + 4 * width
            for channel in range(3):
                a, b = upper + channel * size, lower + channel * size
                seen = total(load(frame, a) + load(frame, b) + 2 * TUNING.black_levels)
                tiles[row, column, channel] = seen / total(
                    load(mean, a) + load(mean, b) + 2 * TUNING.black_levels
                )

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
            unclipped = max(known_level, seen_level) < TUNING.clipped_levels
            tiles[row, column, USABLE] = (known_level > TUNING.usable_levels) & unclipped
            noise, share = TUNING.matching_misfit
            tiles[row, column, MATCHING] = misfit + noise * samples < share * gain * gain * before
            noise, share = TUNING.plausible_misfit
            tiles[row, column, PLAUSIBLE] = misfit < noise * samples + share * gain * gain * before
            count += 1
            darkest, brightest = TUNING.visible_levels
            visible_before += (known_level > darkest) & (known_level < brightest)
            visible_now += (seen_level > darkest) & (seen_level < brightest)
            detailed_before += before > detail
            detailed_now += now > detail
            alike = shared * abs(shared) > TUNING.same_detail_correlation * now * before + 1
            matching += (before > detail) & alike
    shares = np.empty(5)
    for index, tiles_found in enumerate(
        (visible_before, visible_now, detailed_before, detailed_now, matching)
    ):
        shares[index] = tiles_found / max(count, 1)
    return tiles, shares


@kernel
def _median_bin(counts: Array) -> int:
    """The bin of a histogram in which its median lies."""
    rest = 0.0
    for count in counts:
        rest += count / 2
    for index in range(len(counts)):
        rest -= counts[index]
        if rest <= 0:
            return index
    return 0


@kernel
def _median_gain(tiles: Array, occupied: Array) -> tuple[float, float]:
    """The median of the tiles' gains, and their median relative distance from it."""
    counts, distances = np.zeros(_BINS), np.zeros(_BINS)
    counts[_BINS // 2] = 1e-3
    for row in range(tiles.shape[0]):
        for column in range(tiles.shape[1]):
            gain = tiles[row, column, GREEN]
            weight = tiles[row, column, USABLE] * (
                TUNING.foreground_gain_weight if occupied[row, column] else 1.0
            )
            counts[min(int(_BINS * gain / (gain + 1) + 0.5), _BINS - 1)] += weight
    middle = max(_median_bin(counts), 1)
    for index in range(_BINS):
        distances[abs(index - middle)] += counts[index]
    return middle / (_BINS - middle), _median_bin(distances) * _BINS / (middle * (_BINS - middle))


@kernel
def _vote(tiles: Array, occupied: Array, level: float, tolerance: float) -> tuple[Array, Array]:
    """The gains of the tiles that show background, with a weight of 1; and their sum."""
    votes = np.zeros((tiles.shape[0], tiles.shape[1], 4), np.float32)
    blue = green = red = 1e-3 * level
    count = 1e-3
    for row in range(tiles.shape[0]):
        for column in range(tiles.shape[1]):
            likely = abs(tiles[row, column, GREEN] - level) < tolerance * level
            likely = likely and tiles[row, column, PLAUSIBLE]
            shown = tiles[row, column, MATCHING] or (likely and not occupied[row, column])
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
def _fit_field(tiles: Array, occupied: Array, votes: Array, overall: Array) -> tuple[Array, float]:
    """Each tile's gains, from the pooled votes; and the field's roughness."""
    rows, columns, _ = votes.shape
    gains, misses = np.empty((rows * columns, 4), np.float32), np.zeros(256)
    overall_weight = np.float32(TUNING.overall_weight)
    for row in range(rows):
        for column in range(columns):
            tile, weight = row * columns + column, votes[row, column, 3] + overall_weight
            for channel in range(3):
                vote = votes[row, column, channel] + overall_weight * overall[channel]
                # A clipped sky has no vote, and must not take its light from the shade beside it.
                least = min(tiles[row, column, channel], overall[channel])
                gains[tile, channel] = max(vote / weight, least * (1 - tiles[row, column, USABLE]))
            if tiles[row, column, USABLE] and not occupied[row, column]:
                miss = abs(tiles[row, column, GREEN] / gains[tile, GREEN] - 1)
                misses[min(int(miss * 1000), 255)] += 1
    return gains, _median_bin(misses) / 1000
