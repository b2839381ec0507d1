"""What each pixel has done lately, as float32 planes."""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_planar.adaptive.tuning import TUNING
from fg_planar.lanes import LANES, load, store

PLANES = 5
STILL, PROVEN, HELD, LAST, RESTLESS = range(PLANES)
"""The seconds for which a pixel has not changed, has been clear background in all, and has been
foreground without a break; its last green level; and how often it changes by more than its
deviation."""

_ABOVE_DENORMALS = 1e-3
"""Keeps a resting pixel's restlessness from decaying into numbers that are slow to compute with."""


@kernel
def advance(
    green: Array, noise: Array, mask: Array, surroundings: Array, elapsed_s: float, rate: float,
    history: Array,
) -> Array:  # fmt: skip
    """Take in a frame's green plane, its 0/255 `mask`, and that mask dilated.

    `noise` is the luma's variance, and `rate` the step of the restlessness. Returns a plane that is
    255 on foreground that has rested for longer than its background had been seen.
    """
    size = green.size
    unproven = np.empty(green.shape, np.uint8)
    for at in range(0, size, LANES):
        seen, foreground, variance = load(green, at), load(mask, at) > 127, load(noise, at)
        change = seen - load(history, at + LAST * size)
        change *= change
        same = change < TUNING.still_levels**2 + TUNING.still_variances * variance
        still_s = (load(history, at + STILL * size) + elapsed_s) * same
        proven_s = load(history, at + PROVEN * size) + elapsed_s * (load(surroundings, at) < 128)
        restless = load(history, at + RESTLESS * size)
        restless = restless + rate * ((change > variance) + _ABOVE_DENORMALS - restless)
        store(history, at + STILL * size, still_s)
        store(history, at + PROVEN * size, proven_s)
        store(history, at + HELD * size, (load(history, at + HELD * size) + elapsed_s) * foreground)
        store(history, at + LAST * size, seen)
        store(history, at + RESTLESS * size, restless)
        in_doubt = proven_s < min(TUNING.unproven_s + still_s, TUNING.proven_s)
        store(unproven, at, 255 * foreground * (still_s > TUNING.brief_s) * in_doubt)
    return unproven
