"""Telling a frozen stream from a still scene.

A sensor has noise, so a stream that had it and has lost it is frozen. A simulator never has any,
and H.264 may show it only in key frames; each is held to what it has shown so far.
"""

from collections import deque
from statistics import median_low

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_planar.detectability.tuning import TUNING


class FreezeDetector:
    """Follows the noise between one camera's consecutive frames."""

    def __init__(self) -> None:
        self.frozen = False
        self._probes: Array | None = None
        self._noise: deque[float] = deque(maxlen=TUNING.noise_frames)
        self._repeated_s = self._live_s = self._duplicate_s = self._key_frame_s = 0.0

    @property
    def has_steady_noise(self) -> bool:
        """Every recent frame that was no repeat had noise."""
        enough = len(self._noise) >= TUNING.fewest_noise_frames
        return enough and min(self._noise) >= TUNING.noisy_share

    def update(self, image: Image, elapsed_s: float, typical: bool = True) -> None:
        """Take the next (H, W, C) frame, which came `elapsed_s` after the last.

        A frame that is not `typical`, such as a dark one, may lack noise without being frozen.
        """
        first = self._probes is None
        if self._probes is None:
            self._probes = np.zeros((TUNING.probes, TUNING.probes, TUNING.probe_bytes), np.uint8)
        noise, motion, unchanged = compare_probes(image.reshape(len(image), -1), self._probes)
        if not typical:
            self.frozen, self._repeated_s = False, 0.0
        if first or not typical:
            return
        steady, moving = self.has_steady_noise, motion >= TUNING.motion_share
        # An encoder that drops most of the noise may drop nearly all, so only exact repeats count.
        usual = median_low(self._noise) if steady and noise <= TUNING.repeat_ratio else 0.0
        faded = usual >= TUNING.full_noise_share and noise <= TUNING.repeat_ratio * usual
        repeated = unchanged == 1 or (faded and not moving)
        if repeated:
            self._repeat(elapsed_s, steady)
        else:
            self._live(elapsed_s, key_frame=noise >= TUNING.full_noise_share and not moving)
        # A change of light hides noise, and motion in a noise-free stream can pass for some.
        if noise < TUNING.noisy_share:
            telling = unchanged > TUNING.unchanged_share
        else:
            telling = steady or noise >= TUNING.full_noise_share or not moving
        if telling and not self.frozen and not (repeated and steady):
            self._noise.append(noise)

    def _repeat(self, elapsed_s: float, steady: bool) -> None:
        self._repeated_s += elapsed_s
        if steady:
            allowed_s = self._duplicate_s + elapsed_s / 2
        elif self._key_frame_s:
            allowed_s = max(2 * self._key_frame_s, TUNING.key_frame_s)
            allowed_s = min(allowed_s, TUNING.longest_key_frame_s)
        else:
            return
        if self._repeated_s > allowed_s:
            self.frozen, self._live_s = True, 0.0

    def _live(self, elapsed_s: float, key_frame: bool) -> None:
        self._live_s += elapsed_s
        if self._repeated_s <= TUNING.longest_duplicate_s:
            self._duplicate_s = max(self._duplicate_s, self._repeated_s)
        elif self.frozen and self._live_s < TUNING.thaw_s:
            return
        if key_frame:
            self._key_frame_s = max(self._key_frame_s, self._repeated_s + elapsed_s)
        self.frozen, self._repeated_s = False, 0.0

    def state(self) -> Array:
        """float64: the two learned waits in seconds, then the recent frames' shares of noise."""
        return np.array([self._duplicate_s, self._key_frame_s, *self._noise])

    def restore(self, state: Array) -> None:
        """Take over a saved `state`, or raise ValueError."""
        if state.ndim != 1 or len(state) < 2 or not (state >= 0).all():
            raise ValueError("the record of noise is out of range")
        self._duplicate_s = min(float(state[0]), TUNING.longest_duplicate_s)
        self._key_frame_s = float(state[1])
        self._noise.extend(state[2:][-TUNING.noise_frames :].clip(0, 1).tolist())


@kernel
def compare_probes(rows: Array, probes: Array) -> tuple[float, float, float]:
    """Replace the (n, n, bytes) `probes` by runs of an (H, W × C) image, on an even grid.

    Returns the share of runs that changed a little both upwards and downwards, as noise does and a
    change of light does not, the share that changed by much, and the share that did not change.
    """
    count, length = len(probes), min(probes.shape[2], rows.shape[1])
    noisy = moved = unchanged = 0
    for down in range(count):
        row = rows[(2 * down + 1) * len(rows) // (2 * count)]
        for across in range(count):
            start = (2 * across + 1) * (len(row) - length) // (2 * count)
            rise = fall = 0
            for index in range(length):
                change = int(np.int64(row[start + index]) - np.int64(probes[down, across, index]))
                rise += max(change, 0)
                fall += max(-change, 0)
                probes[down, across, index] = row[start + index]
            large = rise + fall > TUNING.motion_levels * length
            noisy += rise > 0 and fall > 0 and not large
            moved += large
            unchanged += rise + fall == 0
    return noisy / count**2, moved / count**2, unchanged / count**2
