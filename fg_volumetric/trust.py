"""How far each camera agrees with the others: its error rates, and whether it keeps its vote."""

import math
from dataclasses import dataclass

from fg_volumetric.projection_tests import Rates
from fg_volumetric.verdicts import Tally

SMOOTHING_S = 0.7
RATE_SMOOTHING_S = 5.0
MIN_CELLS = 40
"""With less of the volume in its view, nothing is concluded about a camera."""
MISS_RANGE = (0.03, 0.4)
FALSE_ALARM_RANGE = (0.01, 0.4)
BLIND_SHARE = 0.85
DISPLACED_MISSES, DISPLACED_STRAYS = 0.15, 0.25
DOUBT_S = 1.0


@dataclass
class Trust:
    """One camera's record."""

    disagreement: float = 0.0
    """The share of the projected volume that it sees as background."""
    stray_share: float = 0.0
    """The share of its foreground that nothing explains."""
    miss_rate: float = MISS_RANGE[0]
    false_alarm_rate: float = FALSE_ALARM_RANGE[0]
    doubted_s: float = 0.0
    distrusted: bool = False

    @property
    def rates(self) -> Rates:
        """The learned rates. Errors are systematic, so a clean record earns only so much."""
        return Rates(
            _clip(self.miss_rate, MISS_RANGE), _clip(self.false_alarm_rate, FALSE_ALARM_RANGE)
        )

    def observe(self, tally: Tally, cells: int, elapsed_s: float) -> None:
        """Take in one step."""
        slowly = -math.expm1(-elapsed_s / RATE_SMOOTHING_S)
        self.false_alarm_rate += slowly * (tally.stray / cells - self.false_alarm_rate)
        if tally.inside < MIN_CELLS:
            return
        missed = tally.missed / tally.inside
        self.miss_rate += slowly * (missed - self.miss_rate)
        quickly = -math.expm1(-elapsed_s / SMOOTHING_S)
        self.disagreement += quickly * (missed - self.disagreement)
        self.stray_share += quickly * (tally.stray / max(tally.foreground, 1) - self.stray_share)
        self.doubted_s = self.doubted_s + elapsed_s if self.doubt > 1 else 0.0
        self.distrusted &= self.doubt > 0.5

    @property
    def doubt(self) -> float:
        """Above 1 if the camera sees next to nothing (covered), or sees things elsewhere (bumped).

        Furniture gives misses alone and a screen gives strays alone, and neither costs the vote.
        """
        displaced = min(self.disagreement / DISPLACED_MISSES, self.stray_share / DISPLACED_STRAYS)
        return max(self.disagreement / BLIND_SHARE, displaced)


def _clip(value: float, limits: tuple[float, float]) -> float:
    return min(max(value, limits[0]), limits[1])
