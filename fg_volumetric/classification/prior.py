"""The prior probability of shape, in 3D (thesis §6.1)."""

import numpy as np

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_core.regions import Priors
from fg_volumetric.geometry.blocks import LANES, Blocks
from fg_volumetric.tuning import TUNING

UNSET = -1.0
_NO_PRIORS = np.empty((0, LANES), np.float32)


class Prior:
    """One value for the room, and other values where the rig or an outside grid gives them."""

    def __init__(self, blocks: Blocks, declared: Priors) -> None:
        self._blocks, self._declared = blocks, declared
        self.overall = TUNING.occupancy_range[0]
        """The prior wherever no other is set."""
        self.set_grid(None)

    def set_grid(self, outside: Array | None) -> None:
        """Take a grid of priors from outside, NaN where it has none. The rig's zeros stay."""
        self.allowed = self._blocks.inside
        """A bit for each voxel whose prior is above 0."""
        self.highest = 0.0
        self._by_block: Array | None = None
        if outside is None and self._declared == Priors():
            return
        values = self._from_rig()
        if outside is not None:
            values = np.where(np.isnan(outside) | (values == 0), values, np.minimum(outside, 0.999))
        self.allowed, self.highest = self._blocks.pack(values != 0), float(values.max())
        if self.highest > 0:
            self._by_block = self._blocks.by_block(values.astype(np.float32))

    def checked(self, outside: Array) -> Array:
        """An outside grid as floats, if it fits."""
        outside = np.asarray(outside, np.float32)
        if outside.shape != self._blocks.grid.shape:
            raise InputError(
                f"the prior grid has shape {outside.shape}, but the volume has "
                f"{self._blocks.grid.shape} voxels in x, y and z"
            )
        if ((outside < 0) | (outside > 1)).any():
            raise InputError("the prior grid must hold probabilities from 0 to 1, or NaN for none")
        return outside

    def at(self, blocks: Array) -> Array:
        """(blocks, 64) priors. UNSET, or no rows at all, stands for the overall prior."""
        return _NO_PRIORS if self._by_block is None else self._by_block[blocks]

    def measure(self, occupancy: float) -> None:
        """Follow the share of known space that is occupied. Two digits keep caches useful."""
        least, most = TUNING.occupancy_range
        self.overall = float(f"{min(max(occupancy, least), most):.2g}")

    def _from_rig(self) -> Array:
        grid = self._blocks.grid
        axes = [grid.axis(axis) for axis in range(3)]
        values = np.full(grid.shape, UNSET, np.float32)
        for box in self._declared.boxes:
            inside = [
                (a >= lo) & (a < hi) for a, lo, hi in zip(axes, box.min, box.max, strict=True)
            ]
            values[np.ix_(*inside)] = box.probability
        for axis in range(2):
            to_wall = np.minimum(axes[axis] - grid.origin[axis], grid.end[axis] - axes[axis])
            values.swapaxes(0, axis)[to_wall < self._declared.wall_margin_m] = 0
        return values
