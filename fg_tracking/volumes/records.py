"""The records that the volume tracker's steps exchange. Lengths are world metres."""

from typing import NamedTuple

import numpy as np

from fg_core.bodies import COLOUR_BANDS, floor_height_m
from fg_core.grid import Grid, Point
from fg_tracking.kalman import motion_fields
from fg_tracking.volumes.tuning import TUNING

NONE = -1
WHOLE = COLOUR_BANDS
COLOURS = COLOUR_BANDS + 1
"""An object's colours are the bands of a standing body, then the mean of its WHOLE hull."""

COLUMN = np.dtype(
    [
        ("centre", "f4", 2),
        ("low", "f4", 3),
        ("high", "f4", 3),
        ("colour", "f4", 3),  # mean BGR
        ("volume_m3", "f4"),
        ("thickness", "f4"),  # of the foreground in and around it
        ("basin", "i4"),
    ],
    align=True,
)
"""The voxels over one square of the floor."""

DETECTION = np.dtype(
    [
        ("position", "f8", 3),  # of the thick part over the floor, and half way up
        ("low", "f8", 3),
        ("high", "f8", 3),
        ("volume_m3", "f8"),  # 0 if there is no such detection
        ("colours", "f8", (COLOURS, 3)),  # as `appearance.set_colour` writes them
        ("colour_weights", "f8", COLOURS),  # how well each was seen; 1 is in full, for one set
        ("support", "f8"),  # of its standing body
        ("standing", "?"),  # it is a standing body that fusion has fitted
        ("person_like", "?"),  # it has the height, the girth and the head of a person
    ],
    align=True,
)

IDENTITY = np.dtype(
    [
        ("id", "i8"),  # 0 until it is confirmed
        ("age_s", "f8"),
        ("colours", "f8", (COLOURS, 3)),
        ("colour_s", "f8", COLOURS),  # the time that each is a mean over
        ("height_m", "f8"),  # the mean while the bands were learned
        ("person_s", "f8"),  # time looking like a person, less time not
    ],
    align=True,
)
"""Who or what a track is. It can move to another track."""

TRACK = np.dtype(
    [
        ("identity", IDENTITY),
        *motion_fields(3),
        ("extent", "f8", 3),
        ("top", "f8"),
        ("volume_m3", "f8"),
        ("scale", "f8"),  # the length that its motion is in proportion to
        ("standing", "?"),  # as when it was last seen
        ("recent_colours", "f8", (COLOURS, 3)),
        ("recent_colour_s", "f8", COLOURS),
        # This set.
        ("seen", "?"),
        ("merged", "?"),  # it lies in a detection together with another track
        # History.
        ("seen_s", "f8"),
        ("evidence_s", "f8"),  # towards confirmation
        ("lost_s", "f8"),  # counted more slowly while it is hidden
        ("absent_s", "f8"),  # since it was last seen
        ("still_s", "f8"),
        ("rest", "f8", 3),  # where it has been for still_s
        ("origin", "f8", 3),  # where it was first seen
        ("last_seen", "f8", 3),
        ("uncovered", "?"),  # since then, the cameras have lost their view of that place
        ("dormant", "?"),  # no longer reported or matched, but it can be recognised
    ],
    align=True,
)


class Bounds(NamedTuple):
    """The grid, as the kernels take it."""

    low: Point
    high: Point
    floor_m: float
    voxel_m: float
    least_scale_m: float

    @classmethod
    def of(cls, grid: Grid) -> "Bounds":
        """The bounds of `grid`."""
        x, y, z = map(float, grid.origin)
        high = grid.end.tolist()
        scale_m = min((high[2] - z) / 2, TUNING.least_scale_m)
        return cls((x, y, z), tuple(high), floor_height_m(grid), float(grid.voxel_size), scale_m)
