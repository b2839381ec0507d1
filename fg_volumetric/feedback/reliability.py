"""How far each camera agrees with the others: its error rates, and whether it keeps its vote."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fg_volumetric.classification.projection_tests import VoteErrors
from fg_volumetric.tuning import TUNING


class CellCounts(NamedTuple):
    """Numbers of one camera's cells in one set."""

    total: int
    inside: int
    """Well inside the projected volume."""
    missed: int
    """Inside, yet background."""
    unexplained: int
    """Foreground that neither the volume nor a patch explains."""
    beside: int
    """Unexplained, and attached to the volume."""


@dataclass
class CameraReliability:
    """Running means of how one camera's silhouettes differ from the projected volume."""

    disagreement: float = 0.0
    """The share of the projected volume that it sees as background."""
    overhang: float = 0.0
    """Its unexplained foreground beside the projected volume, as a share of that volume."""
    miss_rate: float = TUNING.miss_rate_range[0]
    false_alarm_rate: float = TUNING.false_alarm_rate_range[0]
    faulty_s: float = 0.0
    """How long `fault_score` has been above 1."""
    distrusted: bool = False

    @property
    def errors(self) -> VoteErrors:
        """The learned error rates."""
        return VoteErrors(
            _clip(self.miss_rate, TUNING.miss_rate_range),
            _clip(self.false_alarm_rate, TUNING.false_alarm_rate_range),
        )

    def observe(self, counts: CellCounts, elapsed_s: float) -> None:
        """Take in one set."""
        slowly = -math.expm1(-elapsed_s / TUNING.error_rate_s)
        false_alarms = counts.unexplained / counts.total
        self.false_alarm_rate += slowly * (false_alarms - self.false_alarm_rate)
        if counts.inside < TUNING.least_volume_cells:
            return
        missed = counts.missed / counts.inside
        self.miss_rate += slowly * (missed - self.miss_rate)
        quickly = -math.expm1(-elapsed_s / TUNING.disagreement_s)
        self.disagreement += quickly * (missed - self.disagreement)
        self.overhang += quickly * (counts.beside / counts.inside - self.overhang)
        self.faulty_s = self.faulty_s + elapsed_s if self.fault_score > 1 else 0.0
        self.distrusted &= self.fault_score > TUNING.trust_again_below

    @property
    def fault_score(self) -> float:
        """Above 1 if the camera sees next to nothing (covered), or sees things elsewhere (bumped).

        Furniture gives only misses, and a screen only unexplained foreground: neither is a fault.
        """
        bumped = min(
            self.disagreement / TUNING.bumped_miss_share,
            self.overhang / TUNING.bumped_overhang,
        )
        return max(self.disagreement / TUNING.covered_miss_share, bumped)


def distrust_worst(voters: Sequence[CameraReliability], min_views: int) -> None:
    """Take the vote from the worst camera if it has looked faulty for long enough."""
    worst = max(voters, key=lambda each: each.fault_score)
    # Of two cameras that disagree, there is no telling which is wrong.
    if worst.faulty_s >= TUNING.distrust_after_s and len(voters) > max(2, min_views):
        worst.distrusted = True


def _clip(value: float, limits: tuple[float, float]) -> float:
    return min(max(value, limits[0]), limits[1])
