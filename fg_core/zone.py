"""Zones: as the rig file declares them, and what is reported about them."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, model_validator

from fg_core.grid import Point
from fg_core.settings.base import Section


class Zone(Section):
    """A named box (`min`, `max`) or floor polygon of full height, in world metres."""

    name: str = Field(min_length=1)
    min: Point | None = None
    max: Point | None = None
    polygon: tuple[tuple[float, float], ...] | None = None
    min_seen: float = Field(default=1.0, gt=0, le=1)
    """The share of the zone that the cameras must see for it to be clear."""

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if self.polygon is not None:
            if self.min is not None or self.max is not None:
                raise ValueError(f"zone {self.name!r} has a polygon and a box: keep one")
            if len(set(self.polygon)) < 3:
                raise ValueError(f"the polygon of zone {self.name!r} needs 3 or more [x, y] points")
        elif self.min is None or self.max is None:
            raise ValueError(f"zone {self.name!r} needs min and max, or a polygon")
        elif any(a >= b for a, b in zip(self.min, self.max, strict=True)):
            raise ValueError(f"max of zone {self.name!r} must exceed its min on every axis")
        return self


ZoneStatus = Literal["unknown", "clear", "occupied"]


@dataclass(frozen=True)
class ZoneState:
    """One zone at one instant."""

    name: str
    status: ZoneStatus
    """`clear` only if nothing is in it and the live cameras see it."""
    occupied_m3: float
    seen_fraction: float
    """0 to 1: the share of the zone that enough live cameras see."""
    track_ids: tuple[int, ...]


@dataclass(frozen=True)
class ZoneEvent:
    """A track came into a zone or is no longer in it."""

    time_s: float
    zone: str
    track_id: int
    kind: Literal["enter", "leave", "lost"]
    """`lost`: the track ended inside the zone without being seen to leave."""
