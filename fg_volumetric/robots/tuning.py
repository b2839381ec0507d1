"""The constants of known occluders."""

from typing import NamedTuple


class OcclusionTuning(NamedTuple):
    """One value of each serves all robots."""

    margin_m: float = 0.03
    margin_cells: float = 1.0
    """Foreground this near to a robot's outline, beyond its timing error, is the robot's: blur,
    smoothing and calibration all move an outline. Background there is still a vote."""
    least_empty_views: int = 2
    """One view of background at a point in a robot may be camouflage."""
    misplaced_share: float = 0.3
    """With this share of its tested points seen to be empty, a robot is not where its state says.
    It is back in place below half of that."""
    check_interval_s: float = 0.15
    """The cameras are asked this often, which gives two answers to each change of status."""
    misplaced_after_s: float = 0.29
    in_place_after_s: float = 0.5
    """A new status must hold for this long. Trust returns more slowly than it goes."""
    parked_share: float = 0.85
    """A robot that shows as background at this share of its points, when a camera starts, is part
    of that camera's background."""
    unmoved_m: float = 0.01
    """A point of a parked robot that has moved less should still show as background."""
    learn_s: float = 1.0
    """The place where a robot was parked is told to learn for this long after it has cleared, so
    that the camera counts it as seeing the room again."""
    suspect_m: float = 0.1
    suspect_margin_cells: int = 2
    """An object this near to a robot in the first set may be its imprint in another pose, whose
    cells and those around them are then told the same."""
    least_body_m3: float = 0.02
    """An unresolved pocket apart from every object is no person if it is smaller than this, which
    is the hull of a toddler."""
    hand_m3: float = 0.002
    forearm_m: float = 0.45
    """A ghost no larger than the one, and within the other of an object, may be a hand whose sleeve
    the cameras miss."""
    faint_reach_m: float = 0.12
    """How far a part of an object that some views show only faintly is followed: a hand."""
    accepted_probes: int = 64
    """Voxels of an accepted thing at which the cameras are asked whether it is still there."""
    still_s: float = 0.5
    """A track can be accepted once it has stood for this long."""


TUNING = OcclusionTuning()
