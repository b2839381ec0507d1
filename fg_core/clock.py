"""Time between frames: one rule for every stage."""

import math

from fg_core.errors import InputError

USUAL_STEP_S = 1 / 25
"""Input with no clock counts as 25 frames a second."""
_TICKS_PER_S = 100_000
"""Unix times are coarse as floats. Counted in these ticks, they act like times from 0."""


class FrameClock:
    """Turns stamps into steps that are always positive, so that a jump in time loses nothing.

    A step back, as when a bag loops, counts as the step before it. A gap counts as at most
    `longest_step_s`.
    """

    def __init__(self, longest_step_s: float = math.inf) -> None:
        self._longest_step_s = longest_step_s
        self._first_s: float | None = None
        self._ticks = 0
        self._step_s = USUAL_STEP_S

    def step_to(self, time_s: float) -> float:
        """The seconds that `advance` would count, without advancing."""
        if not math.isfinite(time_s):
            raise InputError(f"the time of a frame must be a finite number of seconds: {time_s}")
        gap_s = (self._ticks_at(time_s) - self._ticks) / _TICKS_PER_S
        return min(gap_s, self._longest_step_s) if gap_s > 0 else self._step_s

    def advance(self, time_s: float) -> float:
        """Move on to a frame, and return the seconds since the one before."""
        self._step_s, self._ticks = self.step_to(time_s), self._ticks_at(time_s)
        if self._first_s is None:
            self._first_s = time_s
        return self._step_s

    def _ticks_at(self, time_s: float) -> int:
        return 0 if self._first_s is None else round((time_s - self._first_s) * _TICKS_PER_S)
