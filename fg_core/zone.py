"""Zones and lines as the rig file declares them, and what is reported about the room."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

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
    people_only: bool = False
    """Leave out the tracks of things, and the voxels that surely belong to them."""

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

    @property
    def corners(self) -> tuple[tuple[float, float], ...]:
        """The (x, y) corners of its outline on the floor."""
        if self.min is None or self.max is None:
            return self.polygon or ()
        (x0, y0, _), (x1, y1, _) = self.min, self.max
        return (x0, y0), (x1, y0), (x1, y1), (x0, y1)


class Line(Section):
    """A segment on the floor at which crossings are counted, in world metres.

    Left and right are as seen walking from `start` to `to`. `from` is a Python keyword, so the rig
    file's key is an alias: dump a line with `by_alias=True`.
    """

    model_config = ConfigDict(populate_by_name=True)

    name: str = Field(min_length=1)
    start: Annotated[tuple[float, float], Field(alias="from")]
    to: tuple[float, float]
    people_only: bool = False
    """Do not count things."""

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if math.dist(self.start, self.to) < 1e-6:
            raise ValueError(f"`from` and `to` of line {self.name!r} are the same point")
        return self


ZoneStatus = Literal["unknown", "clear", "occupied"]
EventKind = Literal["enter", "leave", "lost", "left_to_right", "right_to_left", "fall"]


@dataclass(frozen=True)
class ZoneState:
    """One zone at one instant."""

    name: str
    status: ZoneStatus
    """`clear` only if nothing is in it and the live cameras see it."""
    occupied_m3: float
    seen_fraction: float
    """0 to 1: the share of the zone that is known."""
    track_ids: tuple[int, ...]
    person_ids: tuple[int, ...] = ()
    """Those of `track_ids` that are people."""
    dwell_s: tuple[float, ...] = ()
    """How long each of `person_ids` has been in the zone."""

    @property
    def people(self) -> int:
        """The number of people who are tracked in the zone."""
        return len(self.person_ids)


@dataclass(frozen=True)
class LineCount:
    """The crossings of one line since the start."""

    name: str
    left_to_right: int = 0
    right_to_left: int = 0


@dataclass(frozen=True)
class RoomState:
    """Zones, lines and people at one instant. Zones and lines are in the rig's order."""

    zones: tuple[ZoneState, ...] = ()
    lines: tuple[LineCount, ...] = ()
    person_ids: tuple[int, ...] = ()
    """The tracks that are people, anywhere in the volume."""
    fallen_ids: tuple[int, ...] = ()
    """The tracks that have fallen and have not been seen to get up."""
    known_fraction: float = 0.0
    """The share of the volume that is known. At 0, a count of no people says nothing."""

    @property
    def people(self) -> int:
        """The number of people who are tracked."""
        return len(self.person_ids)


@dataclass(frozen=True)
class ZoneEvent:
    """A track entered or left a zone, crossed a line, or fell."""

    time_s: float
    zone: str
    """The zone or the line. For a fall: the first zone that holds the person, or empty."""
    track_id: int
    kind: EventKind
    """`lost`: the track ended inside the zone without being seen to leave."""
