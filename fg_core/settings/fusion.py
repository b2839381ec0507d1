"""Settings of the fusion stage."""

from typing import Literal

from fg_core.settings.base import Section, setting


class FusionSettings(Section):
    """Voxel classification, SfIS and feedback."""

    min_views: int = setting(
        2, "Space in which fewer cameras could see an object is unknown.", ge=1, le=32
    )
    smallest_object_m: float = setting(
        0.2,
        "The side of the smallest cube that is always reported. An unknown pocket that could not "
        "hold it is free.",
        live=True,
        ge=0,
        le=1,
    )
    rule: Literal["posterior", "sfs", "product", "outlier", "outlier_sum", "sum", "threshold"] = (
        setting(
            "posterior",
            "How views decide a voxel: by its `posterior` of shape (6.7); the plain hull (`sfs`); "
            "the most probable class by `product` (6.3), `outlier` (6.7), `outlier_sum` (6.9) or "
            "`sum` (6.11); or a `threshold` on the posterior's C-th root (§6.6).",
        )
    )
    tolerated_misses: int = setting(0, "P, for `sfs` with C − P views.", ge=0, le=31)
    outlier_rate: float = setting(0.05, "e, in the outlier model.", live=True, ge=0, lt=1)
    threshold: float = setting(
        0.6, "For `threshold`: the least C-th root of the shape probability.", live=True, gt=0, lt=1
    )
    projection_test: Literal["single", "complete", "sampled", "incomplete"] = setting(
        "single", "Which pixels of a voxel's splat decide a view's vote (§7.2)."
    )
    samples: int = setting(20, "R, the points in a voxel for the `sampled` test.", ge=1, le=255)
    recovery: Literal["adaptive", "sfis", "none"] = setting(
        "adaptive",
        "How shape that some views miss is won back. `adaptive` weighs each view and learns what "
        "furniture hides; `sfis` is the unbiased hull of §7.3.",
    )
    error_rates: Literal["learned", "model"] = setting(
        "learned", "Take error rates from disagreement between cameras, or from their models (7.4)."
    )
    miss_rate: float | None = setting(None, "A fixed miss rate for all cameras.", gt=0, lt=1)
    false_alarm_rate: float | None = setting(None, "A fixed false-alarm rate.", gt=0, lt=1)
    shape_prior: float | None = setting(
        None, "The prior probability of shape; by default, the measured occupancy.", gt=0, lt=1
    )
    remove_ghosts: bool = setting(True, "Remove volumes where cones merely cross.", live=True)
    remove_phantoms: bool = setting(
        True, "Remove the hulls of flat patches, such as shadows and slides."
    )
    distrust: bool = setting(True, "Take the vote from a camera that disagrees.", live=True)
    feedback: Literal["verdict", "thesis", "none"] = setting(
        "verdict",
        "What cameras get back. `verdict` protects shape and has the rest learned; `thesis` is the "
        "projected posterior of §7.5, for `camera.feedback_rule: thesis`.",
    )
