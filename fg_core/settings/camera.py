"""Settings of one camera's stage."""

from typing import Literal

from fg_core.settings.base import Section, setting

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
    scale: float = setting(1.0, "Process images at this fraction of their size.", gt=0, le=1)
    shadows: Literal["auto", "thesis", "off"] = setting(
        "auto",
        "Shadow removal. `auto` is the adaptive model's own, and `thesis` for the other models.",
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
