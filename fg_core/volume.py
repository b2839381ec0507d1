"""What fusion tells the trackers."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np

from fg_core.arrays import Array
from fg_core.bodies import no_bodies
from fg_core.grid import Grid

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Volume:
    """The occupied voxels of one instant. Any other voxel is free if `known`, else unknown."""

    time_s: float
    grid: Grid
    indices: Array
    """(N, 3) int16 voxel indices, x y z."""
    labels: Array
    """(N,) int32 connected component of each voxel, from 0 without gaps."""
    colours: Array | None
    """(N, 3) uint8 BGR; None if no camera sent colour."""
    coverage: Array
    """Bool, of the grid's shape: enough cameras could see an object in the voxel. Read-only, and
    the same object while it is unchanged, so that what is derived from it can be cached."""
    unresolved: Array = field(default_factory=lambda: np.empty((0, 3), np.int16))
    """(M, 3) int16 voxels of `coverage` that are neither occupied nor shown to be free in this
    instant: something may be there."""
    bodies: Array = field(default_factory=no_bodies)
    """STANDING_BODY for each upright figure that fusion has fitted to the silhouettes. Some stand
    outside the grid. They help the tracker to tell people apart, and occupy nothing."""

    @cached_property
    def known(self) -> Array:
        """Bool, of the grid's shape, read-only: `coverage` without the `unresolved` voxels."""
        if not len(self.unresolved):
            return self.coverage
        known = self.coverage.copy()
        known[tuple(self.unresolved.T)] = False
        known.flags.writeable = False
        return known

    @property
    def points(self) -> Array:
        """(N, 3) voxel centres in world metres."""
        return self.grid.centres(self.indices)

    @property
    def known_fraction(self) -> float:
        """The share of the grid that is known."""
        return (_covered_voxels(self) - len(self.unresolved)) / self.grid.size


def cached_by_coverage(derive: Callable[[Volume], T]) -> Callable[[Volume], T]:
    """Cache a function of a volume's `coverage`, which is large and seldom changes."""
    results: dict[int, T] = {}

    def cached(volume: Volume) -> T:
        key = id(volume.coverage)
        if key not in results:
            results[key] = derive(volume)
            weakref.finalize(volume.coverage, results.pop, key, None)
        return results[key]

    return cached


@cached_by_coverage
def _covered_voxels(volume: Volume) -> int:
    return int(np.count_nonzero(volume.coverage))


CameraState = Literal["voting", "absent", "abstaining", "distrusted"]


@dataclass(frozen=True)
class CameraReport:
    """Fusion's opinion of one camera."""

    name: str
    state: CameraState
    """`absent`: no frame or calibration. `abstaining`: its own choice. `distrusted`: it disagrees
    with the others, as when bumped or covered, and has lost its vote."""
    miss_rate: float
    false_alarm_rate: float
    disagreement: float
    """0 to 1: the share of what the other cameras agree on that this one does not see."""
