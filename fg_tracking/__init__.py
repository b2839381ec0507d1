"""The trackers of blobs and of volumes, and the events that follow from tracks."""

from functools import cache

import numpy as np

from fg_core.blobs import Blobs
from fg_core.grid import Grid
from fg_core.settings import TrackingSettings
from fg_core.volume import Volume
from fg_core.zone import Zone
from fg_tracking.blobs.tracker import BlobTracker
from fg_tracking.events.monitor import RoomMonitor
from fg_tracking.events.separation import SeparationMonitor, warm_up_separation
from fg_tracking.events.zones import Zones
from fg_tracking.volumes.tracker import VolumeTracker

__all__ = ["BlobTracker", "RoomMonitor", "SeparationMonitor", "VolumeTracker", "Zones", "warm_up"]


@cache
def warm_up(settings: TrackingSettings | None = None) -> None:
    """Compile, or load from the cache, every kernel of both trackers and of the zones."""
    assignment = (settings or TrackingSettings()).assignment
    eager = TrackingSettings(confirm_s=0, min_voxels=1, assignment=assignment)
    grid = Grid((0, 0, 0), (2, 2, 2), 1.0)
    voxel, label = np.zeros((1, 3), np.int16), np.zeros(1, np.int32)
    volume = Volume(0.0, grid, voxel, label, None, np.ones(grid.shape, bool))
    tracks = VolumeTracker(eager).update(volume, 0.0)
    Zones([Zone(name="all", min=(0, 0, 0), max=(2, 2, 2))], grid).update(volume, tracks)
    warm_up_separation()
    box, run = np.ones((1, 4), np.int32), np.ones((1, 3), np.uint16)
    BlobTracker(eager).update(Blobs(0.0, 2, 2, box, label + 1, 1, run, label, None), 0.0)
