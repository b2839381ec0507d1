"""The camera stage's tuning constants. What users may change is in fg_core/settings/.

The default model, detectability and persistence each have a record in their own folder.
"""

from typing import NamedTuple


class CameraTuning(NamedTuple):
    """Each constant with its unit and reason. Levels are grey levels."""

    longest_step_s: float = 1.0
    """A gap between frames counts as at most this, so that one stall learns nothing wholesale."""
    colour_width_px: int = 96
    """About the width of the colour image for fusion, which only tells clothes apart."""
    aspect_tolerance: float = 0.02
    """Images whose aspect ratios differ by less are one view, rounded to another size."""
    near_tiles: int = 3
    far_tiles: int = 9
    """Sides of the boxes in which neighbouring tiles are pooled. Plain walls need the far one."""

    # Blobs
    least_blob_share: float = 1e-4
    """Smaller blobs, as a share of the image, are noise."""
    most_blobs: int = 512
    most_runs: int = 1500
    """Blobs are cut to the first count, and their runs thinned to about the second, so that a
    message stays small whatever is in view."""

    # The thesis's clean-up (§5.4), which gives no thresholds but the first
    explaining_neighbours: int = 5
    """A pixel is dropped if more than this many of its neighbours' models explain it."""
    darkest_shadow: float = 0.5
    brightest_highlight: float = 1.25
    """The range of brightness distortions that light may cause."""
    colour_distortion: float = 0.06
    """The most that light moves a colour off its line, as a share of the background's length."""
    same_texture_levels: float = 8.0
    """The mean distance between Sobel gradients below which the texture is the background's."""
    reconstruction_px: int = 9
    """The side of the square by which markers are dilated within the mask (5.2)."""

    # The published models
    prior_2d: float = 0.5
    """P(2D) of equation 6.13: the camera's own evidence and 3D count alike."""
    adopt_after_s: float = 0.6
    """Foreground that feedback has refuted for this long is made background at once."""
    adopted_weight: float = 0.55
    """It gets a mode of this weight, which makes that the heaviest."""
    passer_by_px: int = 7
    """At start-up, a region that holds a square of this side is a passer-by, and no ripple."""
    median_frames: int = 15
    """The median of training footage is taken over this many frames, which bounds its cost."""
    first_sigma_levels: float = 10.0
    new_sigma_levels: float = 15.0
    """The deviations of the first mode and of a new one, broad enough to find their noise."""
    mode_speedup: float = 5.0
    """Stauffer and Grimson's ρ / α. By default it gives the ρ of 0.01 that thesis §4.5 found
    best."""
    clear_posterior: int = 16
    """A posterior under this, of 255, is sent as 0. Grey pixels never reach 0 by themselves, and
    fusion skips only those that do."""
    typical_pitch_px: int = 16
    """Error rates are those of the mean variance on a lattice of this pitch."""
    plausible_deviations: float = 3.0
    """An eigen-background's coefficients are held within this, as a small subsample needs."""
    eigen_noise_variance: float = 25.0
    """The noise that is assumed when protected pixels leave a fit open."""
    shading_share: float = 0.1
    """For detectability: an object within this share of the background's level passes for light."""


TUNING = CameraTuning()
