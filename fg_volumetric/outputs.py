"""Other forms of a volume: a floor grid and a surface mesh."""

import numpy as np

from fg_core.arrays import Array
from fg_core.volume import Volume, cached_by_coverage

UNKNOWN, FREE, OCCUPIED = -1, 0, 100
BODY_HEIGHT_M = 1.8
SEEN_SHARE = 0.5


def floor_grid(volume: Volume) -> Array:
    """int8 (ny, nx), as in nav_msgs/OccupancyGrid: −1 unknown, 0 free, 100 occupied.

    A cell is free if its column holds nothing occupied or unresolved, and the cameras cover it for
    at least half of a person's height.
    """
    floor = _empty_floor(volume).copy()
    floor[volume.unresolved[:, 1], volume.unresolved[:, 0]] = UNKNOWN
    floor[volume.indices[:, 1], volume.indices[:, 0]] = OCCUPIED
    return floor


@cached_by_coverage
def _empty_floor(volume: Volume) -> Array:
    heights = volume.grid.axis(2)
    layers = max(1, int(np.sum(heights - max(heights[0], 0) < BODY_HEIGHT_M)))
    seen = volume.coverage[:, :, :layers].sum(axis=2) >= SEEN_SHARE * layers
    return np.where(seen.T, FREE, UNKNOWN).astype(np.int8, order="C")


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
