"""A plain baseline, behind the interface of our trackers. It splits no blob and uses no colour."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.blobs import Blobs
from fg_core.volume import Volume

MIN_VOLUME_M3 = 0.015
MIN_AREA = 0.0007


class Found(NamedTuple):
    """A track, with a position in a volume or a box in an image."""

    id: int
    position: Any
    box: Any


def detect(seen: Volume | Blobs) -> Array:
    """(N, 4) boxes of the blobs, or (N, 2) centres of the volume's blobs as seen from above."""
    if isinstance(seen, Blobs):
        return seen.boxes[seen.areas >= MIN_AREA * seen.width * seen.height].astype(float)
    grid, (x, y, _) = seen.grid, seen.indices.T
    top = np.zeros(grid.shape[:2], np.uint8)
    top[x, y] = 1
    count, labels = cv2.connectedComponents(top)
    labels = labels[x, y]
    masses = np.bincount(labels, minlength=count)
    sums = np.stack([np.bincount(labels, axis, count) for axis in (x, y)], axis=1)
    large = masses * grid.voxel_size**3 >= MIN_VOLUME_M3
    return (sums[large] / masses[large, None] + 0.5) * grid.voxel_size + grid.origin[:2]


class NearestNeighbour:
    """Each blob continues the nearest track, within 0.6 m or 50 pixels, that was seen lately."""

    def __init__(self) -> None:
        self._last: dict[int, tuple[float, Array]] = {}
        self._count = 0

    def update(self, seen: Volume | Blobs, time_s: float) -> list[Found]:
        free = {id: at for id, (when, at) in self._last.items() if time_s - when <= 1}
        self._last = {id: self._last[id] for id in free}
        tracks = []
        for row in detect(seen):
            centre, reach = (row[:2] + row[2:] / 2, 50) if len(row) == 4 else (row, 0.6)
            distances = np.linalg.norm(np.reshape(list(free.values()), (-1, 2)) - centre, axis=1)
            if len(free) and distances.min() < reach:
                id = list(free)[distances.argmin()]
                del free[id]
            else:
                id = self._count = self._count + 1
            self._last[id] = time_s, centre
            tracks.append(Found(id, row, row))
        return tracks
