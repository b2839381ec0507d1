"""The constants of robot models, and of the space around robots."""

from typing import NamedTuple


class RobotTuning(NamedTuple):
    """One value of each serves all robots."""

    sphere_excess_m: float = 0.012
    """How far a link's spheres may stand out from it. Distances err short by up to about this much,
    and the number of spheres grows as it shrinks."""
    most_link_voxels: int = 200_000
    """A larger link is sampled more coarsely, with more excess, so that it loads as quickly."""
    most_link_spheres: int = 300
    """A link that needs more is covered again with more excess, so that it costs no more."""
    most_candidates: int = 2500
    """Sphere centres that are tried for one link. More give hardly fewer spheres."""
    largest_link_m: float = 12.0
    """A larger link is a mesh in millimetres that lacks its scale."""
    probes_per_link: int = 8
    """Points deep in a link, at which the cameras are asked whether it is there."""
    least_probe_travel_m: float = 0.25
    """A point that its joints move less, such as in an arm's shoulder, looks the same in every
    pose, and so is background if the robot was there in training."""
    chassis_height_m: float = 0.15
    """A footprint and a height only bound a base. At this height, its middle is surely solid."""
    history_s: float = 10.0
    """States are kept for this long before the last image, for images that come late."""
    most_states: int = 200_000
    """States kept of one source while no image comes."""
    rewind_s: float = 1.0
    """A state this much older than the newest means that a bag has looped."""

    person_width_m: float = 0.3
    """Unknown space can hide a whole person, however they crouch or lie, only where a cube with
    this side fits into it."""
    reach_m: float = 0.7
    """How far an arm can reach, unseen, into unknown space that is too narrow for a person."""
    lowest_ceiling_m: float = 1.5
    """Over a lower volume, a person could lean in from above without being seen."""
    voxel_radius: float = 0.87
    """In voxels: from a voxel's centre to its corners, where the object in it may end."""
    lost_tip_m: float = 0.01
    """Silhouettes are smoothed, and so lose about this much of the tip of a hand."""
    closing_window_s: float = 0.3
    """The closing speed is fitted over this long: a distance moves in steps of a voxel."""
    track_margin_m: float = 0.3
    """The nearest point belongs to a track whose box it is this near; a hand stands out of it."""


TUNING = RobotTuning()
