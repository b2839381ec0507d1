"""Which pixels are learned, and how fast."""

from fg_core.arrays import Array
from fg_core.evidence import NO_OPINION, PROTECT
from fg_core.jit import kernel
from fg_planar.adaptive.lanes import LANES, load, store

STILL, PROVEN, HELD, LAST, RESTLESS = range(5)
"""Planes of a pixel's history: the seconds for which it has not changed, has been background in
all, and has been foreground without a break; and its green level when last learned."""
HISTORY_PLANES = 5

SAME = 7.0
YOUNG = 0.3
OLD = 3.0
REST = 0.68
CALM = 1.0
DW = 0.5
DV = 0.1
YSTILL = 0.15


@kernel
def record(
    green: Array, noise: Array, mask: Array, halo: Array, elapsed_s: float, rate: float, history: Array,
    unproven: Array,
) -> None:  # fmt: skip
    """Advance the history, and mark still foreground whose background was hardly ever seen."""
    size = green.size
    for at in range(0, size, LANES):
        seen, foreground = load(green, at), load(mask, at) > 127
        change = seen - load(history, at + LAST * size)
        same = change * change < SAME**2 + 4 * load(noise, at)
        still_s = (load(history, at + STILL * size) + elapsed_s) * same
        proven_s = load(history, at + PROVEN * size) + elapsed_s * (load(halo, at) < 128)
        store(history, at + STILL * size, still_s)
        store(history, at + PROVEN * size, proven_s)
        store(history, at + HELD * size, (load(history, at + HELD * size) + elapsed_s) * foreground)
        restless = load(history, at + RESTLESS * size)
        store(history, at + RESTLESS * size, restless + rate * ((change * change > CALM * load(noise, at)) - restless))
        store(history, at + LAST * size, seen)
        store(unproven, at, 255 * foreground * (still_s > YSTILL) * (proven_s < min(YOUNG + still_s, OLD)))


@kernel
def plan(
    halo: Array, doubt: Array, feedback: Array, history: Array, hold_s: float, absorb_rate: float,
    weight: Array, noise_weight: Array, replace: Array,
) -> None:  # fmt: skip
    """Fill `weight` (of ordinary learning) and raise `replace` (the share taken over), 0 to 255."""
    size = halo.size
    for at in range(0, size, LANES):
        opinion, near = load(feedback, at), load(halo, at) > 127
        free = min((PROTECT - opinion) * (1 / (PROTECT - NO_OPINION)), 1)
        doubtful = load(doubt, at) > 20
        restless = load(history, at + RESTLESS * size) > REST
        store(weight, at, 255 * free * (1 - near) * max(1 - doubtful, DW))
        store(noise_weight, at, 255 * free * max((1 - near) * max(1 - doubtful, DV), restless))
        refuted = max(NO_OPINION - opinion, 0) * (absorb_rate / NO_OPINION) * near
        expired = (load(history, at + HELD * size) > hold_s) * (opinion < NO_OPINION + 0.5)
        store(replace, at, max(load(replace, at), 255 * max(refuted, expired)))
