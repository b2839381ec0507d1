"""Silhouettes resampled so that whatever stands upright is a rectangle.

A panorama's columns are directions about the vertical through the camera, and its rows are
elevations. Lens, tilt and roll drop out, so the foreground within a body is four reads of an
integral image, from a wall or from the ceiling.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import inline, kernel
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.geometry.projector import VoxelProjector
from fg_volumetric.objects.tuning import TUNING

VIEWPOINT = np.dtype(
    [
        ("eye", "f8", 3),  # world metres
        ("forward", "f8", 2),  # the unit vector over the floor that azimuths are counted from
        ("first", "f8", 2),  # the azimuth and elevation at the outer corner of cell (0, 0)
        ("scale", "f8"),  # cells for each unit of azimuth or elevation
        ("size", "i8", 2),  # columns and rows
    ],
    align=True,
)
_OUTSIDE = -1
FULL = 255
_STRETCH = FULL / TUNING.certain_level


class Panoramas(NamedTuple):
    """The views of one set. Images are indexed [view, column, row], and padded to one size."""

    viewpoints: Array
    """(V,) VIEWPOINT."""
    foreground: Array
    """uint8 probability; 0 where a cell counts neither for nor against an object."""
    background: Array
    """int32 integral image of 255 − probability, without those cells."""
    covers: Array
    """uint8 how many of the chosen shapes cover each cell."""
    column_sums: Array
    """int32 the foreground that no shape covers, summed along each column."""
    unexplained: Array
    """int32 integral image of the same."""
    sources: Array
    """int32 the flat number of the silhouette's cell that each cell shows, or −1."""


class PanoramaSampler:
    """Makes the panoramas of set after set, in arrays that it reuses."""

    def __init__(self) -> None:
        self._projectors: list[VoxelProjector] = []
        self._panoramas: Panoramas
        self._tables: WeakKeyDictionary[VoxelProjector, tuple[Array, Array]] = WeakKeyDictionary()

    def sample(self, views: Sequence[HullProjection]) -> Panoramas:
        """Panoramas with nothing explained yet, valid until the next call.

        Patches count neither for nor against an object, and nor does background on blind cells.
        """
        projectors = [view.projector for view in views]
        if projectors != self._projectors:
            self._projectors, self._panoramas = projectors, self._allocate(projectors)
        for index, view in enumerate(views):
            blind = view.patches if view.silhouette.blind is None else view.silhouette.blind
            _resample(self._panoramas, index, view.silhouette.mean, view.patches, blind)
        return self._panoramas

    def _allocate(self, projectors: Sequence[VoxelProjector]) -> Panoramas:
        for projector in projectors:
            if projector not in self._tables:
                viewpoint = np.array([_viewpoint(projector)], VIEWPOINT)
                self._tables[projector] = viewpoint, _source_cells(viewpoint[0], projector)
        viewpoints = np.zeros(len(projectors), VIEWPOINT)
        for view, projector in enumerate(projectors):
            viewpoints[view] = self._tables[projector][0][0]
        columns, rows = viewpoints["size"].max(axis=0)
        cells, sums = (len(projectors), columns, rows), (len(projectors), columns + 1, rows + 1)
        sources = np.full(cells, _OUTSIDE, np.int32)
        for projector, padded in zip(projectors, sources, strict=True):
            table = self._tables[projector][1]
            padded[: table.shape[0], : table.shape[1]] = table
        return Panoramas(
            viewpoints,
            foreground=np.zeros(cells, np.uint8),
            background=np.zeros(sums, np.int32),
            covers=np.zeros(cells, np.uint8),
            column_sums=np.zeros(sums, np.int32),
            unexplained=np.zeros(sums, np.int32),
            sources=sources,
        )


@inline
def bearing(viewpoint: Any, x: float, y: float) -> tuple[float, float]:
    """The fractional column of a point of the floor, and its distance over the floor in metres."""
    dx, dy = x - viewpoint.eye[0], y - viewpoint.eye[1]
    ahead = dx * viewpoint.forward[0] + dy * viewpoint.forward[1]
    left = dy * viewpoint.forward[0] - dx * viewpoint.forward[1]
    distance = math.sqrt(dx * dx + dy * dy) + 1e-9
    return (_atan2(left, ahead) - viewpoint.first[0]) * viewpoint.scale, distance


@inline
def row_of(viewpoint: Any, z: float, distance: float) -> float:
    """The fractional row of a point at height `z`. Rows count upwards."""
    # From −1 below the camera to 1 above it, like the angle but cheaper.
    rise = z - viewpoint.eye[2]
    return (rise / (max(distance, 1e-9) + abs(rise)) - viewpoint.first[1]) * viewpoint.scale


@inline
def edge(viewpoint: Any, axis: int, place: float) -> int:
    """The border between cells that is nearest to a fractional column (axis 0) or row (1)."""
    return int(min(max(place + 0.5, 0.0), viewpoint.size[axis]))


@inline
def box_sum(integral: Array, view: int, left: int, right: int, bottom: int, top: int) -> int:
    """The sum within columns [left, right) and rows [bottom, top)."""
    v, a, b = np.uint32(view), np.uint32(left), np.uint32(right)
    low, high = np.uint32(bottom), np.uint32(top)
    return integral[v, b, high] - integral[v, b, low] - integral[v, a, high] + integral[v, a, low]


@kernel
def update_sums(panoramas: Panoramas, view: int, left: int, right: int) -> None:
    """Bring `column_sums` and `unexplained` up to date after `covers` changed in these columns."""
    columns, rows = panoramas.viewpoints[view].size
    for column in range(left, right):
        foreground, covers = panoramas.foreground[view, column], panoramas.covers[view, column]
        sums, total = panoramas.column_sums[view, column], np.int32(0)
        for row in range(rows):
            total += np.int32(foreground[row] * (covers[row] == 0))
            sums[row + 1] = total
    if left < right:
        _integrate(panoramas.column_sums[view], left, columns, panoramas.unexplained[view])


@kernel
def _integrate(sums: Array, first: int, columns: int, integral: Array) -> None:
    """Add up the columns' sums from left to right, from column `first` on."""
    stride = np.uint64(sums.shape[1])
    own, total = sums.reshape(-1), integral.reshape(-1)
    for at in range(np.uint64(first) * stride, np.uint64(columns) * stride):
        total[at + stride] = total[at] + own[at]


@inline
def _atan2(y: float, x: float) -> float:
    """Within 0.0002 rad, by a polynomial, which is several times as fast as the library's."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + 1e-30)
    square = ratio * ratio
    angle = ratio * (0.999214 + square * (-0.321175 + square * (0.146264 - square * 0.038986)))
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    return math.copysign(math.pi - angle if x < 0 else angle, y)


@kernel
def _resample(panoramas: Panoramas, view: int, mean: Image, patches: Image, blind: Image) -> None:
    # Each cell's foreground and background level in one word, after a first that stands for none.
    levels = np.zeros(mean.size + 1, np.uint16)
    means, on_patch, is_blind, own = mean.ravel(), patches.ravel(), blind.ravel(), levels[1:]
    for cell in range(len(means)):
        level = np.uint16(min(np.float32(means[cell]) * np.float32(_STRETCH), np.float32(FULL)))
        missing = np.uint16(0 if is_blind[cell] else FULL - level)
        own[cell] = 0 if on_patch[cell] else level | missing << 8
    columns, rows = panoramas.viewpoints[view].size
    sources, foreground = panoramas.sources[view], panoramas.foreground[view]
    background, sums = panoramas.background[view], panoramas.column_sums[view]
    for column in range(columns):
        shown = missed = np.int32(0)
        for row in range(rows):
            both = levels[np.uint32(sources[column, row] + 1)]
            shown, missed = np.int32(shown + (both & FULL)), np.int32(missed + (both >> 8))
            foreground[column, row], sums[column, row + 1] = both & FULL, shown
            background[column + 1, row + 1] = background[column, row + 1] + missed
    panoramas.covers[view].fill(0)
    _integrate(sums, 0, columns, panoramas.unexplained[view])


def _viewpoint(projector: VoxelProjector) -> tuple[Any, ...]:
    """A VIEWPOINT that holds what the camera sees of the grid and of a margin around it."""
    grid, eye, axis = projector.blocks.grid, projector.eye, projector.camera.pose.R[2]
    heading = math.atan2(axis[1], axis[0])
    extent = grid.end - grid.origin
    margin = min(TUNING.outside_m, extent.max() / 2) * np.array([1, 1, 0])
    steps = np.linspace(grid.origin - margin, grid.end + margin, TUNING.probes_per_side).T
    points = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 3)
    rays = points[projector.camera.sees(points)] - eye
    forward = (math.cos(heading), math.sin(heading))
    if not len(rays):
        return eye, forward, (0, 0), 1, (1, 1)
    azimuth = (np.arctan2(rays[:, 1], rays[:, 0]) - heading + np.pi) % (2 * np.pi) - np.pi
    elevation = rays[:, 2] / (np.hypot(rays[:, 0], rays[:, 1]) + np.abs(rays[:, 2]) + 1e-12)
    angles = np.stack([azimuth, elevation], axis=1)
    low, high = angles.min(axis=0), angles.max(axis=0)
    cell_m = min(TUNING.panorama_cell_m, extent.max() / TUNING.least_panorama_cells)
    scale = float(np.median(np.linalg.norm(rays, axis=1))) / cell_m
    scale = min(scale, math.sqrt(TUNING.most_panorama_cells / max(np.prod(high - low), 1e-12)))
    return eye, forward, low, scale, np.maximum(np.ceil((high - low) * scale), 1)


def _source_cells(viewpoint: Any, projector: VoxelProjector) -> Array:
    """(columns, rows) the camera's cell in each direction; −1 outside it or on ignored pixels."""
    azimuth, elevation = (
        (np.arange(count) + 0.5) / viewpoint["scale"] + first
        for count, first in zip(viewpoint["size"], viewpoint["first"], strict=True)
    )
    azimuth = azimuth[:, None] + math.atan2(*viewpoint["forward"][::-1])
    level = 1 - np.abs(elevation)
    rays = np.broadcast_arrays(np.cos(azimuth) * level, np.sin(azimuth) * level, elevation)
    pixels = projector.camera.project(projector.eye + np.stack(rays, axis=-1))
    inside = projector.camera.intrinsics.contains(pixels)
    u, v = np.moveaxis(np.where(inside[..., None], pixels + 0.5, 0).astype(np.int32), -1, 0)
    if projector.ignored is not None:
        inside &= projector.ignored[v, u] == 0
    cells = (v >> projector.shift) * projector.cells[1] + (u >> projector.shift)
    return np.where(inside, cells, _OUTSIDE)
