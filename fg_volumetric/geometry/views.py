"""The cameras of one set as arrays with a row for each, so that one kernel call serves them all.

A *stack* has one flat image in each row, from the row's start. Cameras may differ in size.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import inline, kernel
from fg_volumetric.geometry import projection
from fg_volumetric.geometry.blocks import CENTRES, LANES, bits_in
from fg_volumetric.geometry.cells import integrate
from fg_volumetric.geometry.octree import box_holds
from fg_volumetric.geometry.projector import VoxelProjector
from fg_volumetric.geometry.voxel_set import facing

_SHARED = ("lattice", "boxes", "extent", "in_view", "visible", "detecting")
SHIFT, ROWS, COLUMNS, HEIGHT, WIDTH = range(5)


class Views(NamedTuple):
    """The arrays of `VoxelProjector` for all cameras, and which of their rows are in use."""

    rows: Array
    """(V,) for each view, its row in the other arrays."""
    sizes: Array
    """SHIFT, ROWS and COLUMNS of cells, and HEIGHT and WIDTH in pixels."""
    eyes: Array
    steps: Array
    lattice: Array
    boxes: Array
    extent: Array
    in_view: Array
    visible: Array
    detecting: Array

    def first(self, count: int) -> "Views":
        """Some of the views. Their stacks are the first rows of these views' stacks."""
        return self if count == len(self.rows) else self._replace(rows=self.rows[:count])


class ProjectorPool:
    """Moves the projectors' arrays into shared ones, which the projectors then keep up to date."""

    def __init__(self) -> None:
        self._projectors: dict[int, VoxelProjector] = {}
        self._arrays: list[Array] = []

    def views(self, projectors: Mapping[int, VoxelProjector]) -> Views:
        """The views of one or more projectors, given by camera."""
        if not projectors.items() <= self._projectors.items():
            self._projectors |= projectors
            self._arrays = _pooled(list(self._projectors.values()))
        cameras = list(self._projectors)
        return Views(np.array([cameras.index(camera) for camera in projectors]), *self._arrays)


def _pooled(projectors: Sequence[VoxelProjector]) -> list[Array]:
    arrays = [
        np.array([(each.shift, *each.cells, *each.size[::-1]) for each in projectors]),
        np.array([each.eye_in_voxels for each in projectors]),
        projectors[0].blocks.corner_steps,
    ]
    for name in _SHARED:
        arrays.append(np.array([getattr(each, name) for each in projectors]))
        for each, row in zip(projectors, arrays[-1], strict=True):
            setattr(each, name, row)
    return arrays


def stacked(images: Sequence[Array]) -> Array:
    """One or more uint8 images as a new stack."""
    stack = np.empty((len(images), max(image.size for image in images)), np.uint8)
    for row, image in zip(stack, images, strict=True):
        row[: image.size] = image.ravel()
    return stack


def unstacked(stack: Array, shapes: Sequence[tuple[int, int]]) -> list[Array]:
    """The images of a stack, which share its memory."""
    return [row[: h * w].reshape(h, w) for row, (h, w) in zip(stack, shapes, strict=True)]


@inline
def image_of(views: Views, view: int, stack: Array, first: int, border: int) -> Array:
    """One view's image of cells (`first` is ROWS) or of pixels (HEIGHT). An integral image has a
    `border` of 1."""
    size = views.sizes[views.rows[view]]
    height, width = size[first] + border, size[first + 1] + border
    return stack[view, : height * width].reshape(height, width)


@kernel
def integrals_of(views: Views, stack: Array, of_pixels: bool, least: int) -> Array:
    """A stack of the integral images of the cells with a value, or a pixel, of `least` or more."""
    most = 0
    for row in views.rows:
        most = max(most, (views.sizes[row, ROWS] + 1) * (views.sizes[row, COLUMNS] + 1))
    integrals = np.empty((len(views.rows), most), np.int32)
    for view, row in enumerate(views.rows):
        image = image_of(views, view, stack, HEIGHT if of_pixels else ROWS, 0)
        shift = views.sizes[row, SHIFT] if of_pixels else 0
        integrate(image, shift, least, image_of(views, view, integrals, ROWS, 1))
    return integrals


@kernel
def words_at(words: Array, rows: Array, blocks: Array) -> Array:
    """(views, blocks) from one of the views' arrays of words."""
    chosen = np.empty((len(rows), len(blocks)), np.uint64)
    for view, row in enumerate(rows):
        for n in range(len(blocks)):
            chosen[view, n] = words[row, np.uint32(blocks[n])]
    return chosen


@kernel
def count_in_views(views: Views, blocks: Array, words: Array) -> Array:
    """For each view, on how many of some voxels its background would be a vote."""
    counts = np.zeros(len(views.rows), np.int64)
    for view, row in enumerate(views.rows):
        for n, block in enumerate(blocks):
            counts[view] += bits_in(np.int64(words[n] & views.detecting[row, block]))
    return counts


@kernel
def sample_views(views: Views, blocks: Array, pixels: Array, veto_below: int) -> Array:
    """(views, blocks, 64) the pixel that each voxel's centre falls on, or 0.

    Later views skip a block once each of its voxels has a vote under `veto_below`.
    """
    values = np.zeros((len(views.rows), len(blocks), LANES), np.uint8)
    vetoed = np.zeros(len(blocks) if veto_below else 0, np.int64)
    for view, row in enumerate(views.rows):
        projection.sample(
            views.lattice[row], views.steps, CENTRES, blocks, views.visible[row],
            views.detecting[row], image_of(views, view, pixels, HEIGHT, 0), 0, veto_below, vetoed,
            values[view],
        )  # fmt: skip
    return values


@kernel
def words_on(views: Views, blocks: Array, marks: Array, integrals: Array, least: int) -> Array:
    """(views, blocks) a bit for each visible voxel whose centre falls on a marked cell.

    `integrals` are those of `marks`. A view with fewer than `least` marked cells is left out.
    """
    words = np.zeros((len(views.rows), len(blocks)), np.uint64)
    near, places = np.empty_like(blocks), np.empty_like(blocks)
    for view, row in enumerate(views.rows):
        integral, boxes, count = image_of(views, view, integrals, ROWS, 1), views.boxes[row], 0
        for n in range(len(blocks) if integral[-1, -1] >= least else 0):
            near[count], places[count] = blocks[n], n
            count += box_holds(integral, boxes, blocks[n])
        off = projection.words_below(
            views.lattice[row], views.steps, near[:count], views.visible[row],
            image_of(views, view, marks, ROWS, 0), views.sizes[row, SHIFT], 1,
        )  # fmt: skip
        for n in range(count):
            words[view, places[n]] = views.visible[row, near[n]] & ~off[n]
    return words


@kernel
def paint_views(views: Views, blocks: Array, words: Array, marks: Array) -> None:
    """Set the cells that voxels cover to 255. `words` has a row for each view, or one for all."""
    mark, none = np.full((1, LANES), 255, np.uint8), np.empty(0, projection.CENTRE)
    for view, row in enumerate(views.rows):
        projection.draw(
            views.lattice[row], views.steps, views.in_view[row], views.sizes[row, SHIFT], blocks,
            words[min(view, len(words) - 1)], mark, image_of(views, view, marks, ROWS, 0), none,
        )  # fmt: skip


@kernel
def draw_views(
    views: Views,
    surface: tuple[Array, Array, Array],
    first_voxel: Array,
    depths: Array,
    marks: Image,
) -> tuple[Array, Array]:
    """Draw the voxels of a `Surface` that face each view into its inverse `depths`, and set `marks`
    to 255 wherever those have a voxel. Returns all CENTREs, and (views + 1,) where each's start."""
    words, most = np.empty((len(views.rows), len(surface[0])), np.uint64), 0
    for view, row in enumerate(views.rows):
        words[view] = facing(surface, first_voxel, views.eyes[row])
        for word in words[view]:
            most += bits_in(np.int64(word))
    centres, starts = np.empty(most, projection.CENTRE), np.zeros(len(words) + 1, np.int64)
    no_values = np.empty((0, LANES), np.uint8)
    for view, row in enumerate(views.rows):
        starts[view + 1] = starts[view] + projection.draw(
            views.lattice[row], views.steps, views.in_view[row], views.sizes[row, SHIFT],
            surface[0], words[view], no_values, image_of(views, view, depths, ROWS, 0),
            centres[starts[view] :],
        )  # fmt: skip
        drawn, covered = depths[view], marks[view]
        for cell in range(len(drawn)):
            covered[cell] = 255 if drawn[cell] > 0 else 0
    return centres, starts
