"""Parts of the room that the rig file names: occluders, priors and zones."""

from typing import Self

from pydantic import Field, model_validator

from fg_core.grid import Point
from fg_core.settings.base import Section


class Box(Section):
    """An axis-aligned box in world metres."""

    min: Point
    max: Point

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if any(a >= b for a, b in zip(self.min, self.max, strict=True)):
            raise ValueError(f"max {list(self.max)} must exceed min {list(self.min)} on every axis")
        return self


class PriorBox(Box):
    """A box with its own prior probability of shape. At 0, nothing is reconstructed in it."""

    probability: float = Field(ge=0, lt=1)


class Priors(Section):
    """Where shape is likely (thesis §6.1). The prior is 0 within the margin of the four sides."""

    wall_margin_m: float = Field(default=0.0, ge=0)
    boxes: tuple[PriorBox, ...] = ()
