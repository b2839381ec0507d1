"""Zones against truth: how often they are falsely clear, and how often rightly."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fg_core.arrays import Array
from fg_core.grid import Grid
from fg_core.zone import Zone, ZoneState

VACANT_M = 0.5
"""A zone should be clear if no body comes this near."""


def tiling(grid: Grid, side_m: float = 1.0, top_m: float = 1.8) -> list[Zone]:
    """Square zones, from the floor to `top_m`, that fill the volume's floor."""
    low, high = np.array(grid.origin[:2]), grid.end[:2] - grid.voxel_size / 2
    xs, ys = (
        np.linspace(a, b, max(round((b - a) / side_m), 1) + 1).tolist()
        for a, b in zip(low, high, strict=True)
    )
    return [
        Zone(name=f"{i},{j}", min=(xs[i], ys[j], 0), max=(xs[i + 1], ys[j + 1], top_m))
        for i in range(len(xs) - 1)
        for j in range(len(ys) - 1)
    ]


@dataclass
class ZoneScore:
    """Counts over all zones and frames. Only zones that are clear in the empty room count."""

    zones: Sequence[Zone]
    occupied: int = 0
    falsely_clear: list[tuple[float, str]] = field(default_factory=list)
    """The time and the zone of each."""
    vacant: int = 0
    rightly_clear: int = 0

    def add(
        self, states: Sequence[ZoneState], time_s: float, points: Array, least: int, settled: Array
    ) -> None:
        """Score one frame of box zones against (N, 3) points of the true bodies, in metres.

        A zone is occupied if it holds `least` points. `settled` says which zones should by now be
        clear when vacant.
        """
        for zone, state, expected in zip(self.zones, states, settled, strict=True):
            outside = np.maximum(np.subtract(zone.min, points), np.subtract(points, zone.max))  # type: ignore[arg-type]
            if np.count_nonzero((outside <= 0).all(axis=1)) >= least:
                self.occupied += 1
                if state.status == "clear":
                    self.falsely_clear.append((time_s, zone.name))
            elif expected and (np.hypot(*outside[:, :2].clip(0).T) > VACANT_M).all():
                self.vacant += 1
                self.rightly_clear += state.status == "clear"
