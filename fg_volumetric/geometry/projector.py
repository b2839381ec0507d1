"""The projection of the voxel grid into one camera, and which voxels that camera sees.

Apart from sampling, fusion works on *cells*: squares of pixels about as large as a voxel appears.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.camera import Camera
from fg_core.jit import inline, kernel
from fg_core.regions import Box
from fg_volumetric.geometry import projection
from fg_volumetric.geometry.blocks import CENTRES, SIDE, Blocks, lanes_from
from fg_volumetric.geometry.occluders import hide_behind
from fg_volumetric.tuning import TUNING

MAX_SHIFT = 4
"""The pixels of a larger cell would overflow a 16-bit sum."""
NO_VETOES = np.empty(0, np.int64)
_INVERSE_DEPTHS, _NO_CENTRES = np.empty(0, np.uint8), np.empty((0, 3), np.float32)
UNSEEN, PARTLY, WHOLLY = 0, 1, 2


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
        lattice = np.hstack([(lens.project(points) + 0.5) * depth, depth]).astype(np.float32)
        self._geometry = (lattice, blocks.corner_steps)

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
        cell_px = max(voxel_px / TUNING.voxel_cells, size[0] / TUNING.most_cell_columns, 1)
        self.shift = 0 if pixel_cells else min(MAX_SHIFT, round(np.log2(cell_px)))
        self.cells = (-(-size[1] >> self.shift), -(-size[0] >> self.shift))
        """Rows and columns of cells, each 2^shift pixels wide."""

        # A splat (7.5) reaches past its voxel, and so past its block.
        reach = np.maximum(u1 - u0, v1 - v0)[:, None] * (TUNING.splat_reach if pixel_cells else 0.0)
        edges = (bounds + reach * np.array([-1, -1, 1, 1])) / (1 << self.shift)
        self.boxes = np.clip(edges, 0, np.tile(self.cells[::-1], 2) - 1).astype(np.uint16)
        """(blocks, 4) the cells x0, y0, x1, y1 that each block may touch."""
        self.group_boxes = np.zeros((len(blocks.members), 4), np.uint16)
        _bound_groups(self.boxes, self.in_view, blocks.members, self.group_boxes)

        self._footprint = (*self._geometry, CENTRES, self.in_view, self.shift)

        self.visible = self.in_view.copy()
        """`in_view`, without what lies behind the occluders that have been discovered."""
        self.undetectable: Image | None = None
        """Non-zero on the cells where the camera could not tell an object from its background."""
        self.covering = self.visible
        """`visible`, without what falls on undetectable cells."""
        self._occluded: Image | None = None
        self._unoccluded = self.in_view.copy()
        self.blind: Image | None = None
        """Non-zero on the cells that are undetectable, or show a known occluder in this set."""
        self.detecting = self.visible
        """`visible`, without what falls on blind cells: where background is a vote."""
        self.extent = np.zeros(blocks.count, np.uint8)
        self.group_extent = np.zeros(len(blocks.members), np.uint8)
        self._update_detecting(near, np.arange(len(blocks.members), dtype=np.int32))

    def hide(self, changed: Image, depth_limit: Array) -> Array:
        """See only as deep as each cell's `depth_limit`, which has changed on the marked cells.

        Returns the blocks that were looked at again.
        """
        blocks, groups = self._blocks_on(changed)
        self.visible[blocks] = self._nearer(blocks, self.shift, depth_limit) & self.in_view[blocks]
        self._update_covering(blocks)
        self._update_detecting(blocks, groups)
        return blocks

    def set_undetectable(self, cells: Image) -> Array:
        """Take new undetectable cells. Returns the blocks that were looked at again."""
        changed = cells if self.undetectable is None else cells ^ self.undetectable
        if self.undetectable is None:
            self.covering = self.visible.copy()
        self.undetectable = cells
        blocks, groups = self._blocks_on(changed)
        self._update_covering(blocks)
        if not cells.any():
            self.undetectable, self.covering = None, self.visible
        self._update_detecting(blocks, groups)
        return blocks

    def set_occluded(self, cells: Image) -> None:
        """Take the cells, 0 or 1, that show a known occluder in this set."""
        if self._occluded is None:
            self._occluded, self.detecting = np.zeros_like(cells), self.covering.copy()
        blocks, groups = self._blocks_on(cells ^ self._occluded)
        self._occluded = cells
        self._mark_off(cells, blocks, self._unoccluded)
        self._update_detecting(blocks, groups)

    def clear_background(self, probability: Image, below: int, blocks: Array, words: Array) -> None:
        """In these blocks' `words`, clear the voxels where the camera's background is a vote, and
        its pixel is `below` a level."""
        seen = blocks, self.detecting
        _clear_background(*self._geometry, CENTRES, *seen, probability, below, words)

    def sample(
        self,
        blocks: Array,
        image: Image,
        out: Array,
        weights: Array = CENTRES,
        veto_below: int = 0,
        vetoed: Array = NO_VETOES,
    ) -> None:
        """Fill `out` (blocks, 64) with the values of an image of pixels, or of cells. See
        `projection.sample` for vetoes."""
        shift = self.shift if image.shape == self.cells else 0
        seen, vetoes = (self.visible, self.detecting), (veto_below, vetoed)
        projection.sample(*self._geometry, weights, blocks, *seen, image, shift, *vetoes, out)

    def words_on(self, blocks: Array, cells: Image, integral: Array) -> Array:
        """For each block, a bit for each visible voxel whose centre falls on a marked cell.
        `integral` is the integral image of `cells`."""
        seen = self.visible, self.boxes
        return _words_on(*self._geometry, CENTRES, blocks, *seen, cells, integral, self.shift)

    def count_in_splats(self, blocks: Array, image: Image) -> tuple[Array, Array]:
        """(blocks, 64) foreground pixels, and all pixels, in each voxel's splat (7.5)."""
        set_pixels, pixels = np.zeros((2, len(blocks), SIDE**3), np.int32)
        radius = self.focal_px * np.sqrt(3) / 2 * self.blocks.grid.voxel_size
        projection.count_in_splats(
            *self._geometry, CENTRES, blocks, self.visible, image, radius, set_pixels, pixels
        )
        return set_pixels, pixels

    def count_hits(self, codes: Array, cells: Image, counts: Array) -> None:
        """Add 1 to the count of each visible voxel whose centre falls on a marked cell."""
        projection.count_hits(
            *self._geometry, CENTRES, self.boxes, self.visible, self.shift, codes, cells, counts
        )

    def paint(self, codes: Array, cells: Image, values: Array | int = 255) -> None:
        """Raise each cell to the highest of the values of the voxels that cover it."""
        if len(codes):
            each = np.array(values, np.uint8, ndmin=1)
            projection.draw(*self._footprint, codes, each, cells, _NO_CENTRES)

    def draw(self, codes: Array, inverse_depth: Array) -> Array:
        """Draw voxels into a float32 image of cells, and return their centres."""
        centres = np.zeros((len(codes), 3), np.float32)
        projection.draw(*self._footprint, codes, _INVERSE_DEPTHS, inverse_depth, centres)
        return centres

    def _nearer(self, blocks: Array, shift: int, limit: Array) -> Array:
        words = np.empty(len(blocks), np.uint64)
        projection.mark_nearer(*self._geometry, CENTRES, blocks, self.size, shift, limit, words)
        return words

    def _blocks_on(self, cells: Image) -> tuple[Array, Array]:
        """The blocks in view that may touch a marked cell, and their groups."""
        boxes = self.group_boxes, self.boxes
        return _blocks_touching(*boxes, self.blocks.members, self.in_view, cv2.integral(cells))

    def _mark_off(self, cells: Image, blocks: Array, words: Array) -> None:
        """In these blocks' `words`, set just the voxels in view that fall on an unmarked cell."""
        _mark_off(*self._geometry, CENTRES, blocks, self.in_view, cells, self.shift, words)

    def _update_covering(self, blocks: Array) -> None:
        if self.undetectable is not None:
            self._mark_off(self.undetectable, blocks, self.covering)
            self.covering[blocks] &= self.visible[blocks]

    def _update_detecting(self, blocks: Array, groups: Array) -> None:
        if self._occluded is None:
            self.blind, self.detecting = self.undetectable, self.covering
        else:
            steady = self.undetectable
            self.blind = self._occluded if steady is None else self._occluded | steady
            _both(self.covering, self._unoccluded, blocks, self.detecting)
        layout, extents = self.blocks, (self.extent, self.group_extent)
        _extents(self.visible, self.detecting, layout.inside, layout.members, groups, *extents)


@inline
def box_holds(integral: Array, boxes: Array, item: int) -> bool:
    """Whether the box x0, y0, x1, y1 of `boxes[item]` holds a marked cell."""
    x0, y0 = boxes[item, 0], boxes[item, 1]
    x1, y1 = np.uint32(boxes[item, 2] + 1), np.uint32(boxes[item, 3] + 1)
    return integral[y1, x1] - integral[y0, x1] != integral[y1, x0] - integral[y0, x0]


@kernel
def _blocks_touching(
    group_boxes: Array, boxes: Array, members: Array, in_view: Array, integral: Array
) -> tuple[Array, Array]:
    groups, count = np.empty(len(members), np.int32), 0
    for each in range(len(members)):
        groups[count] = each
        count += box_holds(integral, group_boxes, each)
    groups, blocks, count = groups[:count], np.empty(count * members.shape[1], np.int32), 0
    for group in groups:
        for block in members[group]:
            blocks[count] = block
            count += in_view[block] != 0 and box_holds(integral, boxes, block)
    return blocks[:count], groups


@kernel
def _words_below(
    lattice: Array,
    steps: Array,
    weights: Array,
    blocks: Array,
    seen: Array,
    image: Image,
    shift: int,
    level: int,
) -> Array:
    """For each block, a bit for each `seen` voxel whose value in `image` is below `level`."""
    values, words = np.empty((len(blocks), SIDE**3), np.uint8), np.zeros(len(blocks), np.uint64)
    none = np.empty(0, np.int64)
    projection.sample(lattice, steps, weights, blocks, seen, seen, image, shift, 0, none, values)
    for n in range(len(blocks)):
        words[n] = np.uint64(~lanes_from(values[n], level)) & seen[blocks[n]]
    return words


@kernel
def _words_on(
    lattice: Array,
    steps: Array,
    weights: Array,
    blocks: Array,
    visible: Array,
    boxes: Array,
    cells: Image,
    integral: Array,
    shift: int,
) -> Array:
    near, places, count = np.empty_like(blocks), np.empty_like(blocks), 0
    for n in range(len(blocks)):
        near[count], places[count] = blocks[n], n
        count += box_holds(integral, boxes, blocks[n])
    off = _words_below(lattice, steps, weights, near[:count], visible, cells, shift, 1)
    words = np.zeros(len(blocks), np.uint64)
    for n in range(count):
        words[places[n]] = visible[near[n]] & ~off[n]
    return words


@kernel
def _mark_off(
    lattice: Array,
    steps: Array,
    weights: Array,
    blocks: Array,
    in_view: Array,
    cells: Image,
    shift: int,
    words: Array,
) -> None:
    found = _words_below(lattice, steps, weights, blocks, in_view, cells, shift, 1)
    for n in range(len(blocks)):
        words[blocks[n]] = found[n]


@kernel
def _clear_background(
    lattice: Array,
    steps: Array,
    weights: Array,
    blocks: Array,
    detecting: Array,
    pixels: Image,
    below: int,
    words: Array,
) -> None:
    found = _words_below(lattice, steps, weights, blocks, detecting, pixels, 0, below)
    for n in range(len(blocks)):
        words[blocks[n]] &= ~found[n]


@kernel
def _both(first: Array, second: Array, blocks: Array, out: Array) -> None:
    for block in blocks:
        out[block] = first[block] & second[block]


@kernel
def _bound_groups(boxes: Array, in_view: Array, members: Array, out: Array) -> None:
    for group in range(len(members)):
        first = True
        for block in members[group]:
            if in_view[block]:
                for low in range(2):
                    a, b = boxes[block, low], boxes[block, low + 2]
                    out[group, low] = a if first else min(a, out[group, low])
                    out[group, low + 2] = max(b, out[group, low + 2])
                first = False


@kernel
def _extents(
    visible: Array,
    detecting: Array,
    inside: Array,
    members: Array,
    groups: Array,
    extent: Array,
    group_extent: Array,
) -> None:
    for group in groups:
        some, every = False, True
        for block in members[group]:
            whole = detecting[block] == inside[block]
            extent[block] = (WHOLLY if whole else PARTLY) if visible[block] else UNSEEN
            some, every = some or visible[block] != 0, every and whole
        group_extent[group] = (WHOLLY if every else PARTLY) if some else UNSEEN
