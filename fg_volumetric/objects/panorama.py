"""Silhouettes resampled so that whatever stands upright is a rectangle.

A panorama's columns are directions about the vertical through the camera, and its rows are
elevations. Lens, tilt and roll drop out, so the foreground within a body is two reads of a
running sum for each of its columns, from a wall or from the ceiling.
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
_CERTAIN = np.uint8(TUNING.certain_level)
_STRETCH = np.uint16(math.ceil(256 * FULL / TUNING.certain_level))
"""In 256ths."""
_HALF = 16
_LOW = (1 << _HALF) - 1
_MOST_ROWS = _LOW // FULL - 1
"""So that the sum of a column fits half a word."""
_GROUP = 4
"""A silhouette's cells are compared with the last set's this many at a time, as one word."""


class Panoramas(NamedTuple):
    """The views of one set. Images are indexed [view, column, row], and padded to one size."""

    viewpoints: Array
    """(V,) VIEWPOINT."""
    foreground: Array
    """uint8 probability; 0 where a cell counts neither for nor against an object."""
    covers: Array
    """uint8 how many of the chosen shapes cover each cell."""
    sums: Array
    """uint32 running sums up each column, from 0: in the low half of the foreground that no body
    covers, and in the high half of the background, 255 − probability."""
    stale: Array
    """(V, columns) bool: the sums are not those of the bare silhouette."""
    sources: Array
    """int32 the flat number of the silhouette's cell that each cell shows, or −1."""


class _Table(NamedTuple):
    """How one camera's silhouette maps to its panorama."""

    viewpoint: Array
    sources: Array
    reach: Array
    """(groups, 2) the columns [first, end) that each group of the silhouette's cells shows in."""


class PanoramaSampler:
    """Makes the panoramas of set after set, and resamples only the columns that have changed."""

    def __init__(self) -> None:
        self._projectors: list[VoxelProjector] = []
        self._panoramas: Panoramas
        self._tables: WeakKeyDictionary[VoxelProjector, _Table] = WeakKeyDictionary()
        self._memories: list[tuple[Array, Array]] = []
        """For each view, its table's `reach`, and the levels of its last silhouette."""

    def sample(self, views: Sequence[HullProjection]) -> Panoramas:
        """Panoramas with nothing explained yet, valid until the next call.

        Patches count neither for nor against an object, and nor does background on blind cells.
        """
        projectors = [view.projector for view in views]
        if projectors != self._projectors:
            self._allocate(projectors)
        arrays = self._panoramas[1:]
        for index, view in enumerate(views):
            mean, patches, blind = view.silhouette.mean, view.patches, view.silhouette.blind
            blind = patches if blind is None else blind
            _resample(mean, patches, blind, *self._memories[index], index, *arrays)
        return self._panoramas

    def _allocate(self, projectors: list[VoxelProjector]) -> None:
        for projector in projectors:
            if projector not in self._tables:
                self._tables[projector] = _table(projector)
        tables = [self._tables[projector] for projector in projectors]
        viewpoints = np.zeros(len(tables), VIEWPOINT)
        for view, table in enumerate(tables):
            viewpoints[view] = table.viewpoint[0]
        columns, rows = viewpoints["size"].max(axis=0)
        cells = len(tables), columns, rows
        sources = np.full(cells, _OUTSIDE, np.int32)
        for table, padded in zip(tables, sources, strict=True):
            padded[: table.sources.shape[0], : table.sources.shape[1]] = table.sources
        self._projectors = projectors
        self._memories = [(t.reach, np.zeros(len(t.reach) * _GROUP, np.uint16)) for t in tables]
        self._panoramas = Panoramas(
            viewpoints,
            foreground=np.zeros(cells, np.uint8),
            covers=np.zeros(cells, np.uint8),
            sums=np.zeros((len(tables), columns, rows + 1), np.uint32),
            stale=np.zeros(cells[:2], bool),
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
    return int(np.int32(min(max(place + 0.5, 0.0), viewpoint.size[axis])))


@inline
def strip_sums(sums: Array, view: int, column: int, bottom: int, top: int) -> tuple[int, int]:
    """The unexplained foreground, and the background, in rows [bottom, top) of one column."""
    v, c = np.uint32(view), np.uint32(column)
    both = int(np.int64(sums[v, c, np.uint32(top)] - sums[v, c, np.uint32(bottom)]))
    return both & _LOW, both >> _HALF


@inline
def update_sums(
    foreground: Array, covers: Array, sums: Array, view: int, column: int, first_row: int
) -> None:
    """Bring a column's sums up to date after `covers` has changed from `first_row` up."""
    v, c = np.uint32(view), np.uint32(column)
    total = sums[v, c, np.uint32(first_row)] & _LOW
    for row in range(np.uint32(first_row), np.uint32(foreground.shape[2])):
        total += foreground[v, c, row] * (covers[v, c, row] == 0)
        above = np.uint32(row + 1)
        sums[v, c, above] = sums[v, c, above] & _LOW << _HALF | total


@inline
def _atan2(y: float, x: float) -> float:
    """Within 0.0002 rad, by a polynomial, which is several times as fast as the library's."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + 1e-30)
    square = ratio * ratio
    angle = ratio * (0.999214 + square * (-0.321175 + square * (0.146264 - square * 0.038986)))
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    return math.copysign(math.pi - angle if x < 0 else angle, y)


@kernel
def _resample(
    mean: Image,
    patches: Image,
    blind: Image,
    reach: Array,
    levels: Array,
    view: int,
    foreground: Array,
    covers: Array,
    sums: Array,
    stale: Array,
    sources: Array,
) -> None:
    """Bring one view up to date. `levels` holds each cell's foreground in its low byte and its
    background in its high byte, and ends in a 0 for the cells outside the image."""
    changes = _update_levels(
        mean.ravel(), patches.ravel(), blind.ravel(), levels, reach, stale.shape[1]
    )
    v, none, changed = np.uint32(view), np.uint32(len(levels) - 1), 0
    for column in range(np.uint32(stale.shape[1])):
        changed += changes[column]
        if changed or stale[v, column]:
            total, stale[v, column] = np.uint32(0), False
            for row in range(np.uint32(sources.shape[2])):
                both = levels[min(np.uint32(sources[v, column, row]), none)]
                total = np.uint32(total + (both & FULL | both >> 8 << _HALF))
                foreground[v, column, row], sums[v, column, np.uint32(row + 1)] = both & FULL, total
    covers[view].fill(0)


@kernel
def _update_levels(
    means: Array, on_patch: Array, is_blind: Array, levels: Array, reach: Array, columns: int
) -> Array:
    """Returns, by column, the steps in the number of changed groups that show in it."""
    new = np.zeros(len(levels), np.uint16)
    for cell in range(len(means)):
        stretched = np.uint16(np.uint16(min(means[cell], _CERTAIN)) * _STRETCH)
        level = np.uint16(stretched >> 8)
        missing = np.uint16(np.uint16(FULL - level) * np.uint16(is_blind[cell] == 0))
        new[cell] = np.uint16(level | missing << 8) * np.uint16(on_patch[cell] == 0)
    changes = np.zeros(columns + 1, np.int32)
    before, after = levels.view(np.uint64), new.view(np.uint64)
    for group in range(len(after)):
        if before[group] != after[group]:
            before[group] = after[group]
            changes[reach[group, 0]] += 1
            changes[reach[group, 1]] -= 1
    return changes


def _table(projector: VoxelProjector) -> _Table:
    viewpoint = np.array([_viewpoint(projector)], VIEWPOINT)
    sources = _source_cells(viewpoint[0], projector)
    # The last group is padding, which never changes.
    reach = np.full((-(-math.prod(projector.cells) // _GROUP) + 1, 2), len(sources), np.uint32)
    columns, rows = np.nonzero(sources != _OUTSIDE)
    groups, columns = sources[columns, rows] // _GROUP, columns.astype(np.uint32)
    np.minimum.at(reach[:, 0], groups, columns)
    reach[groups, 1] = 0
    np.maximum.at(reach[:, 1], groups, columns + 1)
    return _Table(viewpoint, sources, reach)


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
    scale = min(scale, _MOST_ROWS / max(high[1] - low[1], 1e-12))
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
