"""Ghosts: hull where the cones of real objects cross or graze in empty space.

The hull around each fitted body is real. The rest is cut into parts by a watershed, and a part is
a ghost if the bodies and the other parts already explain its pixels. No model of shape is used for
that, so a chair, a robot or someone lying down stays.
"""

import math
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.bodies import floor_height_m
from fg_core.grid import Grid
from fg_core.jit import kernel
from fg_core.watershed import watershed
from fg_volumetric.objects.bodies import FittedBodies
from fg_volumetric.objects.body_hulls import Corner, assign_runs
from fg_volumetric.objects.components import BOTTOM, TOP, Parts, X, Y
from fg_volumetric.objects.panorama import FULL, Panoramas, bearing, edge, row_of
from fg_volumetric.objects.tuning import TUNING

_NO_ROW = 30_000


class GhostFilter:
    """Finds the ghosts of each set, and remembers where real parts stood."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        x, y, z = map(float, grid.origin)
        self._corner = (x, y, z, float(grid.voxel_size))
        self._end = grid.end.astype(float)
        self._shift = max(0, round(math.log2(TUNING.column_m / grid.voxel_size)))
        self._last_real_at = np.full(grid.shape[:2], -1, np.int64)
        """For each column, the number of the last set in which it held a real part."""
        self._set = 0

    def split(self, runs: Array, fit: FittedBodies) -> tuple[Parts, Array]:
        """The hull's parts, and for each whether it is real. It changes the fit's panoramas."""
        bodies, panoramas = fit.bodies, fit.panoramas
        shape = (self._grid.shape[0] >> self._shift) + 3, (self._grid.shape[1] >> self._shift) + 3
        floor = floor_height_m(self._grid)
        groups = assign_runs(fit, runs, self._corner, self._end, floor)
        _group_rest(runs, len(bodies), self._shift, shape, groups)
        parts, self._set = Parts(runs, groups, self._grid.shape[:2]), self._set + 1
        of_body = groups < len(bodies)
        return parts, _real_parts(
            panoramas, runs, parts.of_run, parts.count, of_body, self._corner,
            self._last_real_at, self._set,
        )  # fmt: skip


@kernel
def _group_rest(runs: Array, first: int, shift: int, shape: tuple[int, int], groups: Array) -> None:
    """Give each run of group −1 the number `first` + its basin."""
    rest, places, count = np.empty(len(runs), np.int32), np.empty(len(runs), np.int32), 0
    heights = np.empty((3, len(runs)), np.float32)
    for run in range(len(runs)):
        rest[count] = run
        places[count] = ((runs[run, X] >> shift) + 1) * shape[1] + (runs[run, Y] >> shift) + 1
        heights[0, count] = runs[run, TOP] - runs[run, BOTTOM]
        heights[1, count], heights[2, count] = runs[run, BOTTOM], runs[run, TOP]
        count += groups[run] < 0
    masses, bottoms, tops = heights[0, :count], heights[1, :count], heights[2, :count]
    for n, basin in enumerate(watershed(places[:count], masses, bottoms, tops, shape)[0]):
        groups[rest[n]] = first + basin


@kernel
def _real_parts(
    panoramas: Panoramas,
    runs: Array,
    parts: Array,
    count: int,
    of_body: Array,
    corner: Corner,
    last_real_at: Array,
    now: int,
) -> Array:
    """Bool for each part. Ghosts go one at a time, the least supported first, and leave their
    pixels to the others, so one of two parts that hide each other always stays."""
    sizes, familiar, is_body = np.zeros(count), np.zeros(count), np.zeros(count, np.bool_)
    for run, part in enumerate(parts):
        length = runs[run, TOP] - runs[run, BOTTOM]
        sizes[part] += length
        familiar[part] += length * (last_real_at[runs[run, X], runs[run, Y]] == now - 1)
        is_body[part] = of_body[run]
    strips, starts = _part_strips(panoramas.viewpoints, runs, parts, count, corner)
    real, needed, support = sizes >= TUNING.least_voxels, np.zeros(count), np.zeros(count)
    for part in range(count):
        if real[part]:
            _cover(panoramas.covers, strips[starts[part] : starts[part + 1]], 1)
    for part in range(count):
        familiar[part] /= sizes[part]
        if real[part] and not is_body[part]:
            own, whole = _areas(panoramas, strips[starts[part] : starts[part + 1]])
            usual = TUNING.own_share * sizes[part] ** (2 / 3) * corner[3] ** 2
            needed[part] = min(usual, TUNING.unshared_share * whole)
            needed[part] *= 1 - TUNING.familiar_discount * familiar[part]
            if own < needed[part]:
                # Where either of two parts could be the ghost, it is the new one.
                support[part] = own / needed[part] + familiar[part] - 3
    while count and support.min() < 0:
        part = np.argmin(support)
        support[part], own_strips = 0, strips[starts[part] : starts[part + 1]]
        if _areas(panoramas, own_strips)[0] < needed[part]:
            real[part] = False
            _cover(panoramas.covers, own_strips, -1)
    for run, part in enumerate(parts):
        if real[part] and not is_body[part]:
            last_real_at[runs[run, X], runs[run, Y]] = now
    return real


_STRIP = np.dtype(
    [("panorama", "u2"), ("column", "u2"), ("bottom", "u2"), ("top", "u2"), ("cell_m2", "f4")],
    align=True,
)
"""The rows [bottom, top) that a part covers in one column of one panorama."""


@kernel
def _rectangles(viewpoint: Any, places: Array, size: float, out: Array) -> None:
    """Fill `out` (4, runs) with the left, right, bottom and top edge of each run in one panorama.
    `places` (4, runs) has their x, y, lowest z and highest z in metres."""
    for run in range(places.shape[1]):
        column, distance = bearing(viewpoint, places[X, run], places[Y, run])
        half = size / 2 / distance * viewpoint.scale
        out[0, run], out[1, run] = (
            edge(viewpoint, 0, column - half),
            edge(viewpoint, 0, column + half),
        )
        out[2, run] = edge(viewpoint, 1, row_of(viewpoint, places[BOTTOM, run], distance))
        out[3, run] = edge(viewpoint, 1, row_of(viewpoint, places[TOP, run], distance))


@kernel
def _part_strips(
    viewpoints: Array, runs: Array, parts: Array, count: int, corner: Corner
) -> tuple[Array, Array]:
    """The strips of all parts, and (count + 1,) where each part's start."""
    ends, places, size = np.zeros(count + 1, np.int64), np.empty((4, len(runs))), corner[3]
    for part in parts:
        ends[part + 1] += 1
    for part in range(count):
        ends[part + 1] += ends[part]
    for run, part in enumerate(parts):
        at, ends[part] = ends[part], ends[part] + 1
        places[X, at], places[Y, at] = (
            corner[0] + (runs[run, X] + 0.5) * size,
            corner[1] + (runs[run, Y] + 0.5) * size,
        )
        places[BOTTOM, at], places[TOP, at] = (
            corner[2] + runs[run, BOTTOM] * size,
            corner[2] + runs[run, TOP] * size,
        )
    edges, width = np.empty((len(viewpoints), 4, len(runs)), np.uint32), 1
    for view, viewpoint in enumerate(viewpoints):
        _rectangles(viewpoint, places, size, edges[view])
        width = max(width, viewpoint.size[0])
    bottoms, tops = np.full(width, _NO_ROW, np.uint32), np.zeros(width, np.uint32)
    strips, starts = np.empty(width * len(viewpoints), _STRIP), np.zeros(count + 1, np.int64)
    found = 0
    for part in range(count):
        if len(strips) - found < width * len(viewpoints):
            strips = np.concatenate((strips, strips))
        first = ends[part - 1] if part else 0
        for view, viewpoint in enumerate(viewpoints):
            least, most = np.uint32(width), np.uint32(0)
            for run in range(np.uint32(first), np.uint32(ends[part])):
                left, right, bottom, top = (
                    edges[view, 0, run],
                    edges[view, 1, run],
                    edges[view, 2, run],
                    edges[view, 3, run],
                )
                least, most = min(least, left), max(most, right)
                while left < right:
                    bottoms[left], tops[left] = min(bottoms[left], bottom), max(tops[left], top)
                    left = np.uint32(left + 1)
            distance = bearing(viewpoint, places[X, first], places[Y, first])[1]
            slant = distance + abs(places[BOTTOM, first] - viewpoint.eye[2])
            for at in range(least, most):
                strip = strips[found]
                strip.panorama, strip.column = view, at
                strip.bottom, strip.top = bottoms[at], tops[at]
                strip.cell_m2 = distance * slant / viewpoint.scale**2
                found += bottoms[at] < tops[at]
                bottoms[at], tops[at] = _NO_ROW, 0
        starts[part + 1] = found
    return strips, starts


@kernel
def _cover(covers: Array, strips: Array, change: int) -> None:
    for strip in strips:
        for row in range(strip.bottom, strip.top):
            covers[strip.panorama, strip.column, np.uint32(row)] += change


@kernel
def _areas(panoramas: Panoramas, strips: Array) -> tuple[float, float]:
    """The foreground, in m², that only this part covers; and all that it covers."""
    foreground, covers = panoramas.foreground, panoramas.covers
    own_m2 = whole_m2 = 0.0
    for strip in strips:
        own = whole = 0
        for row in range(strip.bottom, strip.top):
            level = foreground[strip.panorama, strip.column, np.uint32(row)]
            whole += level
            own += level * (covers[strip.panorama, strip.column, np.uint32(row)] == 1)
        own_m2, whole_m2 = own_m2 + own * strip.cell_m2, whole_m2 + whole * strip.cell_m2
    return own_m2 / FULL, whole_m2 / FULL
