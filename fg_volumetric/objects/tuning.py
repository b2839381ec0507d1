"""The tuning constants of the body fit, the ghost test and the colours."""

from typing import NamedTuple


class ObjectsTuning(NamedTuple):
    """A *gain* is a share of a body's area, summed over the views; see `body_model`."""

    # Panoramas
    outside_m: float = 1.5
    """People up to this far outside the volume are fitted too, since they explain pixels."""
    probes_per_side: int = 40
    """A panorama's bounds are found from this many points along each side of the volume."""
    panorama_cell_m: float = 0.05
    """The size of a cell at a camera's median distance. A head is about four cells wide."""
    least_panorama_cells: int = 50
    """A table-top volume gets smaller cells: this many along its longest side."""
    most_panorama_cells: int = 30_000
    """Bounds the time that a fisheye's panorama takes."""
    certain_level: int = 170
    """Probability from this level up is wholly foreground, so that faint clothes count in full."""

    # The body model. Lengths without a unit are shares of the stature.
    part_tops: tuple[float, float, float] = (0.48, 0.86, 1.0)
    """Of legs, torso and head."""
    part_half_widths: tuple[float, float, float] = (0.097, 0.131, 0.057)
    """Between a body's front and side views, with arms and stride."""
    half_depth: float = 0.08
    """Along the line of sight. It makes a body look longer from above."""
    overhead_m: float = 0.5
    """A camera nearer than this over the floor sees no upright outline, and is left out."""
    adult_m: float = 1.75
    """The stature that is tried first, and whose whole area counts as a gain of 1."""
    child_m: float = 1.25
    """The other stature that is tried, which also serves someone seated."""
    statures_m: tuple[float, float] = (1.05, 2.05)
    """The range in which a stature is refined. Shorter things have too little shape to go by."""
    usual_distance_m: float = 6.0
    """A view at this distance has weight 1, and a nearer one more: it places a body better."""
    nearest_m: float = 2.0
    """The weight grows no further within this, so that one camera does not decide alone."""
    most_weight: float = 5.0
    """Of all views together. Arms and clothes stand out of the model in every view, so with many
    near cameras what they leave unexplained would pay for a further body."""

    # The fit
    lattice_m: float = 0.2
    """Bodies are tried this far apart, about half a torso, and then refined."""
    least_filled_share: float = 0.25
    """A view supports a lattice point if foreground fills this share of the waist there."""
    least_filled_views: int = 2
    """One view cannot tell how far away a body is."""
    most_empty_share: float = 0.4
    """Of the views that see a lattice point, at most this share may show it empty."""
    background_weight: float = 0.7
    """Covered background costs less than foreground gains, since masks have holes."""
    body_cost: float = 0.35
    """The gain that a body must exceed. Less lets arms and shadows become bodies."""
    stature_cost_per_m2: float = 0.7
    """More for an unusual stature, or a short body would fit into every gap in a crowd."""
    refinable_gain: float = 0.2
    """A lattice point this far short of paying for a body is still refined."""
    refinement_steps_m: tuple[float, float] = (0.1, 0.05)
    """Of the pattern search in x, y and stature."""
    spacing_m: float = 0.4
    """The least distance between two axes: chest to back."""
    rounds: int = 3
    """How often at most each body is taken out and placed again, given the others..."""
    settled_m: float = 0.2
    """...which ends once none has come, gone or moved further than this."""
    search_m: float = 0.7
    """How far a body may jump when it is placed again."""
    most_failures: int = 3
    """Adding bodies stops when this many refined places have not paid."""

    # The last set's bodies as the prior
    prior_gain: float = 0.3
    """What a body gains by standing where one is expected. It is less than `body_cost`, so a body
    that explains nothing cannot sustain itself."""
    prior_m: float = 0.35
    """The spread of the expected place: a stride."""
    furthest_prior_m: float = 1.0
    """A body further than this from where one is expected is somebody else."""
    inertia: float = 0.9
    """The share of its last velocity that a body is expected to keep."""

    # Torsos
    torso_radius: float = 0.08
    """Gaps this near the axis are filled: a torso is that thick whichever way it faces."""
    least_gap_m3: float = 0.001
    """A body that lacks less is left as it is, which saves drawing the hull again."""

    # Ghosts
    body_radius: float = 0.16
    """The hull within this of a body's axis is that body, whoever hides it."""
    head_and_chest: tuple[float, float] = (0.88, 0.65)
    """The heights within that hull at which its cross-sections are compared."""
    flat_share: float = 0.8
    """With this share of the chest's at the head's height, it is a part of a large thing..."""
    flat_topped_radius: float = 0.35
    """...and reaches this far, so that the bodies that tile a trolley leave no holes in it."""
    least_span: float = 0.6
    """A body explains no pixel if its hull spans less than this of its stature..."""
    hollow_share: float = 0.35
    """...and the reason is background, in this share of its outline, and not a narrow view."""
    column_m: float = 0.05
    """The rest is cut by a watershed over columns about this wide."""
    own_share: float = 0.6
    """A real part has, over all views, silhouette to itself of this share of volume^(2/3)."""
    familiar_discount: float = 0.8
    """Where a part was a set ago this much less will do: things are hidden for moments."""
    unshared_share: float = 0.5
    """A part that has this share of its silhouette to itself is real, however thin."""
    least_voxels: int = 4
    """Smaller parts are noise."""

    # Colours
    surface_voxels: int = 3
    """A view sees a voxel's own colour if it lies this near the front of the volume."""
    colour_aside: float = 0.035
    """A body's colours come from this far beside its axis, well within its outline."""
    dark_level: float = 10.0
    """Added before taking logarithms, so that noise in black does not count as colour."""
    cast_s: float = 10.0
    """A camera's colour cast is a running mean over about this long of seeing bodies."""


TUNING = ObjectsTuning()
