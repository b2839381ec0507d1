"""Settings of what motion planners read: separation, the floor grid and MoveIt's objects."""

from typing import Self

from pydantic import model_validator

from fg_core.settings.base import Section, setting


class SeparationSettings(Section):
    """Separation in a live run. Each robot's own numbers are in its entry in the rig."""

    max_age_s: float = setting(0.5, "With no set for this long, separation is stale.", gt=0)
    count_latency: bool = setting(
        True,
        "Add the images' age to the reaction time, and call them stale past `max_age_s`. Turn it "
        "off only for recordings whose stamps are not on the node's clock.",
    )


class FloorSettings(Section):
    """The floor grid."""

    min_height_m: float | None = setting(None, "What lies wholly below this z blocks no cell.")
    max_height_m: float | None = setting(
        None, "What lies wholly above this z blocks no cell: your tallest robot, and a margin."
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        low, high = self.min_height_m, self.max_height_m
        if low is not None and high is not None and low >= high:
            raise ValueError("max_height_m must exceed min_height_m")
        return self


class MoveItSettings(Section):
    """Collision objects for MoveIt."""

    topic: str = setting(
        "collision_object",
        "Where they go. move_group reads `/collision_object`.",
        pattern=r"^/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$",
    )
    rate_hz: float = setting(5.0, "The most updates a second of an object.", gt=0, le=30)
    padding_m: float = setting(0.05, "Added to every side of a box.", ge=0, le=1)
    boxes: int = setting(6, "The most boxes for one object.", ge=1, le=32)
