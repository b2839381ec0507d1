"""The tuning constants of detectability. Levels are grey levels, 0 to 255."""

from typing import NamedTuple


class DetectabilityTuning(NamedTuple):
    """Each constant with its unit and reason."""

    # Tiles, and how often they are assessed
    tile_px: int = 8
    """Small beside a person, and large enough to average noise and a pixel of shake away."""
    most_tiles: int = 2500
    """Larger images get larger tiles, so that the cost of an assessment is bounded."""
    period_s: float = 1.0
    """An unchanging view is assessed this often, to follow the model's variances."""
    troubled_period_s: float = 0.39
    """A view with blind tiles is assessed this often, so that they recover promptly."""
    surprise_share: float = 0.07
    """A view is assessed at once if this share of its background tiles has changed since the last
    time. Moving shadows stay below it."""
    fewest_vanished: int = 6
    """And if the foreground of this many tiles has vanished in place: a small object's worth."""
    same_levels: float = 4.0
    same_share: float = 0.04
    """A tile's colour is as before within these levels plus this share: noise and flicker."""
    changed_share: float = 0.1
    """A tile differs from the empty room beyond this share, which covers errors of the gain."""
    black_levels: float = 2.0
    """Added to levels before they are divided, so that black has a gain of 1."""

    # The contrast that reaches the image
    faint_edge_levels: float = 5.0
    clear_edge_levels: float = 14.0
    """A step between two tiles counts from the first size, and fully from the second. Fainter
    steps are shading, which changes with the light."""
    new_edge_ratio: float = 2.0
    """A step of over this many times the room's, either way, is a new edge, such as a shadow's.
    It tells nothing of the old one."""
    clipped_levels: float = 250.0
    unclipped_levels: float = 225.0
    """A tile that rises from under the second level to over the first has lost its contrast."""
    far_weight: float = 0.6
    """Of the far box against the near one. It keeps a shadow's outline from passing for a cover."""
    overall_weight: float = 0.01
    """Of the whole view's gain, which decides where both boxes are empty."""
    prior_edges: float = 0.12
    view_parts: int = 3
    part_prior_share: float = 0.1
    """The view is cut this many times each way, and each part gets this share of the mean part's
    edges. The clearest part's transmission counts as the first number of edges in every tile, so
    that a few faint edges under a shadow do not decide."""
    foreground_weight: float = 0.01
    """Of a tile that shows an object. It decides only when the whole view is foreground."""
    cover_share: float = 0.15
    """A changed region of this share of the view is judged as a whole, foreground included."""
    cover_transmission: float = 0.45
    """Such a region is a cover if less than this share of its edges' contrast remains."""

    cover_hole_tiles: int = 7
    """Holes up to this wide are part of the cover, which there has the room's colour."""

    # From contrast to detectability
    white_quantile: float = 0.9
    """The level of this quantile stands for a white surface. Lamps and windows lie above it."""
    ordinary_contrast: float = 0.3
    """The median difference between clothes and what is behind them, as a share of white."""
    contrast_exponent: int = 4
    """Objects' contrasts are log-logistic with this shape: 9 in 10 lie within a factor of 2.1."""
    median_tiles: int = 5
    """The probabilities are median-filtered over this width. Shadows are narrower."""
    blind_below: float = 0.5
    sees_above: float = 0.65
    """A tile turns blind below the first probability and sees again above the second."""
    republish_step: float = 0.25
    """A seeing tile's probability is published anew when it has moved this far."""
    lost_contrast: float = 0.6
    """Nothing is learned in a blind tile that keeps less than this share of its contrast. A tile
    that is blind from noise alone must go on learning, or it would never recover."""
    whole_view_share: float = 0.6
    """With this share of blind tiles, the trouble is the whole view's."""
    named_share: float = 0.1
    """With this share of blind tiles, the camera's condition is no longer `ok`."""
    dark_gain: float = 0.45
    dark_levels: float = 45.0
    """A blind view is called dark, not flat, under this gain or if white is under this level."""
    refresh_s: float = 2.0
    """With no vouched background, the view is compared with a copy of the model's, this old."""

    # Foreground that is learned without proof
    foreground_share: float = 0.2
    """A tile holds an object from this share of foreground pixels."""
    rest_s: float = 0.15
    """It must rest there this long to count as learned when it vanishes. Walkers flicker too."""
    crossing_share: float = 0.5
    """Confirmed foreground must fill this share of a tile to show that the tile sees the room."""
    fewest_tiles: int = 3
    """Unproven tiles count where there are this many among nine. Fewer are a shadow's rim."""
    patch_tiles: int = 5
    """Brighter tiles in a square of this side around a proven patch count as part of it."""
    returned_share: float = 0.4
    """The vouched background is put back in a region once it shows in this share of it."""
    misfit_share: float = 0.25
    """It is put back everywhere if it fits this share of the view and the model does not."""

    # Frozen streams
    probes: int = 16
    probe_bytes: int = 24
    """Frames are compared on a grid of this many runs each way, of this many bytes each."""
    motion_levels: float = 10.0
    motion_share: float = 0.01
    """A frame shows motion if this share of the runs differs by this many levels on average."""
    noisy_share: float = 0.04
    """A frame shows sensor noise if this share of the runs differs a little, both upwards and
    downwards. MPEG-4 of a still room keeps 7 to 30%, and JPEG 75% or more."""
    full_noise_share: float = 0.25
    """Motion can pass for less noise than this, so only more is believed beside motion, or is
    taken for a key frame."""
    unchanged_share: float = 0.5
    """A frame shows that there is no noise only if this share of the runs is exactly as before. A
    change of light hides the noise too."""
    repeat_ratio: float = 0.15
    """A frame with less than this share of the usual noise is a repeat. An encoder goes on
    refining a frozen picture, so repeats need not be exact."""
    noise_frames: int = 24
    fewest_noise_frames: int = 6
    """Noise is steady if all the last frames had it: between these two counts of them."""
    longest_duplicate_s: float = 0.25
    """Drivers that pad their frame rate repeat frames. Runs up to this long are normal."""
    thaw_s: float = 0.5
    """A frozen stream must be live for this long, since a key frame looks like noise."""
    key_frame_s: float = 15.0
    longest_key_frame_s: float = 120.0
    """A stream whose noise shows only in key frames may repeat for twice the longest wait so far,
    within these bounds. x264 waits 250 frames by default."""


TUNING = DetectabilityTuning()
