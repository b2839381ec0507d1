"""Foreground that is no object, told by its outline.

An object's outline is an edge in the frame. The outline of a ghost, the place that an object has
left, is an edge in the background. A patch of light has a sharp outline in neither.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_planar.adaptive.regions import END, REGION, START

AREA, STILL, SETTLED, PROTECTED, OUTLINE, IN_FRAME, IN_BACKGROUND, JOINED, OVERDUE = range(9)

STILL_S = 0.35
SETTLED_S = 2.0
CLEARER = 1.5
FAINTEST_EDGE = 10.0
SIDE = 0
OD0 = 0.6
OD1 = 3.0
GD = 0.3
GY = 1.1
GT = 0.06
GO = 2.5
GS = 1.3
NOEDGE = 0.1


@kernel
def _edge(planes: Array, size: int, at: int, outwards: int, along: int) -> float:
    """How far the colour just inside an outline is from the most similar one just outside it.

    What belongs to the scene goes on somewhere across the outline, even in clutter.
    """
    nearest = np.float32(1000)
    for offset in range(-SIDE, SIDE + 1):
        outside = at + 2 * outwards + offset * along
        contrast = np.float32(0)
        for plane in (0, size, 2 * size):
            inner = np.float32(planes[at - outwards + plane])
            contrast += abs(inner - np.float32(planes[outside + plane]))
        nearest = min(nearest, contrast)
    return nearest


@kernel
def tally(
    regions: Array, runs: Array, mask: Array, frame: Array, mean: Array, gain: float,
    history: Array, feedback: Array, least_still: float,
) -> Array:  # fmt: skip
    """(N, 8) counts of pixels and of outline points, for the regions that lie within `mask`."""
    width, size = mask.shape[1], mask.size
    own, foreground, seen, known = regions.ravel(), mask.ravel(), frame.ravel(), mean.ravel()
    still, proven, opinion = history[0].ravel(), history[1].ravel(), feedback.ravel()
    counts = np.zeros((len(runs), 9), np.int32)
    for run in range(len(runs)):
        if not own[runs[run, START]]:
            continue
        region = runs[run, REGION]
        for at in range(runs[run, START], runs[run, END]):
            counts[region, AREA] += 1
            counts[region, STILL] += still[at] > STILL_S
            counts[region, SETTLED] += still[at] > SETTLED_S
            counts[region, OVERDUE] += still[at] > OD0 + OD1 * proven[at]
            counts[region, PROTECTED] += opinion[at] > 128
    for run in range(len(runs)):
        region = runs[run, REGION]
        if counts[region, STILL] < least_still * counts[region, AREA] or not counts[region, AREA]:
            continue
        for at in range(runs[run, START], runs[run, END]):
            if own[at - 1] & own[at + 1] & own[at - width] & own[at + width]:
                continue
            for step in (-1, 1, -width, width):
                if not foreground[at + step]:
                    now = _edge(seen, size, at, step, width + 1 - abs(step))
                    before = gain * _edge(known, size, at, step, width + 1 - abs(step))
                    counts[region, OUTLINE] += 1
                    counts[region, IN_FRAME] += now > CLEARER * before + FAINTEST_EDGE
                    counts[region, IN_BACKGROUND] += before > CLEARER * now + FAINTEST_EDGE
                elif not own[at + step]:
                    counts[region, JOINED] += 1
    return counts


def unproven_ghosts(counts: Array) -> Array:
    """Which still regions are ghosts, where the background is only what the first frame showed."""
    doubt = np.where(counts[:, OVERDUE] > 0.5 * counts[:, AREA], GD, GY)
    return counts[:, IN_BACKGROUND] > doubt * counts[:, IN_FRAME] + GT * counts[:, JOINED] + 2


def false_objects(counts: Array) -> Array:
    """Which whole regions are ghosts or patches of light.

    A ghost that all cameras share has a volume, so the protection of 3D feedback cannot save it.
    """
    most = 0.7 * counts[:, AREA]
    ghost = (counts[:, STILL] > most) & (counts[:, IN_BACKGROUND] > GO * counts[:, IN_FRAME] + 4)
    ghost |= (counts[:, SETTLED] > most) & (counts[:, IN_BACKGROUND] > GS * counts[:, IN_FRAME]) & (counts[:, PROTECTED] == 0)
    light = (counts[:, SETTLED] > most) & (counts[:, IN_FRAME] < NOEDGE * counts[:, OUTLINE])
    return ghost | (light & (counts[:, PROTECTED] == 0))


@kernel
def paint(runs: Array, chosen: Array, plane: Array) -> None:
    """Set the pixels of the chosen regions to 255."""
    pixels = plane.ravel()
    for run in range(len(runs)):
        if chosen[runs[run, REGION]]:
            for at in range(runs[run, START], runs[run, END]):
                pixels[at] = 255
