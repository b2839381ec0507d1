"""The tuning constants of the volume tracker."""

from typing import NamedTuple


class VolumeTrackerTuning(NamedTuple):
    """Lengths without a unit are shares of the object's *scale*: its longest side, but at least
    `least_scale_m`. Costs are twice the negative logarithm of a likelihood."""

    # Detection
    column_m: float = 0.06
    """Voxels are pooled into columns this wide, fine enough to find the gap between people."""
    columns_in_height: int = 30
    """A table-top grid gets columns in proportion."""
    body_radius: float = 0.18
    """Of a body's stature: the columns this near its axis are that body."""
    crown_radius: float = 0.11
    """Its top is sought this near the axis."""
    least_reached: float = 0.78
    """With a top below this share of its stature it is no body, but seated knees, say."""
    held_share: float = 0.5
    """A body that holds a basin up to this share of its peak gets the rest of it: arms and legs."""
    limb_reach_m: float = 0.95
    """The rest is something else if it reaches further than a leg from the axis..."""
    most_far_m3: float = 0.02
    """...with more than this, like a trolley or someone who has fallen at their feet."""
    continuing_m: float = 0.7
    """A body this near a standing person's prediction needs no head: a crowd's hull hides heads."""
    axis_weight: float = 0.4
    """A body's position is this far from the centre of its hull towards its fitted axis."""
    above_crown_m: float = 0.12
    """Hull higher than this over a body's stature belongs to a ghost."""

    # Motion
    least_scale_m: float = 1.0
    """Small things move as briskly as people. A table-top grid uses half its height instead."""
    jitter: float = 0.06
    """The error of a measured position."""
    agility_per_s: float = 0.35
    """On each axis, the velocity wanders by this much in one second."""
    first_speed_per_s: float = 0.7
    """The spread of a new object's speed."""
    slowing_s: float = 0.6
    """A lost track slows with this time constant, so a walker coasts for under a metre."""
    longest_prediction_s: float = 1.0
    """A longer gap between sets predicts no further."""

    # Association
    gate: float = 36.0
    """Squared standard deviations from the prediction past which a detection is not considered."""
    height_spread: float = 0.15
    """Of the logarithm of the height."""
    most_height_cost: float = 6.0
    """Since people sit down and fall."""
    least_volume_share: float = 0.15
    """A detection this much smaller or larger than a track is something else."""
    unproven_cost: float = 6.0
    """So that a new track does not take the detection of an established one."""

    # Splitting
    box_reach: float = 0.6
    """A track's box reaches this share of its extent from its centre."""
    touching: float = 0.08
    """Detections this near each other can be the legs and the torso of someone on the floor."""
    most_merged_share: float = 1.7
    """Together they are less than this many times the track's volume."""
    lying_height: float = 0.5
    """Of a person's stature: pieces that are lower than this..."""
    lying_length: float = 1.25
    """...and together no longer than this, from corner to corner, are that person lying down."""
    surplus_share: float = 0.3
    """A detection holds a second track if it exceeds the first by this share of the second."""

    # Shape
    height_s: float = 0.1
    """The height follows within this long, so that a fall shows at once."""
    width_s: float = 0.3
    """The footprint follows more slowly, since limbs swing."""
    volume_s: float = 0.7
    """And the volume more slowly still."""

    # Colour
    dark_level: float = 10.0
    """Added before taking logarithms, so that noise in black does not count as colour."""
    colour_spreads: tuple[float, float, float] = (0.15, 0.07, 0.03)
    """Of one sighting's log brightness, red against blue, and green against both."""
    same_colour: float = 11.0
    """The squared distance at which a band speaks neither for nor against a pair."""
    colour_tail: float = 3.0
    """Beyond this squared distance the cost grows only as its logarithm."""
    colour_weight: float = 2.0
    """Of that logarithm. Bands err together, so they count for less than independent evidence."""
    hull_colour_bands: float = 2.5
    """The mean colour of a hull stands for this many bands."""
    hull_colour_s: float = 0.2
    """It is read this often, since colouring the voxels costs more than tracking them."""
    upright_share: float = 0.8
    """Below this share of their usual height, someone's bands show other parts of them."""
    known_colour_s: float = 0.2
    """A band counts in full once it has been seen for this long."""
    colour_s: float = 40.0
    """The colour model is a mean over this long..."""
    recent_colour_s: float = 0.6
    """...and is compared with a mean over this long, to find identities that were swapped."""

    # Identity
    parted_m: float = 5.0
    """Tracks that are further apart than this are not checked for a swap."""
    swap_cost: float = 6.0
    """The colour evidence that it takes to exchange two identities."""
    return_reach: float = 0.3
    """A lost object is expected within this, plus as much again for each second."""
    far_cost: float = 8.0
    """The most that distance counts against a lost track that cannot have left the volume."""
    returning_cost: float = 16.0
    """The same for one that may have left, so that only good colours recognise it."""
    fastest_per_s: float = 2.0
    """Nobody gets round to another side faster than this."""
    same_cost: float = 10.0
    """A new track that costs less than this continues a lost one."""
    edge: float = 0.3
    """What appears this near a side of the volume may have come from outside."""
    recognising_s: float = 5.0
    """For this long after its start, a track may still turn out to be a lost one."""
    overlap_s: float = 2.5
    """The lost one may have lingered on a ghost for this long after the new one appeared."""

    # Initiation
    longest_sighting_s: float = 0.25
    """One set is worth no more than this, however long after the last it comes."""
    sure_support: float = 0.7
    """A body with this support gathers evidence at the rate of time."""
    beside: float = 0.7
    """A body this near an established track may be the other half of someone who falls..."""
    beside_rate: float = 0.25
    """...and has at most this rate."""
    unfitted_rate: float = 0.3
    """The rate for other shapes while there are other objects, whose cones can cross."""
    small_share: float = 0.25
    """It falls further in proportion below this share of the largest object's volume..."""
    least_size_rate: float = 0.4
    """...down to this."""
    steady_volume: float = 0.4
    """A change of log volume from set to set that stops confirmation: ghosts flicker."""
    floor_gap: float = 0.15
    """What starts higher than this above the floor hangs in the air."""
    floating_rate: float = 0.25
    """For that, like a parcel on a table; ghosts do too."""
    flat_share: float = 0.1
    """What is lower than this share of its width is flat."""
    patch_rate: float = 0.02
    """For what is flat, or hangs on a side of the volume, like a shadow or a slide."""
    within_thing_rate: float = 0.05
    """For what appears within the box of a thing, which is probably a piece of it."""
    tentative_s: float = 0.3
    """An unconfirmed track ends when it has been lost for this long."""

    # Lifecycle
    proven_s: float = 1.5
    """A track is established once it has been seen for this long."""
    blind_patience: float = 10.0
    """How many times longer it is remembered while the cameras cannot see where it was."""

    # Kind
    head_heights: tuple[float, float] = (0.86, 0.94)
    """Where the head is measured, in shares of the height: clear of the shoulders and the crown."""
    chest_heights: tuple[float, float] = (0.6, 0.78)
    """And where the chest is."""
    least_chest: float = 0.025
    """The chest's cross-section counts as at least this share of the squared height."""
    most_head_share: float = 0.62
    """A head's cross-section is less than this share of the chest's, even in a fat hull."""
    person_height_m: tuple[float, float] = (1.0, 2.3)
    """Without a fitted body, a person is from a small child's height to a raised arm's..."""
    person_width: float = 0.7
    """...and no wider than this share of it."""
    person_s: float = 1.0
    """A track that has looked like a person for this much longer than not stays one for good."""
    headless_weight: float = 0.5
    """A sighting without a head counts less, since ghosts and the image's edge hide heads."""
    thing_s: float = 2.0
    """The most time that counts against being a person, so that someone who gets up is found."""
    smallest_person_m: float = 0.6
    """Nothing shorter on every side is a person, even a curled-up child."""


TUNING = VolumeTrackerTuning()
