"""The tuning constants of the blob tracker."""

from typing import NamedTuple

Features = tuple[float, float, float, float, float, float]
"""One value each for size, ellipse ratio, orientation, dominant colour, height and colour bands."""


class BlobTrackerTuning(NamedTuple):
    """Lengths without a unit are shares of a track's *scale*: its longer side, but at least
    `least_scale`. Shares of *mass* are of its area. Pairs of values are for x and y."""

    # Motion
    least_scale: float = 0.1
    """Of the image's height. Smaller objects move as briskly as one of this size."""
    agility_per_s: tuple[float, float] = (0.6, 0.25)
    """The velocity wanders by this much in one second; less in y, which is foreshortened."""
    perspective_per_s: float = 0.5
    """And by this share of itself, since perspective speeds things up and slows them down."""
    first_speed_per_s: float = 1.2
    """The spread of a new object's speed."""
    lost_speed_per_s: float = 0.6
    """The largest spread of a lost object's speed."""
    jitter: float = 0.03
    """The error of a measured position."""
    trend_s: float = 1.0
    """The long-term velocity of §5.6.3 is a mean over this long."""
    lost_trend_s: float = 3.0
    """It lasts this long in a lost track, which is probably passing behind something."""
    swerve_s: float = 0.5
    """Other velocity dies away in this time when nothing confirms it."""
    longest_prediction_s: float = 1.0
    """Nobody keeps a straight line for longer, so a longer gap predicts no further."""
    usual_misfit: tuple[float, float] = (0.3, 0.05)
    """The share of a side by which a whole object varies: limbs change its width far more."""
    surprise: float = 6.0
    """Squared standard deviations past which a clear sighting overrules the filter."""
    least_surprise_s: float = 0.05
    """The speed that a surprise implies is taken over two frames, or at least this long."""
    shared_variance: float = 4.0
    """How many times less certain a position is when it comes from a shared detection..."""
    hidden_variance: float = 25.0
    """...or from one in which the track is hidden."""
    outer_edge: float = 0.05
    """Within this share of its side, an edge of a track is the edge of its group."""
    border_px: float = 2.0
    """A box this near the image's edge is cut off by it."""

    # Matching
    gate: float = 16.0
    """Squared standard deviations from the prediction past which a detection is not considered."""
    centre_spread: float = 0.15
    """The share of a side by which a blob's centre varies with its pose."""
    fragment_share: float = 0.5
    """A detection below this share of a track's mass must be nearer the prediction..."""
    fragment_cost: float = 4.0
    """...by this much of the gate for each squared unit of the logarithm."""
    most_growth: float = 12.0
    """A detection this many times a track's mass is something else."""
    unconfirmed_cost: float = 6.0
    """So that a new track does not take the detection of an established one."""
    first_spreads: Features = (0.4, 0.4, 0.4, 0.5, 0.15, 20.0)
    """A new track's standard deviations: of logarithms, radians and grey levels."""
    least_spreads: Features = (0.2, 0.2, 0.2, 0.3, 0.04, 6.0)
    """What they may shrink to."""
    most_costs: Features = (6.0, 3.0, 3.0, 3.0, 6.0, 12.0)
    """No feature adds more, since a merged or broken blob is wrong in all of them at once."""
    growth_per_s: float = 1.05**25
    """Of a lost track's variances: (5.10) with δ = 0.05 at 25 fps."""
    brightness_discount: float = 2.75
    """Of the 3 that a grey step adds to a squared colour distance: light varies more than hue."""

    # Association
    box_reach: float = 0.55
    """A track's box reaches this share of its extent from its centre."""
    piece_share: float = 0.5
    """A detection with this share of its mass in a track's box is a piece of that track..."""
    most_mass_share: float = 1.6
    """...unless it has a track of its own and would swell the other beyond this."""
    inside_share: float = 0.2
    """A track with this share of its mass in a detection has merged into it..."""
    whole_share: float = 0.7
    """...unless its own detection holds this share, and so is all of it."""
    alike_share: float = 0.4
    """Two detections are two people, not halves of one, if their masses are within this ratio..."""
    level_share: float = 0.7
    """...they overlap in height by this share..."""
    person_widths: tuple[float, float] = (0.22, 0.7)
    """...and each is this wide for its height."""

    # Splitting
    splitting_rounds: int = 3
    """Of assigning samples and moving the centres."""
    falloff: float = 6.0
    """The log likelihood falls by this at one width from a track's centre."""
    half_height: float = 0.42
    """It is level within this share of the height..."""
    end_spread: float = 0.05
    """...and falls beyond with this standard deviation."""
    colour_noise: float = 150.0
    """A variance in squared grey levels that every band has, for changes of light."""
    seen_share: float = 0.1
    """A track without a match is seen if it gets this share of its mass..."""
    visible_share: float = 0.25
    """...and the tracks with a match leave it this share."""

    # Learning
    settling_s: float = 0.5
    """A track's size is the plain mean of this long."""
    whole_height: float = 0.15
    """A sighting whose log height is within this of the track's shows the whole object."""
    feature_s: float = 1.0
    """Shape and the features' variances are means over this long."""
    colour_s: float = 2.0
    """And colours over this long."""
    outlier_variances: float = 9.0
    """An error counts as at most this many times its variance."""
    entering_colour_s: float = 0.1
    """What the colours of an object that is only partly in the image are worth."""
    extent_s: tuple[float, float] = (0.6, 0.3)
    """How fast the box follows a whole object."""
    mass_s: float = 0.7
    """How fast the mass does."""
    growing_s: float = 0.5
    """How fast the box of a lone object grows when its height has changed."""
    occluded_s: float = 6.0
    """What seems to shrink is more often partly hidden than smaller, so is followed slowly."""
    cut_off_s: float = 0.03
    """What enters or leaves the image is followed at once."""

    # Initiation
    longest_sighting_s: float = 0.25
    """One frame is worth no more than this, however long after the last it comes."""
    typical_share: float = 1 / 3
    """Evidence gathers more slowly below this share of a typical object's mass..."""
    full_size: float = 2 / 3
    """...or of the least scale..."""
    least_rate: float = 0.15
    """...down to this."""
    first_share: float = 0.3
    """One that appeared in an empty image loses that credit below this share of a typical mass."""
    beside_gap: float = 0.15
    """Boxes this near are beside each other."""
    beside_rate: float = 0.3
    """Beside an established track, the rate is at most this times the ratio of their masses."""
    travelling_rate: float = 0.7
    """The least rate of what has moved by its own size: leaves and ripples go nowhere."""
    steady_mass: float = 0.4
    """Otherwise a change of log mass this large from frame to frame stops confirmation..."""
    steady_height: float = 0.15
    """...and so does this of log height..."""
    steady_allowance: float = 0.2
    """...beyond this much of their squares, which is free."""
    stacked_gap: float = 1.0
    """A new track this far above or below another may be a piece of it."""
    stacked_share: float = 0.4
    """It is, if their centres differ by this share of the height..."""
    small_piece_share: float = 0.3
    """...or it has less than this share of the mass..."""
    joined_s: float = 0.5
    """...once they have been one detection for this long."""

    # Re-identification
    return_reach: float = 0.2
    """A lost object is expected within this, plus as much again for each second..."""
    most_return_reach: float = 0.6
    """...up to this."""
    same_cost: float = 12.0
    """A new track that costs less than this continues a lost one."""
    blind_cost: float = 6.0
    """The most that distance counts after the camera was blind."""
    return_mass_spread: float = 0.6
    """Of the logarithm of the mass."""
    return_height_spread: float = 0.4
    """Of the logarithm of the height."""
    return_colour_spread: float = 12.0
    """In grey levels."""

    # Lifecycle
    proven_s: float = 1.5
    """A track that has been seen clearly for less is given up sooner, in proportion..."""
    least_patience: float = 0.3
    """...down to this share of `max_coast_s`."""
    hidden_patience: float = 3.0
    """How many times longer a track is reported while it is behind another."""
    blind_patience: float = 10.0
    """How many times longer its id is remembered while the camera is blind."""
    tentative_s: float = 0.3
    """An unconfirmed track ends when it has been lost for this long."""


TUNING = BlobTrackerTuning()
