"""The voxel grid."""

import math
from dataclasses import dataclass

import numpy as np

from fg_core.arrays import Array
from fg_core.errors import InputError

MAX_VOXELS = 64_000_000
MAX_SIDE = 32_000

Point = tuple[float, float, float]


@dataclass(frozen=True)
class Grid:
    """Cubic voxels, indexed [x, y, z]. `origin` is the outer corner of voxel 0, in metres."""

    origin: Point
    shape: tuple[int, int, int]
    voxel_size: float

    @classmethod
    def spanning(cls, low: Point, high: Point, voxel_size: float) -> "Grid":
        """The smallest grid that starts at `low` and holds `high`."""
        extent = [b - a for a, b in zip(low, high, strict=True)]
        if min(extent) <= 0:
            raise InputError(f"volume.max {list(high)} must exceed volume.min {list(low)}")
        if not _fits(extent, voxel_size):
            size = max((math.prod(extent) / MAX_VOXELS) ** (1 / 3), max(extent) / MAX_SIDE)
            while not _fits(extent, float(f"{size:.2g}")):
                size *= 1.01
            raise InputError(
                f"volume.voxel_size {voxel_size:g} gives more than {MAX_VOXELS:,} voxels, or more "
                f"than {MAX_SIDE:,} on a side. A voxel_size of {size:.2g} would fit."
            )
        nx, ny, nz = _shape(extent, voxel_size)
        return cls(low, (nx, ny, nz), voxel_size)

    @property
    def size(self) -> int:
        """The number of voxels."""
        return math.prod(self.shape)

    @property
    def end(self) -> Array:
        """(3,) the corner opposite `origin`."""
        return np.add(self.origin, np.multiply(self.shape, self.voxel_size))

    def centres(self, indices: Array) -> Array:
        """(..., 3) voxel indices to world metres."""
        return (indices + 0.5) * self.voxel_size + np.asarray(self.origin)

    def axis(self, axis: int) -> Array:
        """The voxel centres along one axis, in metres."""
        return self.origin[axis] + (np.arange(self.shape[axis]) + 0.5) * self.voxel_size


def _shape(extent: list[float], voxel_size: float) -> list[int]:
    # 2.1 / 0.03 is a hair above 70 in floating point.
    return [max(1, math.ceil(side / voxel_size - 1e-6)) for side in extent]


def _fits(extent: list[float], voxel_size: float) -> bool:
    return (
        max(extent) / voxel_size <= MAX_SIDE and math.prod(_shape(extent, voxel_size)) <= MAX_VOXELS
    )
