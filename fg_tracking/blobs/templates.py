"""A track's temporal template (thesis §5.6.1). Lengths are pixels, with x right and y down."""

import numpy as np

from fg_tracking.blobs.shapes import BANDS
from fg_tracking.kalman import motion_fields

X, Y = 0, 1
NONE = -1
FEATURES = 6
"""Size, ellipse ratio, orientation, dominant colour, height and colour bands."""

TRACK = np.dtype(
    [
        ("id", "i8"),  # 0 until it is confirmed
        *motion_fields(2),
        ("trend", "f8", 2),  # long-term velocity (§5.6.3)
        ("scale", "f8"),  # the length that its motion is in proportion to
        # Appearance, as in SHAPE.
        ("extent", "f8", 2),
        ("mass", "f8"),
        ("ratio", "f8"),
        ("axis", "f8", 2),
        ("dominant", "f8", 3),
        ("bands", "f8", (BANDS, 3)),
        ("band_spread", "f8", BANDS),
        ("feature_var", "f8", FEATURES),
        ("clear_s", "f8"),  # time seen whole and alone
        ("colour_s", "f8"),  # the time that its colours are a mean of
        # This frame.
        ("seen", "?"),
        ("broken", "?"),  # seen as pieces that do not touch
        ("cut_off", "?"),  # seen alone, at the edge of the image
        ("partner", "i8"),  # the index of a track that it shares a detection with, or NONE
        ("group_low", "f8", 2),  # the corners of the detections that it shares
        ("group_high", "f8", 2),
        # History.
        ("age_s", "f8"),
        ("evidence_s", "f8"),  # towards confirmation
        ("lost_s", "f8"),  # counted more slowly while it is hidden
        ("still_s", "f8"),
        ("rest", "f8", 2),  # where it has been for still_s
        ("origin", "f8", 2),  # where it was first seen
        ("last_seen", "f8", 2),
        ("neighbour", "i8"),  # the id of a track that it has been beside ever since it appeared
        ("joined_s", "f8"),  # how long it has shared a detection with that one
        ("came_first", "?"),  # it appeared in an empty image, so it is no piece of another
        ("was_blind", "?"),  # the camera has been blind since it was seen, so it may be anywhere
        ("leaving", "?"),  # it was last seen moving out over the edge of the image
        ("dormant", "?"),  # no longer reported or matched, but its id may be given back
    ],
    align=True,
)
