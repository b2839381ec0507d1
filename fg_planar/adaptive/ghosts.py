"""Foreground that is no object, told by its outline.

An object's outline is an edge in the frame. The outline of a ghost, the place that an object has
left, is an edge in the background. A patch of light has a sharp outline in neither.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.evidence import NO_OPINION
from fg_core.jit import kernel
from fg_planar.adaptive import schedule
from fg_planar.adaptive.regions import END, REGION, START

COUNTS = 11
AREA, STILL, SETTLED, OVERDUE, PROTECTED = range(5)
OUTLINE, IN_FRAME, IN_BACKGROUND, JOINED, SHOWING, SWITCHED = range(5, COUNTS)
"""What is counted of a region: its pixels of five kinds; the points of its outline, and those
that are an edge in the frame or in the background; where it joins other foreground; and the
pixels at which the background's texture shows, less those at which it is hidden."""

STILL_S, SETTLED_S = 0.35, 2.0
MOST = 0.7
RELIT = 0.4
OPEN = 60
"""An outline that faces other foreground within this many pixels is not judged. Between someone
who has stepped aside and their ghost lies more of the person, which passes for background."""
CLEARER, FAINTEST_EDGE = 1.5, 10.0
"""An edge is in one image if its contrast there is this many times the other's, plus the least."""


@kernel
def count_pixels(regions: Array, runs: Array, history: Array, feedback: Array) -> Array:
    """(N, COUNTS), by region, with the counts of pixels filled in."""
    own, opinion = regions.ravel(), feedback.ravel()
    still_s, proven_s = history[schedule.STILL].ravel(), history[schedule.PROVEN].ravel()
    counts = np.zeros((len(runs), COUNTS), np.int32)
    for run in range(len(runs)):
        if own[runs[run, START]]:
            region = runs[run, REGION]
            for at in range(runs[run, START], runs[run, END]):
                counts[region, AREA] += 1
                counts[region, STILL] += still_s[at] > STILL_S
                counts[region, SETTLED] += still_s[at] > SETTLED_S
                counts[region, OVERDUE] += still_s[at] > 0.6 + 3 * proven_s[at]
                counts[region, PROTECTED] += opinion[at] > NO_OPINION
    return counts


@kernel
def count_edges(
    regions: Array, runs: Array, chosen: Array, mask: Array, frame: Array, mean: Array,
    gain: float, counts: Array,
) -> None:  # fmt: skip
    """Fill in the counts of outline points for the chosen regions, which lie within `mask`."""
    width, size = mask.shape[1], mask.size
    own, foreground, seen, known = regions.ravel(), mask.ravel(), frame.ravel(), mean.ravel()
    for run in range(len(runs)):
        region = runs[run, REGION]
        for at in range(runs[run, START], runs[run, END] if chosen[region] else 0):
            alike = power = np.float32(0)
            for step in (1, width):
                slope = known[size + at + step] - known[size + at - step]
                alike += slope * (
                    np.float32(seen[size + at + step]) - np.float32(seen[size + at - step])
                )
                power += slope * slope
            if power > 16:
                counts[region, SHOWING] += (
                    1 if 0.3 * gain * power < alike < 3 * gain * power else -1
                )
            for step in (-1, 1, -width, width):
                if foreground[at + step]:
                    counts[region, JOINED] += not own[at + step]
                    continue
                facing = False
                for beyond in range(at + 3 * step, min(max(at + OPEN * step, 0), size), 2 * step):
                    facing |= foreground[beyond] != 0
                if facing:
                    counts[region, JOINED] += 1
                    continue
                now = before = np.float32(0)
                for inner in range(at - step, at - step + 3 * size, size):
                    now += abs(np.float32(seen[inner]) - np.float32(seen[inner + 3 * step]))
                    before += gain * abs(known[inner] - known[inner + 3 * step])
                counts[region, OUTLINE] += 1
                counts[region, IN_FRAME] += now > CLEARER * before + FAINTEST_EDGE
                counts[region, IN_BACKGROUND] += before > CLEARER * now + FAINTEST_EDGE


@kernel
def count_switched_on(
    runs: Array, chosen: Array, green: Array, known: Array, held_s: Array, gain: float,
    switch_s: tuple[float, float], counts: Array,
) -> None:  # fmt: skip
    """Count the pixels that turned brighter between `switch_s` seconds ago, and have stayed so."""
    seen, before, since_s = green.ravel(), known.ravel(), held_s.ravel()
    for run in range(len(runs)):
        region = runs[run, REGION]
        for at in range(runs[run, START], runs[run, END] if chosen[region] else 0):
            brighter = seen[at] > gain * before[at]
            counts[region, SWITCHED] += brighter and switch_s[0] <= since_s[at] <= switch_s[1]


def unproven_ghosts(counts: Array) -> Array:
    """Which still regions are ghosts, where the background is little more than the first frame.

    In clutter the outline says little, so what lasts longer wins unless it is clearly an object.
    """
    against = np.where(counts[:, OVERDUE] > 0.5 * counts[:, AREA], 0.3, 1.1) * counts[:, IN_FRAME]
    return counts[:, IN_BACKGROUND] > against + 0.06 * counts[:, JOINED] + 2


def clear_ghosts(counts: Array) -> Array:
    return counts[:, IN_BACKGROUND] > 4 * counts[:, IN_FRAME] + 0.3 * counts[:, JOINED] + 20


def false_objects(counts: Array) -> Array:
    """Which whole, still regions are ghosts or patches of light.

    A ghost that all cameras share has a volume, so feedback does not protect a clear one.
    """
    in_frame, in_background = counts[:, IN_FRAME], counts[:, IN_BACKGROUND]
    clear = in_background > 2.5 * in_frame + 4
    likely = (in_background > 1.3 * in_frame + 2) | (in_frame + 1 < 0.1 * counts[:, OUTLINE])
    settled = counts[:, SETTLED] > MOST * counts[:, AREA]
    relit = (counts[:, SHOWING] > RELIT * counts[:, AREA]) & (
        in_frame < 0.4 * counts[:, OUTLINE] + 1
    )
    lamp = counts[:, SWITCHED] > MOST * counts[:, AREA]
    return clear | (((likely | lamp) & settled) | relit) & (counts[:, PROTECTED] == 0)


@kernel
def paint(runs: Array, chosen: Array, plane: Array) -> None:
    """Set the pixels of the chosen regions to 255."""
    pixels = plane.ravel()
    for run in range(len(runs)):
        for at in range(runs[run, START], runs[run, END] if chosen[runs[run, REGION]] else 0):
            pixels[at] = 255
