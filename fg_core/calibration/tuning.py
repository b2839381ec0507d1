"""The limits past which a calibration is taken to be a mistake."""

from typing import NamedTuple


class PlausibilityTuning(NamedTuple):
    """Each is loose enough for real rigs, and catches one common slip."""

    rotation_error: float = 0.03
    """How far from unit length a rotation's rows or a quaternion may be: two typed digits."""
    min_focal_share: float = 0.02
    """Of the image's longer side. A shorter focal length is in millimetres or is normalised."""
    centre_offset_share: float = 0.1
    """A principal point this far along the diagonal from the centre means resized footage."""
    mark_miss_share: float = 0.01
    """Of the image's width: how far a mark may be from where the fitted pose puts it."""
    mark_spread_share: float = 0.05
    """Marks that spread less than this across their main direction lie on a line."""

    min_span_share: float = 0.03
    """A volume that spans less of the image's width cannot be resolved. This is a test of angles,
    so it holds for a toy on a turntable as for a hall."""
    min_baseline_share: float = 0.004
    """Of the volume's diagonal. Cameras closer together had their units converted twice."""
    level_sine: float = 0.1
    """An axis whose slope has a smaller sine than this counts as level."""
    tilted_sine: float = 0.3
    """An axis whose slope has a larger sine than this is clearly not level."""
    body_frame_view_ratio: float = 0.25
    """A pose that sees less than this of what it would see as a body frame's is one."""
    inverted_view_share: float = 0.2
    """A pose that sees nothing, but whose inverse sees this much of the volume, may be inverted."""

    up_tilt_weight: float = 2.0
    """In guessing the up axis, against 1 for an upright image: people level a camera with care."""
    up_pitch_weight: float = 1.2
    """Above 1, so that a camera that looks down steeply is not taken to be level."""
    up_turn_cost: float = 0.5
    """For a camera that is not upright. Upside down then wins from a pitch of 12° down."""


TUNING = PlausibilityTuning()
