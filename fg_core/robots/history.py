"""Stamped states, and their value at any time between them."""

import bisect
import math

import numpy as np

from fg_core.arrays import Array
from fg_core.robots.tuning import TUNING


class StaleError(Exception):
    """A state is missing or too old. The message says which."""


class History:
    """The vectors of one source. `source` names it in messages.

    `turning` marks the entries that are angles, which are interpolated the short way round.
    """

    def __init__(self, source: str, turning: Array | None = None) -> None:
        self.source, self._turning = source, turning
        self._times_s: list[float] = []
        self._values: list[Array] = []
        self._complete = False

    def fill(self, times_s: Array, values: Array) -> None:
        """Take a whole recording: (N,) rising times and (N, K) values. None of it is dropped."""
        self._times_s, self._values, self._complete = times_s.tolist(), list(values), True

    def add(self, time_s: float, values: Array) -> None:
        """Add one state. One that is not finite is left out, so that the source goes stale."""
        times_s = self._times_s
        if not math.isfinite(time_s + values.sum()):
            return
        if times_s and time_s < times_s[-1] - TUNING.rewind_s:
            self._drop(len(times_s))
        elif len(times_s) >= TUNING.most_states:
            self._drop(len(times_s) // 2)
        place = bisect.bisect_left(times_s, time_s)
        end = place + (place < len(times_s) and times_s[place] == time_s)
        times_s[place:end], self._values[place:end] = [time_s], [values]

    def around(self, time_s: float, spread_s: float, max_age_s: float) -> Array:
        """(3, K) the state at `time_s`, and `spread_s` before and after it.

        Past the last state it is extrapolated, and the earlier row is then no later than that
        state: the robot may have stopped since. Raises `StaleError` if that state is too old.
        """
        times_s = self._times_s
        if not times_s:
            raise StaleError(f"nothing has come from {self.source}")
        last = bisect.bisect_right(times_s, time_s) - 1
        age_s = time_s - times_s[max(last, 0)]
        if age_s > max_age_s:
            raise StaleError(f"the last state from {self.source} is {age_s:.2f} s old")
        if age_s < -max_age_s:
            raise StaleError(f"the first state from {self.source} is {-age_s:.2f} s too late")
        # A state that follows a gap was not there yet in a live run, and says little about the gap.
        horizon_s = time_s + max_age_s
        end = bisect.bisect_right(times_s, horizon_s)
        early_s = min(time_s, times_s[end - 1]) - spread_s
        pairs = [self._pair(t, end, spread_s) for t in (time_s, early_s, time_s + spread_s)]
        befores, afters, shares = map(np.array, zip(*pairs, strict=True))
        rows = afters + shares[:, None] * self._step(befores, afters)
        if not self._complete and times_s[0] < time_s - 2 * TUNING.history_s:
            self._drop(bisect.bisect_left(times_s, time_s - TUNING.history_s, hi=last))
        return rows

    def _pair(self, time_s: float, end: int, baseline_s: float) -> tuple[Array, Array, float]:
        """Two of the states before index `end`, and by how many of their steps `time_s` lies past
        the second."""
        times_s = self._times_s
        after = min(bisect.bisect_right(times_s, time_s), end - 1)
        before = after - 1
        if time_s > times_s[after]:
            # States that come in a burst have stamps too close together to give a speed.
            before = min(before, max(bisect.bisect(times_s, times_s[after] - baseline_s) - 1, 0))
        if before < 0:
            return self._values[0], self._values[0], 0.0
        share = (time_s - times_s[after]) / (times_s[after] - times_s[before])
        return self._values[before], self._values[after], share

    def _step(self, before: Array, after: Array) -> Array:
        step = after - before
        if self._turning is not None:
            step -= self._turning * np.rint(step / math.tau) * math.tau
        return step

    def _drop(self, count: int) -> None:
        del self._times_s[:count], self._values[:count]


class PoseHistory(History):
    """Poses: x, y, z and a quaternion x, y, z, w, which comes out with any length."""

    def _step(self, before: Array, after: Array) -> Array:
        step = after - before
        flipped = (before[:, 3:] * after[:, 3:]).sum(axis=1) < 0  # q and −q are one rotation.
        step[flipped, 3:] += 2 * before[flipped, 3:]
        return step
