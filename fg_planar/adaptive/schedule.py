"""Which pixels are learned, and how fast."""

import numpy as np

from fg_core.arrays import Array
from fg_core.evidence import NO_OPINION, PROTECT
from fg_core.jit import kernel
from fg_planar.adaptive.lanes import LANES, load, store

HISTORY_PLANES = 5
STILL, PROVEN, HELD, LAST, RESTLESS = range(HISTORY_PLANES)
"""A pixel's history: the seconds for which it has not changed, has been clear background in all,
and has been foreground without a break; its last green level; and how often it changes by more
than its deviation."""

SAME = 7.0
"""A change of up to this many levels, beyond the noise, leaves a pixel still."""
UNPROVEN_S, PROVEN_S = 0.3, 3.0
"""A background seen for less than the first is in doubt at once; after the second, never."""
BRIEF_S = 0.15
TOO_RESTLESS = 0.68
"""Water and leaves hardly ever rest, unlike a road between its cars."""
DOUBTFUL = 20
"""Above this probability, a pixel may be a shadow or part of a person, and is learned slowly."""


@kernel
def record(
    green: Array, noise: Array, mask: Array, surroundings: Array, elapsed_s: float, rate: float,
    history: Array,
) -> Array:  # fmt: skip
    """Advance the history, and mark foreground that has stood longer than its background had."""
    size = green.size
    unproven = np.empty(green.shape, np.uint8)
    for at in range(0, size, LANES):
        seen, foreground, variance = load(green, at), load(mask, at) > 127, load(noise, at)
        change = seen - load(history, at + LAST * size)
        change *= change
        still_s = (load(history, at + STILL * size) + elapsed_s) * (change < SAME**2 + 4 * variance)
        proven_s = load(history, at + PROVEN * size) + elapsed_s * (load(surroundings, at) < 128)
        restless = load(history, at + RESTLESS * size)
        store(history, at + STILL * size, still_s)
        store(history, at + PROVEN * size, proven_s)
        store(history, at + HELD * size, (load(history, at + HELD * size) + elapsed_s) * foreground)
        store(history, at + LAST * size, seen)
        # The small constant keeps a resting pixel's value from decaying into slow denormals.
        store(
            history, at + RESTLESS * size, restless + rate * ((change > variance) + 1e-3 - restless)
        )
        in_doubt = proven_s < min(UNPROVEN_S + still_s, PROVEN_S)
        store(unproven, at, 255 * foreground * (still_s > BRIEF_S) * in_doubt)
    return unproven


@kernel
def plan(
    halo: Array, doubt: Array, feedback: Array, history: Array, hold_s: float, absorbed: float
) -> Array:
    """Three planes, 0 to 255: the weights for means and for variances, and the share replaced.

    Foreground and its `halo` are not learned, unless feedback refutes them (by up to the share
    `absorbed`) or they have been held for `hold_s`.
    """
    size = halo.size
    planes = np.empty((3, halo.shape[0], halo.shape[1]), np.uint8)
    for at in range(0, size, LANES):
        opinion, near = load(feedback, at), load(halo, at) > 127
        free = 255 * min((PROTECT - opinion) * (1 / (PROTECT - NO_OPINION)), 1)
        sure = load(doubt, at) < DOUBTFUL + 0.5
        # Were restless foreground never learned, a rising wind would stay foreground for good.
        restless = (load(history, at + RESTLESS * size) > TOO_RESTLESS) * (
            opinion < NO_OPINION + 0.5
        )
        store(planes, at, free * (1 - near) * max(sure, 0.5))
        store(planes, at + size, free * max((1 - near) * max(sure, 0.1), restless))
        refuted = max(NO_OPINION - opinion, 0) * (absorbed / NO_OPINION) * near
        expired = (load(history, at + HELD * size) > hold_s) * (opinion < NO_OPINION + 0.5)
        store(planes, at + 2 * size, 255 * max(refuted, expired))
    return planes
