"""The default model's tuning constants. What users may change is in fg_core/settings/camera.py."""

from typing import NamedTuple


class AdaptiveTuning(NamedTuple):
    """Each constant with its unit and reason.

    Levels are grey levels, and scores are 0 to 255 with foreground from 128. A distance is a sum of
    squared residuals over their variances. Odds run from −1, background, to 1, object.
    """

    # Training and rates of learning
    passer_by_levels: int = 25
    """In training, a level this far from the pixel's median is left out of its mean."""
    median_frames: int = 5
    """That median is of about this many frames, which outvote someone who walks by."""
    update_period_s: float = 0.19
    """A settled model learns five times a second, which is cheap and quick enough for light."""
    calm_period_s: float = 0.59
    """A vouched background in steady light has little to follow."""
    calm_area_ratio: float = 2.0
    calm_area_px: int = 50
    """But only while its foreground is at most this many times what feedback last protected, plus
    these specks. More may be a patch of light that is to be learned."""
    patch_shares: tuple[float, float] = (0.001, 0.01)
    patch_s: float = 1.0
    """Nor for this long after still foreground on the first share of the view was shed or refuted,
    or any on the second was refuted, which passing shadows seldom reach. Imprints and slides go
    in several steps."""
    first_updates: int = 10
    """A new background learns from every frame until it has had this many, and is then settled."""
    young_updates: int = 30
    """Until it has had this many, variances are learned at every update, and stirring texture is
    not learned unless the room is known to be empty: it may be someone who starts to walk."""
    mean_s: float = 4.0
    variance_s: float = 8.0
    """Time constants. Until they have passed, each quantity is the mean of the updates so far."""
    variance_updates: int = 2
    """Variances are learned in one of this many updates, since that is their dearest part."""
    summary_period_s: float = 1.0
    """Shake anchors and shadow depth are derived from the background this often."""
    absorb_s: float = 0.3
    """The time constant for foreground that feedback refutes, so that it goes within a second."""
    halo_px: int = 5
    """The side of the square around foreground that is not learned, for blur and faint outlines."""
    doubtful_score: int = 20
    """Above this score, a pixel may be a shadow or part of a person, and is learned slowly."""
    doubtful_mean_weight: float = 0.5
    doubtful_variance_weight: float = 0.1
    """Its weights. Shadows in the variance would hide objects for many seconds."""

    # A lost background
    lost_share: float = 0.8
    """With this share of foreground, it is more likely the background that is wrong."""
    adopt_after_s: float = 3.0
    """A view that has not matched the background for this long becomes the background."""
    fitting_share: float = 0.6
    """The former background is taken back if less than this share of the tiles differs from it."""

    # Variances
    luma_floor_levels: float = 2.0
    chroma_floor_levels: float = 2.0
    texture_floor_levels: float = 3.0
    """The least deviations. Compressed video can show no noise at all."""
    level_floor_share: float = 0.015
    edge_floor_share: float = 0.08
    """Further deviations, as shares of a pixel's level and of its edge: flicker and jitter."""
    chroma_edge_share: float = 0.1
    texture_edge_share: float = 2.0
    """The shares of that edge's variance that chroma and texture get."""
    first_variance_factor: float = 1.5
    """Variances start at this many times their floors, until the noise has been measured."""
    outlier_variances: float = 9.0
    """A squared residual is learned as at most this many variances."""
    replaced_variance_rate: float = 0.7
    """Where the mean is replaced, the variances go this share of the way to their floors."""
    noise_sample_px: tuple[int, int] = (37, 13)
    """The whole view's noise is measured on strips this far apart, across and down. These steps
    avoid JPEG's blocks."""
    noise_margin: float = 1.2
    """All variances are raised at once if that noise is this many times their size."""
    patch_noise_share: float = 0.3
    texture_noise_share: float = 4.0
    """How much of the luma's noise reaches the patch mean and the texture."""
    least_dimming: float = 0.6
    """Distances are scaled up when the light falls, until the variances have followed, but not
    beyond a fall to this share: the sensor's noise stays."""
    shading_share: float = 0.1
    """For detectability: an object within this share of the background's level passes for light."""

    # Changed tiles and stirring texture
    seed_distance: float = 16.0
    seed_pixels: int = 3
    """A tile is examined if this many of the pixels in every other row are this far off."""
    stir_detail_levels: float = 5.0
    """A tile has texture that can stir from this deviation of its levels."""
    stir_level_share: float = 0.6
    """Stirring changes its mean by at most this share of that deviation."""
    stir_contrast_ratio: float = 1.6
    """And the deviation itself by at most this factor."""
    stir_margin_share: float = 0.5
    stir_strays: int = 2
    """At most this many pixels lie this share of the deviation outside their neighbours' range."""

    # A pixel's odds
    even_distance: float = 13.0
    """The distance at which a pixel is as likely foreground as background."""
    most_brightness_distance: float = 104.0
    """Brightness counts as at most this, so that light can explain even a deep shadow."""
    object_weight: float = 1.25
    background_weight: float = 0.45
    """The most that one pixel's odds count. A match counts less, since objects match by chance."""
    texture_weight: float = 0.5
    """Of the texture's distance, which sums two slopes."""
    blur_shares: tuple[float, float] = (0.15, 0.45)
    """A residual under the first share of a neighbour's is its blur, and from the second its
    own."""
    shadow_tint_share: float = 0.06
    """A change of light shifts chroma by this share of what it does to luma."""
    gain_tint_share: float = 0.1
    """This share of the variance of the gain's error shows in chroma."""
    shadow_odds: float = 0.15
    vivid_shadow_odds: float = 0.55
    """How far a shadow's colour speaks for background, and how much more on a vivid one."""
    hidden_texture_odds: float = 0.5
    """How far the loss of the background's texture speaks for an object."""
    saturation_offset_levels: float = 20.0
    """Added to the level that saturation is divided by, so that dark noise is not vivid."""
    vivid_saturations: tuple[float, float] = (0.15, 0.5)
    vivid_shadow_depth: float = 0.33
    """Few objects share a vivid background's hue. Between these saturations, shadows there may
    come to take this much more of the light."""
    shadow_fade: float = 0.72
    """A pixel is no shadow at all at this share of the darkest shadow's brightness."""
    highlight_share: float = 0.25
    empty_room_highlight_share: float = 0.06
    """Light may make a pixel brighter by this share. Against a vouched room in even light, what is
    brighter is an object, like a pale shirt."""
    hard_shadow_ratios: tuple[float, float] = (0.6, 0.1)
    hard_shadow_edge_share: float = 0.8
    hard_shadow_pixel_ratios: tuple[float, float] = (0.85, 0.75)
    """A scene has hard shadows if they fall under the first ratio, fully so by the second more.
    This share of a darkened pixel's texture is then put down to the shadow's own edge."""

    # Smoothing
    weakest_link: float = 0.7
    smooth_link: float = 2.5
    link_step_levels: float = 14.0
    """Neighbours are linked, and more strongly if their residuals differ by less than the step."""
    crossing_weight: float = 0.5
    """The weight of a row's messages in a column, and of a column's in a row."""
    score_per_odds: float = 40.0
    """From a pixel's belief to its score."""
    weakest_odds: float = -0.3
    weak_score: float = 110.0
    """Beside foreground, odds from the first value up to 0 are kept as scores up to the second."""
    borrowed_score: float = 150.0
    own_score_per_odds: float = 400.0
    """The score of a pixel that is foreground only through its neighbours, and its own gain."""
    full_cover_score: float = 225.0
    """For an outline pixel as strong as those inside. It is under 255, as blur spreads objects."""
    outline_gain_score: float = 20.0
    """An outline pixel's score may exceed its own by this much."""
    second_neighbour_weight: float = 0.9
    """Of the pixel two steps inside an outline, which is clear of the blur."""

    # Light
    black_levels: float = 3.0
    """Added to levels before they are divided, so that black has a gain of 1."""
    clipped_levels: float = 245.0
    usable_levels: float = 12.0
    """A tile's gain can be measured between these levels."""
    visible_levels: tuple[float, float] = (6.0, 252.0)
    """Outside these, a tile is black or white."""
    detail_levels: float = 6.0
    """A tile has detail if the deviation of its levels is above this."""
    matching_misfit: tuple[float, float] = (3.0, 0.16)
    plausible_misfit: tuple[float, float] = (100.0, 0.5)
    """A tile's texture matches if its squared misfit, plus this noise, is under this share of the
    background's variance. It is plausible if that is under this noise plus this share."""
    same_detail_correlation: float = 0.4
    """A tile shows the background's detail from this squared correlation."""
    gain_tolerance: float = 0.05
    tolerance_per_unevenness: float = 4.0
    """A plain tile whose gain is further from the view's, and more in uneven light, may be an
    object."""
    foreground_gain_weight: float = 0.05
    """Of a tile with foreground in the median gain. It decides only if there are no others."""
    far_weight: float = 0.2
    overall_weight: float = 0.002
    """Of the far box and the whole view in the pooled gains. They fill in behind objects."""
    roughness_margin: float = 1.3
    """Water makes gains uneven under any light. Only what exceeds this many times that counts."""
    rougher_s: float = 30.0
    smoother_s: float = 1.0
    """Time constants of the usual roughness. It rises slowly, so that a light switch is not
    usual."""
    unevenness_error: float = 1.5
    roughness_error: float = 2.0
    nonlinearity_error: float = 0.05
    """A gain's error: a multiple of the unevenness, limited by a multiple of the field's roughness,
    and a share for each factor of e by which the gain differs from 1."""
    calm_unevenness: float = 0.035
    """Up to this unevenness, the gain field explains a change of light well enough."""
    relearn_per_unevenness: float = 10.0
    relearn_offset: float = 0.1
    most_relearn_share: float = 0.5
    """Beyond it, a share of each frame is learned at once, which rises along this line."""
    more_changes_ratio: float = 1.1
    more_changes_share: float = 0.01
    """A steady light is fitted again early if the changed tiles grow by this, plus this share."""
    most_protected_share: float = 0.5
    """Protected tiles are left out of the light, unless they are more than this share."""
    half_visible_share: float = 0.5
    lost_visible_ratio: float = 0.1
    """A view is blacked out if over half was visible and under this ratio of that is, or vice
    versa."""
    least_detail_share: float = 0.03
    unfamiliar_ratio: float = 0.12
    featureless_ratio: float = 0.2
    """Of a background with this share of detailed tiles, a view is unfamiliar if under the first
    ratio match, and featureless if under the second have any detail."""

    # The depth of shadows
    soft_shadow_ratio: float = 0.7
    """Any scene may have shadows that leave this share of the light."""
    darkest_shadow_ratio: float = 0.3
    """Darker pixels are never taken for shadow: too many clothes would be."""
    shadow_slope_levels: float = 4.0
    shadow_tint_levels: float = 14.0
    """Slopes are compared from this size, on pixels whose hue is off by at most this."""
    shadow_agreement: float = 0.135
    shadow_deviations: float = 3.0
    """The excess of agreeing slopes that shows shadow, beyond this many deviations of chance. Noise
    and compression keep it far below 1."""
    shadow_memory_s: float = 30.0
    """The counts fade with this time constant, to follow the sun."""

    # Each pixel's history
    still_levels: float = 7.0
    still_variances: float = 4.0
    """A change of up to this many levels, beyond this many variances, leaves a pixel still."""
    unproven_s: float = 0.3
    proven_s: float = 3.0
    """A background seen for less than the first is in doubt at once; after the second, never."""
    surroundings_px: int = 11
    """A background counts as seen only with no foreground in a square of this side."""
    brief_s: float = 0.15
    """Foreground must rest this long, an update or so, before it may be uncovered background."""
    restless_s: float = 4.0
    most_restless_rate: float = 0.2
    first_restlessness: float = 0.5
    """The time constant of how often a pixel changes, its greatest step, and where it starts."""
    restless_share: float = 0.68
    """Water and leaves change more often than this, unlike a road between its cars."""

    # Uncovered background, patches of light and lamps
    still_s: float = 0.35
    settled_s: float = 2.0
    most_share: float = 0.7
    """A region is still, or settled, if this share of its pixels has rested for so long."""
    facing_px: int = 60
    """An outline that faces other foreground within this distance is not judged. Between someone
    who has stepped aside and their imprint lies more of the person, which passes for background."""
    edge_ratio: float = 1.5
    edge_levels: float = 10.0
    """An edge is in one image if its contrast there is this many times the other's, plus this."""
    clear_imprint: tuple[float, float] = (2.5, 4.0)
    likely_imprint: tuple[float, float] = (1.3, 2.0)
    """A region is uncovered background if the background's edges on its outline number this many
    times the frame's, plus this many: at once if clear, and when settled if likely."""
    joined_imprint: tuple[float, float, float] = (4.0, 0.3, 20.0)
    """The same for a part that touches other foreground, with the weight of each point of contact
    in the middle. It is strict, since the part may be somebody's legs."""
    unproven_imprint: tuple[float, float, float] = (1.1, 0.06, 2.0)
    overdue_imprint_ratio: float = 0.3
    """The same where the background is little more than the first frame, and the first number
    once the foreground is overdue."""
    overdue_s: float = 0.6
    overdue_ratio: float = 3.0
    """Foreground is overdue after resting this long, plus this many times its background's time."""
    soft_outline_share: float = 0.1
    """A settled region with edges on less of its outline is a patch of light."""
    switch_gain_share: float = 0.1
    """The light is switching if its gain moves this much between updates, or is uneven."""
    switch_pause_s: float = 1.0
    longest_switch_s: float = 2.0
    """Changes less than the first apart are one switch, as lamps flicker on. Longer is weather."""
    switch_margin_s: float = 0.5
    switch_memory_s: float = 10.0
    """What turned brighter within this margin of a switch, this recently, is a lamp or its
    light."""

    # Shake
    reach_px: int = 22
    """The largest shift that is followed. The search costs its square."""
    anchor_cells: int = 7
    fewest_anchors: int = 10
    """Anchors come from a grid of this many cells each way. Fewer than this could be one object."""
    anchor_slope_levels: float = 3.0
    edge_anchor_weight: float = 0.3
    """An anchor needs this slope, in which its stronger direction has this weight: corners
    first."""
    good_misfit: float = 0.3
    poor_misfit: float = 0.7
    """Under the first, no wide search is made. Over the second, the shift is not believed."""
    placed_share: float = 0.4
    """Nor is a wide search made if this share of the anchors fit well where they were."""
    stayed_margin: float = 0.1
    stayed_share: float = 0.1
    """No shift is believed if over this share of the anchors fit better unmoved, by the margin."""
    smallest_shift_px: float = 0.2
    """Less is not worth the blur of resampling."""


TUNING = AdaptiveTuning()
