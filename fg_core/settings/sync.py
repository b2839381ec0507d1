"""Settings for grouping frames into sets."""

from typing import Literal

from fg_core.settings.base import Section, setting


class SyncSettings(Section):
    """Which frames are fused together."""

    policy: Literal["deadline", "approximate", "exact"] = setting(
        "deadline", "How frames are grouped. `approximate` and `exact` need message_filters."
    )
    slop_s: float = setting(
        0.02, "For `approximate`: the most by which a set's stamps may differ.", gt=0, le=2
    )
    max_wait_s: float = setting(
        0.1,
        "Once most cameras have delivered, wait this long for the rest, or one frame if longer.",
        live=True,
        ge=0,
        le=2,
    )
    max_hold_s: float = setting(
        0.12,
        "A slower camera's last frame stands in for it while it is no older than this.",
        live=True,
        ge=0,
        le=2,
    )
    feedback_wait_s: float = setting(
        1.0,
        "Live: a camera keeps a frame this long for its feedback, then learns from it alone.",
        live=True,
        ge=0,
        le=60,
    )
    stale_s: float = setting(
        1.0,
        "Live: with no input for this long, and for three frames, outputs say unknown.",
        live=True,
        ge=0.1,
        le=3600,
    )
