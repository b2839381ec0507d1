"""Settings of one camera's stage."""

from typing import Literal

from fg_core.settings.base import Section, setting
from fg_core.settings.papers import PaperSettings

Method = Literal[
    "adaptive",
    "gaussian",
    "mixture",
    "stauffer_grimson",
    "kernel_density",
    "average",
    "median",
    "eigen",
    "static_eigen",
]
FeedbackRule = Literal["graded", "thesis"]


class CameraSettings(Section):
    """Background model, shadows and blobs."""

    method: Method = setting("adaptive", "The background model.")
    scale: float = setting(
        0.0,
        "Process images at this fraction of their size. At 0, the adaptive model halves them until "
        "they have at most 250,000 pixels, and the other methods take them as they are.",
        ge=0,
        le=1,
    )
    hold_s: float = setting(
        900.0,
        "The adaptive model takes a still object into its background after this long, unless 3D "
        "feedback protects it.",
        gt=0,
        live=True,
    )
    shadows: Literal["auto", "thesis", "off"] = setting(
        "auto",
        "Shadow removal. `thesis` is the four-step scheme. `auto` is the adaptive model's own; "
        "for the other methods it is the four steps, keeping the insides of plain objects.",
        live=True,
    )
    neighbour_suppression: bool = setting(
        False,
        "Drop foreground pixels that more than five of their neighbours' models explain.",
        live=True,
    )
    feedback_rule: FeedbackRule = setting(
        "graded",
        "How 3D feedback steers learning. `thesis` is equation 6.13, which absorbs still people.",
        live=True,
    )
    papers: PaperSettings = PaperSettings()
