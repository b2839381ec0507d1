"""Settings of the trackers."""

from typing import Literal

from fg_core.settings.base import Section, setting


class TrackingSettings(Section):
    """The trackers of blobs and of volumes."""

    assignment: Literal["lowest_first", "optimal"] = setting(
        "lowest_first",
        "How tracks are paired with what is seen: the closest pair first, or the least total cost.",
    )
    confirm_s: float = setting(
        0.2,
        "Report a new object after this long. One that is small, unsteady or beside another "
        "takes longer.",
        live=True,
        ge=0,
        le=60,
    )
    max_coast_s: float = setting(
        1.0,
        "Report a lost track this long; in an image, three times as long if another hides it.",
        live=True,
        ge=0,
        le=60,
    )
    memory_s: float = setting(
        10.0,
        "After that, give it its id back if it returns within this time, or ten times this time "
        "while the cameras are blind.",
        live=True,
        ge=0,
        le=600,
    )
    recognition_s: float = setting(
        300.0,
        "Know a person who returns to the volume by their colours for this long.",
        live=True,
        ge=0,
        le=86_400,
    )
    min_voxels: int = setting(30, "Smaller volumes start no track.", live=True, ge=1, le=10_000_000)
    min_area: float = setting(
        0.0003, "Blobs below this share of the image start no track.", live=True, ge=0, le=1
    )
