"""Settings of the background models from the papers."""

from typing import Literal

from fg_core.settings.base import Section, setting


class PaperSettings(Section):
    """For every `camera.method` but `adaptive`."""

    memory_s: float = setting(
        20.0, "Time constant of learning, or the span of the samples.", live=True, ge=0.1, le=86400
    )
    min_sigma: float = setting(
        7.0, "Least standard deviation of a channel, in grey levels.", live=True, ge=0.3, le=50
    )
    classifier: Literal["map", "ml", "threshold", "exception"] = setting(
        "map",
        "For `gaussian`, `mixture` and `kernel_density`: by posterior, by likelihood, by "
        "`density_threshold`, or by `deviations`.",
        live=True,
    )
    foreground_prior: float = setting(
        0.1, "Prior probability that a pixel is foreground.", live=True, ge=1e-6, le=0.9
    )
    density_threshold: float = setting(
        0.002,
        "Least density of background, per channel: it is cubed for colour.",
        live=True,
        ge=1e-6,
        le=1,
    )
    deviations: float = setting(
        2.5, "A value matches within this many standard deviations.", live=True, ge=0.5, le=10
    )
    difference: float = setting(
        30.0,
        "Grey levels past which a pixel is foreground, for the models that have no variance.",
        live=True,
        ge=1,
        le=254,
    )
    modes: int = setting(3, "Gaussians in `mixture` and `stauffer_grimson`.", ge=2, le=8)
    renew: bool = setting(
        False,
        "`mixture` and `kernel_density` go on taking in new colours after training, and so absorb "
        "whatever stays.",
        live=True,
    )
    probation_weight: float = setting(
        0.1,
        "With `renew`, a mode of `mixture` counts as background only from this weight.",
        live=True,
        ge=0,
        le=0.12,
    )
    rate_smoothing_px: float = setting(
        0.0,
        "Standard deviation of the window over which `gaussian` and `mixture` average their "
        "learning rates.",
        live=True,
        ge=0,
        le=20,
    )
    background_share: float = setting(
        0.7, "`stauffer_grimson`: the weight T that is background.", live=True, gt=0, lt=1
    )
    mode_rate: Literal["constant", "likelihood"] = setting(
        "constant", "`stauffer_grimson`: how fast means and variances follow.", live=True
    )
    samples: int = setting(25, "Frames that `kernel_density` and `median` keep.", ge=3, le=100)
    eigenvectors: int = setting(3, "Size of the basis of `eigen` and `static_eigen`.", ge=1, le=16)
    block_px: int = setting(32, "Side of the blocks of `eigen`.", ge=4, le=256)
    subsample_factor: int = setting(
        4, "`eigen` fits this many values for each eigenvector.", live=True, ge=1, le=256
    )
    eigen_variance: Literal["global", "differences", "model"] = setting(
        "global",
        "`eigen` uses `difference` everywhere, or takes each pixel's variance from the differences "
        "between frames, or from its basis.",
        live=True,
    )
