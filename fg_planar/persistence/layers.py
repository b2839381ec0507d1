"""Each pixel's colours as a stack of Gaussian layers, the oldest at the bottom.

`layers` is (DEPTH, H, W), of which the first `counts[y, x]` are in use. A layer that shows again
tells that those above it have left; one that does not show is merely hidden.
"""

import math

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_planar.persistence.tuning import TUNING

DEPTH = 6
"""The most layers that a pixel keeps."""
LAYER = np.dtype(
    [
        ("blue", "f4"),
        ("green", "f4"),
        ("red", "f4"),
        ("variance", "f4"),
        ("record", "f8"),  # Equation 5.3, as it stood at `last_s`.
        ("born_s", "f8"),
        ("last_s", "f8"),
        ("run_s", "f4"),  # How long it had shown without a break at `last_s`.
        ("clipped", "u4"),  # A bit for each channel that was too bright to measure then.
    ]
)

Colour = tuple[np.float32, np.float32, np.float32]

_MATCH_VARIANCES = np.float32(TUNING.match_deviations**2)
_LEAST_VARIANCE, _MOST_VARIANCE = (np.float32(sigma**2) for sigma in TUNING.sigma_levels)


def record_after(seconds: Array | float, time_constant_s: float) -> Array:
    """The record of a colour that has shown for `seconds` without a break (equation 5.4)."""
    return -np.expm1(-np.divide(seconds, time_constant_s))


def seconds_for(record: Array | float, time_constant_s: float) -> Array:
    """The inverse of `record_after` (equation 5.5)."""
    return -time_constant_s * np.log1p(-np.minimum(record, 1 - 1e-15))


@kernel
def _record_at(layer: Array, time_s: float, time_constant_s: float) -> float:
    hidden_s = time_s - layer["last_s"]
    return layer["record"] * (math.exp(-hidden_s / time_constant_s) if hidden_s > 0 else 1.0)


@kernel
def _drop(layers: Array, counts: Array, y: int, x: int, k: int) -> None:
    counts[y, x] -= 1
    for above in range(k, counts[y, x]):
        layers[above, y, x] = layers[above + 1, y, x]


@kernel
def _place(
    layers: Array,
    counts: Array,
    y: int,
    x: int,
    unlit: Colour,
    times_s: tuple[float, float, float],
    time_constant_s: float,
) -> int:
    """The layer for a colour that matches none: the one that showed last if it matches in the old
    light, or else a new one on top, for which the weakest may have to go."""
    before_s, now_s, step_s = times_s
    weakest, least = 0, 2.0
    for k in range(counts[y, x]):
        layer = layers[k, y, x]
        if layer["last_s"] == before_s and _matches(layer, unlit, 0):
            return k
        record = _record_at(layer, before_s, time_constant_s)
        if record < least:
            weakest, least = k, record
    if counts[y, x] == DEPTH:
        _drop(layers, counts, y, x, weakest)
    layer = layers[counts[y, x], y, x]
    layer["record"], layer["run_s"], layer["variance"] = 0.0, 0.0, _LEAST_VARIANCE
    layer["born_s"], layer["last_s"] = now_s - step_s / 2, before_s
    counts[y, x] += 1
    return counts[y, x] - 1


@kernel
def _forget_departed(
    layers: Array, counts: Array, y: int, x: int, shown: int, time_constant_s: float
) -> None:
    """Forget the layers above `shown` that have left, and those below that only went by."""
    layer = layers[shown, y, x]
    run_s = layer["run_s"]
    for k in range(counts[y, x] - 1, -1, -1):
        other = layers[k, y, x]
        seen_s, missing_s = other["record"] * time_constant_s, layer["last_s"] - other["last_s"]
        proven = run_s >= seen_s or (
            missing_s >= TUNING.proof_s and run_s * missing_s >= TUNING.proof_s / 2
        )
        left = k > shown and proven and (shown == 0 or layer["record"] > other["record"])
        if left or (k < shown and seen_s < TUNING.passing_s <= run_s):
            _drop(layers, counts, y, x, k)


@kernel
def _error(layer: Array, colour: Colour, clipped: int) -> Colour:
    """From the layer to `colour`. A clipped value, on either side, is only a lower bound."""
    blue, green, red = (
        colour[0] - layer["blue"],
        colour[1] - layer["green"],
        colour[2] - layer["red"],
    )
    if clipped | layer["clipped"]:
        blue *= not (clipped if blue < 0 else layer["clipped"]) & 1
        green *= not (clipped if green < 0 else layer["clipped"]) & 2
        red *= not (clipped if red < 0 else layer["clipped"]) & 4
    return blue, green, red


@inline
def _mean_square(error: Colour) -> np.float32:
    return (error[0] * error[0] + error[1] * error[1] + error[2] * error[2]) * np.float32(1 / 3)


@kernel
def _matches(layer: Array, colour: Colour, clipped: int) -> bool:
    return _mean_square(_error(layer, colour, clipped)) < _MATCH_VARIANCES * layer["variance"]


@inline
def _without_gain(image: Array, gain: Array, y: int, x: int) -> Colour:
    return (
        np.float32(image[y, x, 0]) / gain[y, x, 0],
        np.float32(image[y, x, 1]) / gain[y, x, 1],
        np.float32(image[y, x, 2]) / gain[y, x, 2],
    )


@kernel
def _learn(layer: Array, colour: Colour, clipped: int, rate: np.float32) -> None:
    error = _error(layer, colour, clipped)
    if layer["clipped"]:
        layer["blue"] = max(layer["blue"], colour[0] - error[0])
        layer["green"] = max(layer["green"], colour[1] - error[1])
        layer["red"] = max(layer["red"], colour[2] - error[2])
    layer["blue"] += rate * error[0]
    layer["green"] += rate * error[1]
    layer["red"] += rate * error[2]
    variance = layer["variance"] + rate * (_mean_square(error) - layer["variance"])
    layer["variance"] = min(max(variance, _LEAST_VARIANCE), _MOST_VARIANCE)
    layer["clipped"] = clipped


@kernel
def observe(
    layers: Array,
    counts: Array,
    image: Array,
    gains: tuple[Array, Array],
    times_s: tuple[float, float, float],
    time_constant_s: float,
) -> None:
    """Take in a BGR image. `gains` and `times_s` hold the light and the time of the previous image
    and of this one; `times_s` then has how much of the time between them this one stands for."""
    (old_gain, gain), (before_s, now_s, step_s) = gains, times_s
    alpha, least_rate = (
        -math.expm1(-step_s / time_constant_s),
        np.float32(step_s / TUNING.colour_memory_s),
    )
    for y in range(counts.shape[0]):
        for x in range(counts.shape[1]):
            colour, clipped, count = _without_gain(image, gain, y, x), 0, counts[y, x]
            for channel in range(3):
                clipped |= (image[y, x, channel] >= TUNING.clipped_levels) << channel
            shown = 0
            while shown < count and not _matches(layers[shown, y, x], colour, clipped):
                shown += 1
            if shown == count:
                # A screen or a window stays as it is when the lights change.
                unlit = _without_gain(image, old_gain, y, x)
                shown = _place(layers, counts, y, x, unlit, times_s, time_constant_s)
                layer = layers[shown, y, x]
                layer["blue"], layer["green"], layer["red"] = colour
            layer = layers[shown, y, x]
            record = _record_at(layer, before_s, time_constant_s)
            layer["record"] = record = record + alpha * (1 - record)
            layer["run_s"] = step_s + layer["run_s"] * (layer["last_s"] == before_s)
            layer["last_s"] = now_s
            rate = min(max(np.float32(alpha) / np.float32(record), least_rate), np.float32(1))
            _learn(layer, colour, clipped, rate)
            if counts[y, x] > 1:
                _forget_departed(layers, counts, y, x, shown, time_constant_s)


@kernel
def still_layers(layers: Array, counts: Array, least_record: float) -> Array:
    """(2, H, W): the top layer with at least `least_record` that is still there, and the
    strongest below it. Where there is none, the bottom layer stands in.
    """
    chosen = np.empty((2, *counts.shape), layers.dtype)
    for y in range(counts.shape[0]):
        for x in range(counts.shape[1]):
            top = below = 0
            for k in range(1, counts[y, x]):
                layer, lower = layers[k, y, x], layers[top, y, x]
                # A glimpse of a weaker layer below is more likely someone of its colour.
                trusted = (
                    top == 0 or lower["record"] > layer["record"] or lower["run_s"] > TUNING.proof_s
                )
                uncovered = trusted and lower["last_s"] > layer["last_s"]
                if layer["record"] >= least_record and not uncovered:
                    top = k
            for k in range(1, top):
                if layers[k, y, x]["record"] > layers[below, y, x]["record"]:
                    below = k
            chosen[0, y, x], chosen[1, y, x] = layers[top, y, x], layers[below, y, x]
    return chosen


@kernel
def strongest_colours(layers: Array, counts: Array, pitch: int) -> Array:
    """(h, w, 3) float32 BGR of the layer with the highest record, in the middle of each square of
    `pitch` pixels. Black where there is none yet."""
    rows = range(pitch // 2, counts.shape[0], pitch)
    columns = range(pitch // 2, counts.shape[1], pitch)
    found = np.zeros((len(rows), len(columns), 3), np.float32)
    for row, y in enumerate(rows):
        for column, x in enumerate(columns):
            best = 0
            for k in range(1, counts[y, x]):
                if layers[k, y, x]["record"] > layers[best, y, x]["record"]:
                    best = k
            layer, colour = layers[best, y, x], found[row, column]
            colour[0], colour[1], colour[2] = layer["blue"], layer["green"], layer["red"]
    return found


def colours(layers: Array) -> Array:
    """(..., 3) float32 BGR means."""
    return np.stack([layers["blue"], layers["green"], layers["red"]], axis=-1)
