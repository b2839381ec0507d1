"""The tuning constants of zones, lines and falls."""

from typing import NamedTuple


class EventsTuning(NamedTuple):
    """Each default comes from the size or the speed of a human body."""

    leave_margin_widths: float = 0.25
    """A track leaves a zone when it is outside by this share of its width, so that swaying on the
    outline is no event."""
    memory_s: float = 10.0
    """A track that is lost and found again within this time keeps its dwell time and its side of
    each line. It is the default of `tracking.memory_s`."""
    thing_margin_m: float = 0.1
    """A track's box is centred on its mass, so its voxels may stand out of the box by this much."""

    crossing_margin_m: float = 0.2
    """A crossing counts when the track's centre is this far past the line: the body is over it.
    Swaying and the noise of a position are smaller."""
    exit_speed_m_per_s: float = 0.3
    """A track that ends nearer than that past a line has crossed if it was moving on this fast, as
    through a door at the side of the volume. A slow walk is twice as fast."""

    upright_m: float = 1.0
    """A fall starts with the head at least this high. An adult who sits on the floor is lower."""
    upright_share: float = 0.75
    """It also starts from this share of the greatest recent height, so that the last part of a
    deliberate descent is no fall."""
    recent_s: float = 4.0
    """How far back that greatest height is sought: longer than lying down takes."""
    drop_s: float = 1.2
    """The longest time from upright to down. A body topples in under a second, and lowering
    oneself takes two or more."""
    down_share: float = 0.45
    """Down means that the top is below this share of that greatest height: a lying body, with the
    ridge that a visual hull adds. Crouching or sitting on the floor leaves over half, for a child
    as for an adult."""
    lying_length_share: float = 0.7
    """A body on the floor, even curled up, is this share of its height across. The legs of someone
    who sits are not, nor is a bag that takes over a track."""
    down_median_m: float = 0.35
    """Down also means that half of the body's voxels are below this. A bed or a sofa is higher."""
    stay_s: float = 1.0
    """How long a person stays down before the fall is reported."""


TUNING = EventsTuning()
