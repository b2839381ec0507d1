"""One rule for steps in time."""

import pytest

from fg_core.clock import FrameClock
from fg_core.errors import InputError


def test_step_back_counts_as_the_step_before_and_a_gap_as_the_longest():
    clock = FrameClock(longest_step_s=1.0)
    steps = [clock.advance(time_s) for time_s in (5.0, 5.1, 0.0, 0.2, 0.2, 60.0)]
    assert steps == [0.04, 0.1, 0.1, 0.2, 0.2, 1.0]


def test_unix_times_give_the_steps_of_times_from_zero_without_drift():
    early, late = FrameClock(), FrameClock()
    steps = [(early.advance(n / 60), late.advance(1.8e9 + n / 60)) for n in range(601)]
    assert all(a == b for a, b in steps)
    assert sum(a for a, _ in steps[1:]) == pytest.approx(10, abs=1e-9)


def test_time_that_is_no_number_is_refused():
    with pytest.raises(InputError, match="finite"):
        FrameClock().advance(float("nan"))
