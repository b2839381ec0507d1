"""Things that came into a camera's view and stayed."""

from dataclasses import dataclass

from fg_core.arrays import Array


@dataclass(frozen=True, eq=False)
class StillObject:
    """Recent background: a region that arrived after the watch began. In input pixels."""

    box: tuple[int, int, int, int]
    """Left, top, width and height."""
    outline: Array
    """(N, 2) int32 x and y of a closed polygon."""
    area: int
    """Pixels inside the outline."""
    age_s: float
    """Time since it arrived, including any time for which it was hidden."""
    seen_s: float
    """Time for which it has been seen, from its record (thesis 5.5)."""
