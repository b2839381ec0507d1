"""Other forms of a volume: a floor grid and a surface mesh."""

import math
from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array
from fg_core.grid import Grid
from fg_core.regions import Box
from fg_core.rig import Rig
from fg_core.settings import FloorSettings
from fg_core.volume import Volume, cached_by_coverage

UNKNOWN, FREE, OCCUPIED = -1, 0, 100
BODY_HEIGHT_M = 1.8
SEEN_SHARE = 0.5


def floor_grid(volume: Volume, rig: Rig | None = None, accepted: Sequence[Array] = ()) -> Array:
    """int8 (ny, nx), as in nav_msgs/OccupancyGrid: −1 unknown, 0 free, 100 occupied.

    A cell is free if its column holds nothing occupied or unresolved, and the cameras cover at
    least half of it, up to a person's height. A `rig` limits the column to its `floor` heights, and
    its occluders are occupied. So are the `accepted` things, each (N, 3) voxel indices.
    """
    settings, occluders = (rig.settings.floor, rig.occluders) if rig else (FloorSettings(), ())
    first, end = _layers(volume.grid, settings)
    empty_floors = _empty_floors(volume)
    if (settings, occluders) not in empty_floors:
        empty_floors[settings, occluders] = _empty_floor(volume, settings, occluders)
    floor = empty_floors[settings, occluders].copy()
    solid = floor == OCCUPIED if occluders and len(volume.unresolved) else None
    marks = [(volume.unresolved, UNKNOWN), *((v, OCCUPIED) for v in (volume.indices, *accepted))]
    for voxels, value in marks:
        if end - first < volume.grid.shape[2]:
            voxels = voxels[(voxels[:, 2] >= first) & (voxels[:, 2] < end)]
        floor[voxels[:, 1], voxels[:, 0]] = value
    if solid is not None:
        floor[solid] = OCCUPIED
    return floor


@cached_by_coverage
def _empty_floors(volume: Volume) -> dict[tuple[FloorSettings, tuple[Box, ...]], Array]:
    return {}


def _band(settings: FloorSettings) -> tuple[float, float]:
    low, high = settings.min_height_m, settings.max_height_m
    return -math.inf if low is None else low, math.inf if high is None else high


def _layers(grid: Grid, settings: FloorSettings) -> tuple[int, int]:
    """The first and the end layer that reach into the band of heights."""
    low, high = _band(settings)
    heights, half = grid.axis(2), grid.voxel_size / 2 - 1e-9
    return int(np.sum(heights + half < low)), int(np.sum(heights - half < high))


def _empty_floor(volume: Volume, settings: FloorSettings, occluders: Sequence[Box]) -> Array:
    grid, (low, high) = volume.grid, _band(settings)
    first, end = _layers(grid, settings)
    heights = grid.axis(2)
    end = min(end, max(first + 1, int(np.sum(heights - max(heights[0], 0) < BODY_HEIGHT_M))))
    covered = volume.coverage[:, :, first:end].sum(axis=2)
    floor = np.where(max(SEEN_SHARE * (end - first), 1) <= covered.T, FREE, UNKNOWN)
    for box in occluders:
        if box.max[2] > max(low, grid.origin[2]) and box.min[2] < min(high, grid.end[2]):
            corners = (np.array([box.min, box.max]) - grid.origin) / grid.voxel_size
            (x0, y0, _), (x1, y1, _) = (
                np.floor(corners + np.array([[1e-6], [1 - 1e-6]])).astype(int).clip(0)
            )
            floor[y0:y1, x0:x1] = OCCUPIED
    return floor.astype(np.int8, order="C")


def surface(volume: Volume) -> tuple[Array, Array, Array | None]:
    """The outer faces of the voxels: vertices (V, 3) in metres, quads (Q, 4) wound anticlockwise as
    seen from outside, and BGR (V, 3) for the vertices if the volume has colour."""
    padded = np.add(volume.grid.shape, 2)
    strides = np.array([padded[1] * padded[2], padded[2], 1])
    keys = (volume.indices + 1) @ strides
    # Only the pages around the voxels are ever touched.
    table = np.zeros(padded.prod(), np.int32)
    table[keys] = 1
    quads, owners = [], []
    for axis in range(3):
        along, u, v = np.roll(strides, -axis)
        ring = np.array([0, u, u + v, v])
        for step, offsets in ((along, ring + along), (-along, ring[::-1])):
            bare = np.flatnonzero(table[keys + step] == 0)
            quads.append(keys[bare, None] + offsets)
            owners.append(bare)

    # Of the quads that share a corner, one is left in the table to stand for it.
    corners = np.concatenate(quads).ravel()
    table[corners] = places = np.arange(len(corners), dtype=np.int32)
    chosen = np.flatnonzero(table[corners] == places)
    table[corners[chosen]] = places[: len(chosen)]
    indices = np.stack(np.unravel_index(corners[chosen], tuple(padded)), axis=1)
    colours = (
        None if volume.colours is None else volume.colours[np.concatenate(owners)[chosen // 4]]
    )
    return volume.grid.centres(indices - 1.5), table[corners].reshape(-1, 4), colours
