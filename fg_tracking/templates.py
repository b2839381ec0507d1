"""A track's temporal template (thesis §5.6.1). Lengths are voxels or pixels."""

import numpy as np

from fg_tracking.shapes import BANDS

SIZE, RATIO, ORIENTATION, DOMINANT, HEIGHT, COLOUR = range(6)
FEATURES = 6

TRACK = np.dtype(
    [
        ("id", "i8"),  # 0 until it is confirmed
        # Motion: one Kalman filter for each axis.
        ("position", "f8", 3),
        ("velocity", "f8", 3),
        ("trend", "f8", 3),  # long-term velocity (§5.6.3)
        ("position_var", "f8", 3),
        ("cross_var", "f8", 3),
        ("velocity_var", "f8", 3),
        ("scale", "f8"),  # the length that its motion is in proportion to
        # Appearance, as in SHAPE.
        ("extent", "f8", 3),
        ("mass", "f8"),
        ("ratio", "f8"),
        ("axis", "f8", 3),
        ("dominant", "f8", 3),
        ("bands", "f8", (BANDS, 3)),
        ("band_spread", "f8", BANDS),
        ("feature_var", "f8", FEATURES),
        ("clear_s", "f8"),  # time seen whole and alone
        ("colour_s", "f8"),  # the time that its colours are a mean of
        # This frame.
        ("seen", "?"),
        ("faint", "?"),  # seen, but only as a scrap of itself
        ("broken", "?"),  # seen as pieces that do not touch
        ("cut_off", "?"),  # seen alone, at the edge of an image
        ("partner", "i8"),  # the index of a track that it shares a candidate with, or -1
        ("group_low", "f8", 3),  # the corners of the candidates that it shares
        ("group_high", "f8", 3),
        # History.
        ("age_s", "f8"),
        ("evidence_s", "f8"),  # towards confirmation
        ("lost_s", "f8"),
        ("still_s", "f8"),
        ("rest", "f8", 3),  # where it has been for still_s
        ("origin", "f8", 3),  # where it was first seen
        ("last_seen", "f8", 3),
        ("sibling", "i8"),  # the id of a track that it has been beside ever since it appeared
        ("joined_s", "f8"),  # how long it has shared a candidate with that one
        ("person", "?"),  # it has looked like a person
        ("founder", "?"),  # it appeared in an empty scene
        ("was_blind", "?"),  # the cameras lost their view of it, so it may be anywhere
        ("leaving", "?"),  # it was last seen moving out over the edge of an image
        ("dormant", "?"),  # no longer reported or matched, but its id may be given back
    ],
    align=True,
)
