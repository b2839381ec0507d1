"""Tracks and volumes that are written down, not tracked."""

import numpy as np

from fg_core.grid import Grid
from fg_core.tracks import Track3D
from fg_core.volume import Volume

GRID = Grid((0, 0, 0), (40, 40, 20), 0.1)
SEEN = np.ones(GRID.shape, bool)


def volume(indices=(), coverage=SEEN, time_s=0.0, unresolved=()):
    indices, unresolved = (np.array(v, np.int16).reshape(-1, 3) for v in (indices, unresolved))
    labels = np.zeros(len(indices), np.int32)
    return Volume(time_s, GRID, indices, labels, None, coverage, unresolved)


def person(x, y=1.5, coasting=False, height=1.7, id=7, velocity=(0, 0, 0), **kind):
    size, centre = (0.4, 0.4, height), (x, y, height / 2)
    return Track3D(id, centre, velocity, size, height, np.eye(3), 1, 0, coasting, **kind)


def thing(x, y=1.5, may_be_person=False, **fields):
    return person(
        x, y, **{"height": 0.4, "id": 8, **fields}, kind="thing", may_be_person=may_be_person
    )
