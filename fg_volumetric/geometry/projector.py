"""The projection of the voxel grid into one camera, and which voxels that camera sees.

Apart from sampling, fusion works on *cells*: squares of pixels about as large as a voxel appears.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.camera import Camera
from fg_core.jit import kernel
from fg_core.regions import Box
from fg_volumetric.geometry import octree, projection
from fg_volumetric.geometry.blocks import CENTRES, LANES, SIDE, Blocks, Voxels
from fg_volumetric.geometry.occluders import hide_behind
from fg_volumetric.tuning import TUNING

MAX_SHIFT = 4
"""The pixels of a larger cell would overflow a 16-bit sum."""
_NO_VETOES, _NO_CENTRES = np.empty(0, np.int64), np.empty(0, projection.CENTRE)
_MARK = np.full((1, LANES), 255, np.uint8)


class VoxelProjector:
    """The geometry of one camera at one image size. It has no vote on `left_out` voxels."""

    def __init__(
        self,
        camera: Camera,
        blocks: Blocks,
        size: tuple[int, int],
        ignored: Image | None = None,
        occluders: Sequence[Box] = (),
        *,
        pixel_cells: bool = False,
        left_out: Array | None = None,
    ) -> None:
        self.blocks, self.size, self.ignored = blocks, size, ignored
        self.eye = camera.pose.position
        self.eye_in_voxels = (self.eye - blocks.grid.origin) / blocks.grid.voxel_size
        lens = camera.intrinsics.resized(*size)
        self.camera = replace(camera, intrinsics=lens)
        self.focal_px = float(lens.K[0, 0] + lens.K[1, 1]) / 2

        points = camera.pose.to_camera(blocks.corners())
        depth = np.maximum(points[:, 2], TUNING.least_depth_share * np.linalg.norm(points, axis=1))[
            :, None
        ]
        self.lattice = np.hstack([(lens.project(points) + 0.5) * depth, depth]).astype(np.float32)
        """See `projection`."""

        bounds = np.full((blocks.count, 4), -1, np.float32)
        projection.bound_blocks(*self._geometry, blocks.inside, bounds)
        u0, v0, u1, v1 = bounds.T
        near = np.flatnonzero((u1 >= 0) & (v1 >= 0) & (u0 < size[0]) & (v0 < size[1]))
        near = near.astype(np.int32)

        self.in_view = np.zeros(blocks.count, np.uint64)
        """A bit for each voxel in the field of view, on a pixel in use, behind no declared box."""
        limit = np.full(size[::-1], np.inf, np.float32)
        if ignored is not None:
            limit[ignored != 0] = 0
        self.in_view[near] = self._nearer(near, 0, limit) & blocks.inside[near]
        if left_out is not None:
            self.in_view &= ~blocks.pack(left_out)
        hide_behind(occluders, self.eye, blocks, self.in_view)

        voxel_px = float(np.median((u1 - u0)[near])) / SIDE if len(near) else 1.0
        widest, narrowest = (size[0] / columns for columns in TUNING.cell_columns)
        cell_px = min(voxel_px * TUNING.cell_m / blocks.grid.voxel_size, widest)
        cell_px = max(cell_px, voxel_px / TUNING.voxel_cells, narrowest, 1)
        self.shift = 0 if pixel_cells else min(MAX_SHIFT, round(np.log2(cell_px)))
        self.cells = (-(-size[1] >> self.shift), -(-size[0] >> self.shift))
        """Rows and columns of cells, each 2^shift pixels wide."""

        # A splat (7.5) reaches past its voxel, and so past its block.
        reach = np.maximum(u1 - u0, v1 - v0)[:, None] * (TUNING.splat_reach if pixel_cells else 0.0)
        edges = (bounds + reach * np.array([-1, -1, 1, 1])) / (1 << self.shift)
        self.boxes = np.zeros((blocks.count + len(blocks.children), 4), np.uint16)
        """(nodes, 4) the cells x0, y0, x1, y1 that each node of the octree may touch."""
        self.boxes[: blocks.count] = np.clip(edges, 0, np.tile(self.cells[::-1], 2) - 1)
        octree.bound_parents(blocks.children, self.in_view, self.boxes)

        self.visible = self.in_view.copy()
        """`in_view`, without what lies behind the occluders that have been discovered."""
        self.undetectable: Image | None = None
        """Non-zero on the cells where the camera could not tell an object from its background."""
        self.covering = self.in_view.copy()
        """`visible`, without what falls on undetectable cells."""
        self.blind: Image | None = None
        """Non-zero on the cells that are undetectable, or show a known occluder in this set."""
        self.detecting = self.in_view.copy()
        """`visible`, without what falls on blind cells: where background is a vote."""
        self.extent = np.zeros(len(self.boxes), np.uint8)
        """See `octree`."""
        self._occluded: Image | None = None
        self._detectable, self._unoccluded = self.in_view.copy(), self.in_view.copy()
        nodes = np.arange(len(self.boxes), dtype=np.int32)
        self._update(nodes[: blocks.count], nodes[blocks.count :])

    def hide(self, changed: Image, depth_limit: Array) -> Array:
        """See only as deep as each cell's `depth_limit`, which has changed on the marked cells.

        Returns the blocks that were looked at again.
        """
        blocks, parents = self._nodes_on(changed)
        self.visible[blocks] = self._nearer(blocks, self.shift, depth_limit) & self.in_view[blocks]
        self._update(blocks, parents)
        return blocks

    def set_undetectable(self, cells: Image) -> Array:
        """Take new undetectable cells. Returns the blocks that were looked at again."""
        before, self.undetectable = self.undetectable, cells if cells.any() else None
        return self._follow(before, cells, self._detectable)

    def set_occluded(self, cells: Image) -> None:
        """Take the cells, 0 or 1, that show a known occluder in this set."""
        before, self._occluded = self._occluded, cells
        self._follow(before, cells, self._unoccluded)

    def clear_background(self, probability: Image, below: int, blocks: Array, words: Array) -> None:
        """In these blocks' `words`, clear the voxels where the camera's background is a vote, and
        its pixel is `below` a level."""
        seen = blocks, self.detecting
        words[blocks] &= ~projection.words_below(*self._geometry, *seen, probability, 0, below)

    def sample(self, blocks: Array, image: Image, out: Array, weights: Array) -> None:
        """Fill `out` (blocks, 64) with the pixels that one point of each voxel falls on."""
        seen = blocks, self.visible, self.detecting
        projection.sample(*self._geometry, weights, *seen, image, 0, 0, _NO_VETOES, out)

    def count_in_splats(self, blocks: Array, image: Image) -> tuple[Array, Array]:
        """(blocks, 64) foreground pixels, and all pixels, in each voxel's splat (7.5)."""
        set_pixels, pixels = np.zeros((2, len(blocks), LANES), np.int32)
        radius = self.focal_px * np.sqrt(3) / 2 * self.blocks.grid.voxel_size
        projection.count_in_splats(
            *self._geometry, CENTRES, blocks, self.visible, image, radius, set_pixels, pixels
        )
        return set_pixels, pixels

    def count_hits(self, codes: Array, cells: Image, counts: Array) -> None:
        """Add 1 to the count of each visible voxel whose centre falls on a marked cell."""
        blocks = codes >> 6
        off = projection.words_below(*self._geometry, blocks, self.visible, cells, self.shift, 1)
        counts += (self.visible[blocks] & ~off).view(np.int64) >> (codes & 63) & 1 != 0

    def paint(self, voxels: Voxels, cells: Image, values: Array = _MARK) -> None:
        """Raise each cell to the highest of the values of the voxels that cover it.

        `values` is uint8 (blocks, 64), or (1, 64) for every block.
        """
        if len(voxels.blocks):
            seen = self.in_view, self.shift
            projection.draw(*self._geometry, *seen, *voxels, values, cells, _NO_CENTRES)

    @property
    def _geometry(self) -> tuple[Array, Array]:
        return self.lattice, self.blocks.corner_steps

    def _nearer(self, blocks: Array, shift: int, limit: Array) -> Array:
        words = np.empty(len(blocks), np.uint64)
        projection.mark_nearer(*self._geometry, CENTRES, blocks, self.size, shift, limit, words)
        return words

    def _nodes_on(self, cells: Image) -> tuple[Array, Array]:
        """The blocks in view that may touch a marked cell, and their parents."""
        tree = self.blocks.children, self.blocks.roots
        return octree.touching(*tree, self.boxes, self.in_view, cv2.integral(cells))

    def _follow(self, before: Image | None, cells: Image, words: Array) -> Array:
        """Keep `words` at the voxels in view that fall on no marked cell, as the marks change.
        Returns the blocks that were looked at again."""
        blocks, parents = self._nodes_on(cells if before is None else cells ^ before)
        seen = blocks, self.in_view
        words[blocks] = projection.words_below(*self._geometry, *seen, cells, self.shift, 1)
        self._update(blocks, parents)
        return blocks

    def _update(self, blocks: Array, parents: Array) -> None:
        steady, occluded = self.undetectable, self._occluded
        self.blind = (
            steady if occluded is None else occluded if steady is None else occluded | steady
        )
        given = self.visible, self._detectable, self._unoccluded, self.blocks.inside
        _combine(blocks, *given, self.covering, self.detecting, self.extent)
        octree.update_parents(self.blocks.children, parents, self.extent)


@kernel
def _combine(
    blocks: Array,
    visible: Array,
    detectable: Array,
    unoccluded: Array,
    inside: Array,
    covering: Array,
    detecting: Array,
    extent: Array,
) -> None:
    for block in blocks:
        covering[block] = visible[block] & detectable[block]
        detecting[block] = covering[block] & unoccluded[block]
        whole = detecting[block] == inside[block]
        extent[block] = octree.SEEN * (visible[block] != 0) | octree.WHOLE * whole
