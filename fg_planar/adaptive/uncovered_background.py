"""Still foreground that is no object: uncovered background, patches of light, and lamps.

An object's outline is an edge in the frame. Where an object has left, its imprint in the background
is uncovered, and the outline is an edge in the background. A patch of light has a sharp outline in
neither. A lamp looks like an object, but turned bright while the lights were switched.
"""

from collections.abc import Callable

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.evidence import NO_OPINION
from fg_core.jit import kernel
from fg_planar.adaptive import history as planes
from fg_planar.adaptive.tuning import TUNING
from fg_planar.runs import END, REGION, START, find_runs

COUNTS = 10
AREA, STILL, SETTLED, OVERDUE, PROTECTED, SWITCHED_ON = range(6)
"""What is counted of a region's pixels: all; those that have rested for three lengths of time;
those that feedback protects; and those that turned brighter during a light switch."""
OUTLINE, IN_FRAME, IN_BACKGROUND, JOINED = range(6, COUNTS)
"""The points of its outline, and those that are an edge in the frame or in the background; and the
points where it joins other foreground."""


def find_false_foreground(
    frame: Array, mean: Array, gain: float, history: Array, mask: Array, unproven: Array,
    feedback: Array, vouched: bool, switch_s: tuple[float, float] | None,
) -> Array | None:  # fmt: skip
    """A plane that is 255 on the parts of the 0/255 plane `mask` that are no object, if any.

    `gain` is that of the light, `unproven` comes from `history.advance`, and `switch_s` is
    `LightSwitch.window_s`. Unless the background is `vouched`, parts of regions are tested too.
    """
    tests: list[tuple[Array, Callable[[Array], Array]]] = [(mask, is_no_object)]
    if not vouched:
        if cv2.countNonZero(unproven):
            tests.append((cv2.medianBlur(unproven, 3) & mask, is_unproven_imprint))
        resting = (history[planes.STILL] > TUNING.brief_s).view(np.uint8) * mask
        tests.append((cv2.medianBlur(resting, 3) & mask, is_joined_imprint))
    found = None
    for regions, test in tests:
        runs = find_runs(regions, False)
        counts = count_pixels(regions, runs, history, feedback)
        least_still = TUNING.most_share if regions is mask else -1.0
        still = counts[:, STILL] > least_still * counts[:, AREA]
        if still.any():
            count_edges(regions, runs, still, mask, frame, mean, gain, counts)
            if switch_s and regions is mask:
                held_s = history[planes.HELD]
                count_switched_on(runs, still, frame[1], mean[1], held_s, gain, switch_s, counts)
            if (chosen := test(counts)).any():
                found = np.zeros_like(mask) if found is None else found
                paint(runs, chosen, found)
    return found


@kernel
def is_no_object(counts: Array) -> Array:
    """Which whole, still regions are imprints, patches of light or lamps, from (N, COUNTS).

    An imprint that all cameras share has a volume, so feedback does not protect a clear one.
    """
    chosen = np.zeros(len(counts), np.bool_)
    for region in range(len(counts)):
        most, outline = TUNING.most_share * counts[region, AREA], counts[region, OUTLINE]
        in_frame, in_background = counts[region, IN_FRAME], counts[region, IN_BACKGROUND]
        clear = in_background > TUNING.clear_imprint[0] * in_frame + TUNING.clear_imprint[1]
        likely = in_background > TUNING.likely_imprint[0] * in_frame + TUNING.likely_imprint[1]
        soft = in_frame + 1 < TUNING.soft_outline_share * outline
        lamp, settled = counts[region, SWITCHED_ON] > most, counts[region, SETTLED] > most
        unprotected = counts[region, PROTECTED] == 0
        chosen[region] = clear | ((lamp | ((likely | soft) & settled)) & unprotected)
    return chosen


def is_unproven_imprint(counts: Array) -> Array:
    """Which resting parts are imprints, where the background is little more than the first frame.

    In clutter the outline says little, so what lasts longer wins unless it is clearly an object.
    """
    ratio, per_contact, least = TUNING.unproven_imprint
    overdue = counts[:, OVERDUE] > counts[:, AREA] / 2
    against = np.where(overdue, TUNING.overdue_imprint_ratio, ratio) * counts[:, IN_FRAME]
    return counts[:, IN_BACKGROUND] > against + per_contact * counts[:, JOINED] + least


def is_joined_imprint(counts: Array) -> Array:
    """Which resting parts are clearly imprints, though whoever left them still touches them."""
    ratio, per_contact, least = TUNING.joined_imprint
    against = ratio * counts[:, IN_FRAME] + per_contact * counts[:, JOINED]
    return counts[:, IN_BACKGROUND] > against + least


@kernel
def count_pixels(regions: Array, runs: Array, history: Array, feedback: Array) -> Array:
    """(N, COUNTS) int32 by region of a 0/255 plane, with the counts up to `PROTECTED` filled in."""
    own, opinion = regions.ravel(), feedback.ravel()
    still_s, proven_s = history[planes.STILL].ravel(), history[planes.PROVEN].ravel()
    counts = np.zeros((len(runs), COUNTS), np.int32)
    for run in range(len(runs)):
        if own[runs[run, START]]:
            still = settled = overdue = protected = 0
            for at in range(np.uint64(runs[run, START]), np.uint64(runs[run, END])):
                still += still_s[at] > TUNING.still_s
                settled += still_s[at] > TUNING.settled_s
                overdue += still_s[at] > TUNING.overdue_s + TUNING.overdue_ratio * proven_s[at]
                protected += opinion[at] > NO_OPINION
            area = np.int64(runs[run, END] - runs[run, START])
            for column, count in enumerate((area, still, settled, overdue, protected)):
                counts[runs[run, REGION], AREA + column] += count
    return counts


@kernel
def count_edges(
    regions: Array, runs: Array, chosen: Array, mask: Array, frame: Array, mean: Array,
    gain: float, counts: Array,
) -> None:  # fmt: skip
    """Fill in the counts from `OUTLINE` on for the `chosen` regions, which lie within `mask`."""
    width, size = mask.shape[1], mask.size
    own, foreground, seen, known = regions.ravel(), mask.ravel(), frame.ravel(), mean.ravel()
    for run in range(len(runs)):
        region = runs[run, REGION]
        for at in range(runs[run, START], runs[run, END] if chosen[region] else 0):
            for step in (-1, 1, -width, width):
                if foreground[at + step]:
                    counts[region, JOINED] += not own[at + step]
                    continue
                facing, farthest = False, min(max(at + TUNING.facing_px * step, 0), size)
                for beyond in range(at + 3 * step, farthest, 2 * step):
                    facing |= foreground[beyond] != 0
                if facing:
                    counts[region, JOINED] += 1
                    continue
                # From one pixel inside the outline to two outside, over the three channels.
                new = old = np.float32(0)
                for inner in range(at - step, at - step + 3 * size, size):
                    new += abs(np.float32(seen[inner]) - np.float32(seen[inner + 3 * step]))
                    old += gain * abs(known[inner] - known[inner + 3 * step])
                counts[region, OUTLINE] += 1
                counts[region, IN_FRAME] += new > TUNING.edge_ratio * old + TUNING.edge_levels
                counts[region, IN_BACKGROUND] += old > TUNING.edge_ratio * new + TUNING.edge_levels


@kernel
def count_switched_on(
    runs: Array, chosen: Array, green: Array, known: Array, held_s: Array, gain: float,
    switch_s: tuple[float, float], counts: Array,
) -> None:  # fmt: skip
    """Count the `chosen` regions' brighter pixels that have been foreground for `switch_s`.

    They need not have rested all that time, since lamps flicker.
    """
    seen, before, since_s = green.ravel(), known.ravel(), held_s.ravel()
    least_s = max(switch_s[0], TUNING.settled_s)
    for run in range(len(runs)):
        region = runs[run, REGION]
        for at in range(runs[run, START], runs[run, END] if chosen[region] else 0):
            brighter = seen[at] > gain * before[at]
            counts[region, SWITCHED_ON] += brighter and least_s <= since_s[at] <= switch_s[1]


@kernel
def paint(runs: Array, chosen: Array, plane: Array) -> None:
    """Set the pixels of the `chosen` regions to 255."""
    pixels = plane.ravel()
    for run in range(len(runs)):
        for at in range(runs[run, START], runs[run, END] if chosen[runs[run, REGION]] else 0):
            pixels[at] = 255
