"""The tuning constants of persistence. What users may change is in fg_core/settings/."""

from typing import NamedTuple


class PersistenceTuning(NamedTuple):
    """Each constant with its unit and reason. Levels are grey levels."""

    # The record
    period_s: float = 0.2
    """Five frames a second are taken in, which is enough for ages in seconds."""
    record_pixels: int = 150_000
    tree_pixels: int = 600_000
    """Images are halved to these sizes. The record is kept all the time, and the tree on
    request."""
    lattice_points: int = 15
    """The light is measured on a lattice with about this many points along the shorter side."""
    blind_contrast_levels: float = 10.0
    sighted_levels: tuple[float, float] = (30.0, 235.0)
    """A frame with less deviation, whose mean is outside this range, is dark, covered or
    dazzled."""

    # Layers
    clipped_levels: int = 250
    """From here on, a channel's level is only a lower bound."""
    match_deviations: float = 3.0
    sigma_levels: tuple[float, float] = (4.5, 8.0)
    """A colour matches within this many deviations, which are held in this range, so that a layer
    neither splits on noise nor swallows a dull object."""
    colour_memory_s: float = 10.0
    """A layer's colour follows slow change with this time constant."""
    passing_s: float = 1.0
    """A layer that was seen for less than this in all belonged to something that went by."""
    proof_s: float = 1.5
    """A passer-by may have the colour of a lower layer, but is gone again by this time. The longer
    a layer has been missing, the shorter the glimpse of a lower one that proves it gone."""

    # Light
    gain_grid: tuple[int, int] = (12, 16)
    """The rows and columns on which the gain is worked out before it is enlarged."""
    darkest_levels: float = 12.0
    fewest_points: int = 24
    """A fit needs this many points that are brighter than this and not clipped: four a term."""
    agreement: float = 0.08
    least_agreeing_share: float = 0.35
    """A fit is taken if this share of the points agrees with it within this log ratio."""
    unchanged_shift: float = 0.01
    unchanged_share: float = 0.75
    """No fit is made if the median log ratio is under the first value, and this share of the points
    agrees within half the usual."""
    fit_widths: tuple[float, ...] = (0.3, 0.15, 0.08, 0.05)
    """Of Tukey's weights, in the rounds of the fit: wide to find the light, narrow to shed
    people."""
    most_gain: float = 6.0
    """Either way. Beyond it, noise or clipping leaves no colours to compare."""

    # Arrivals
    black_levels: float = 2.0
    """Added to levels before they are divided."""
    darkest_shadow: float = 0.45
    shadow_tint: float = 0.1
    """A shadow leaves this share of the light, in all channels alike to within the second value."""
    sharp_share: float = 0.75
    """The share of a region's contrast that its outline must show for it to be no shadow."""
    edge_ratio: float = 1.3
    edge_levels: float = 10.0
    """An edge is new if it is this many times the old one, plus this."""
    new_outline_share: float = 0.2
    """This share of an outline must be new. It is low, since a thing before clutter hides as many
    edges as it brings."""
    same_arrival_s: float = 1.0
    """Neighbouring pixels that changed within this time belong to one arrival."""
    sure_ages: float = 1.7
    """A hidden thing is reported from memory once it has been seen for this many `min_age_s`."""

    # The tree and its objects
    luma_share: float = 0.5
    """γ of equation 5.7."""
    speck_px: int = 8
    """Smaller regions join their likest neighbour before the colour partition is made."""
    most_area_share: float = 0.4
    """A change of more of the image than this is a new view, not an object."""
    age_percentile: int = 70
    """An object's age is high among its pixels': a part that was hidden at first looks younger."""
    together_s: float = 1.5
    together_share: float = 0.02
    """Parts came together if their ages differ by at most this time plus this share."""
    interlocked_share: float = 0.25
    settling_ratio: float = 2.5
    """Or if they share this much of an outline, and their ages are within this factor."""


TUNING = PersistenceTuning()
