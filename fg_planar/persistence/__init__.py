"""How long each part of a view has stayed as it is, and the things left behind (thesis §5.5)."""

from functools import cache

import numpy as np

from fg_planar.persistence.analysis import PersistenceAnalysis, analyse
from fg_planar.persistence.record import PersistenceRecord, Snapshot
from fg_planar.persistence.tree import PartitionTree

__all__ = [
    "PartitionTree",
    "PersistenceAnalysis",
    "PersistenceRecord",
    "Snapshot",
    "analyse",
    "warm_up",
]


@cache
def warm_up() -> None:
    """Compile every kernel, or load it from the cache."""
    record = PersistenceRecord()
    image = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
    for time_s in (0.0, 1.0):
        record.update(image, time_s)
    analyse(record.snapshot())
