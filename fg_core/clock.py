"""Time between frames."""


def seconds_between(earlier_s: float, later_s: float) -> float:
    """To 10 µs, so that Unix times, which are coarse as floats, act like times from 0."""
    return round(float(later_s - earlier_s), 5)
