"""A robot at one instant."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_core.separation import RobotStatus


@dataclass(frozen=True, eq=False)
class RobotPose:
    """Where a robot is at an image's stamp, in world metres. A stale one has no spheres."""

    name: str
    status: RobotStatus
    reason: str = ""
    """Why the status is not `ok`."""
    spheres: Array = field(default_factory=lambda: np.empty((0, 4)))
    """(N, 4) x, y, z and radius of spheres that together contain the robot."""
    sweeps: Array = field(default_factory=lambda: np.empty((0, 2, 3)))
    """(N, 2, 3) each centre at the earliest and the latest time that the state may be of."""
    speed_m_s: float = 0.0
    """Of its fastest point."""
    probes: Array = field(default_factory=lambda: np.empty((0, 4)))
    """(P, 4) points inside its moving links, and how deep inside they are at least."""

    @cached_property
    def sweep_m(self) -> Array:
        """(N,) how far each sphere may be from its centre."""
        return _longest_ways(self.spheres, self.sweeps)


def all_spheres(poses: Iterable[RobotPose]) -> Array:
    """(N, 4) the spheres of all these robots."""
    return np.concatenate([np.empty((0, 4)), *(pose.spheres for pose in poses)])


@kernel
def _longest_ways(spheres: Array, sweeps: Array) -> Array:
    ways = np.zeros(len(spheres))
    for n in range(len(spheres)):
        for end in sweeps[n]:
            squared = (end[0] - spheres[n, 0]) ** 2 + (end[1] - spheres[n, 1]) ** 2
            ways[n] = max(ways[n], math.sqrt(squared + (end[2] - spheres[n, 2]) ** 2))
    return ways
