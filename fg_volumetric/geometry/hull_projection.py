"""The hull as one camera sees it: which cells it covers, and with which voxels."""

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_volumetric.geometry.cells import marked_cells
from fg_volumetric.geometry.projection import NO_DEPTH_KEYS
from fg_volumetric.silhouette import Silhouette


class HullProjection:
    """Only `Hull` draws into it; the later stages read it. It is valid until the next set."""

    def __init__(
        self, silhouette: Silhouette, patches: Image, spare: "HullProjection | None"
    ) -> None:
        """`spare` is the camera's projection of the last set, whose largest array is reused."""
        self.silhouette, self.projector = silhouette, silhouette.projector
        self.patches = patches.copy()
        """255 on cells that show a patch on the floor or a side."""
        self.covered = np.zeros(self.projector.cells, np.uint8)
        """255 on cells that a voxel has been drawn into."""
        self.cells = np.empty(0, np.intp)
        """The flat numbers of those cells."""
        self.centres = np.empty((0, 3), np.int32)
        """Each surface voxel's cell x, y and depth; see `projection.draw`."""
        self.depth_keys: Array
        """(cells, 2) the keys of each cell's nearest and farthest voxel; see `projection`."""
        if spare is not None and spare.projector is self.projector:
            self.depth_keys = spare.depth_keys
            _erase(spare.cells, self.depth_keys)
        else:
            self.depth_keys = np.full((self.covered.size, 2), NO_DEPTH_KEYS)

    def explained(self) -> Image:
        """A new image that is 255 on the cells whose foreground needs no further shape."""
        return self.covered | self.patches

    def draw(self, codes: Array, numbers: Array) -> None:
        """Draw more voxels with their footprints. `numbers` are their places in the hull's list."""
        centres = self.projector.draw(codes, numbers, self.covered, self.depth_keys)
        self.centres = np.concatenate([self.centres, centres]) if len(self.centres) else centres
        self.cells = marked_cells(self.covered.ravel())


@kernel
def _erase(cells: Array, depth_keys: Array) -> None:
    for cell in cells:
        depth_keys[cell, 0], depth_keys[cell, 1] = NO_DEPTH_KEYS
