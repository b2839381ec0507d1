"""Other forms of a volume: a floor grid and a surface mesh."""

import numpy as np

from fg_core.arrays import Array
from fg_core.volume import Volume, while_known_lasts

UNKNOWN, FREE, OCCUPIED = -1, 0, 100
BODY_HEIGHT_M = 1.8
SEEN_SHARE = 0.5


def floor_grid(volume: Volume) -> Array:
    """int8 (ny, nx), as in nav_msgs/OccupancyGrid: −1 unknown, 0 free, 100 occupied.

    A cell is free if its column holds nothing and is known for at least half of a person's height.
    """
    floor = _empty_floor(volume).copy()
    floor[volume.indices[:, 1], volume.indices[:, 0]] = OCCUPIED
    return floor


@while_known_lasts
def _empty_floor(volume: Volume) -> Array:
    heights = volume.grid.axis(2)
    layers = max(1, int(np.sum(heights - max(heights[0], 0) < BODY_HEIGHT_M)))
    seen = volume.known[:, :, :layers].sum(axis=2) >= SEEN_SHARE * layers
    return np.where(seen.T, FREE, UNKNOWN).astype(np.int8, order="C")


def surface(volume: Volume) -> tuple[Array, Array, Array | None]:
    """The outer faces of the voxels: vertices (V, 3) in metres, quads (Q, 4) wound anticlockwise as
    seen from outside, and BGR (V, 3) for the vertices if the volume has colour."""
    padded = np.add(volume.grid.shape, 2)
    strides = np.array([padded[1] * padded[2], padded[2], 1])
    keys = (volume.indices + 1) @ strides
    quads, owners = [], []
    for axis in range(3):
        along, u, v = np.roll(strides, -axis)
        ring = np.array([0, u, u + v, v])
        for step, corners in ((along, ring + along), (-along, ring[::-1])):
            bare = np.flatnonzero(~np.isin(keys + step, keys))
            quads.append(keys[bare, None] + corners)
            owners.append(bare)
    corners, first, numbers = np.unique(
        np.concatenate(quads), return_index=True, return_inverse=True
    )
    vertices = volume.grid.centres(np.stack(np.unravel_index(corners, tuple(padded)), axis=1) - 1.5)
    colours = None if volume.colours is None else volume.colours[np.concatenate(owners)[first // 4]]
    return vertices, numbers.reshape(-1, 4).astype(np.int32), colours
