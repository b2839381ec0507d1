"""What a simulated room holds, and what goes wrong in it when."""

import math
from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from fg_core.settings.base import Section, setting

NEVER_S = 1e9


def _as_span(value: Any) -> Any:
    return (value, NEVER_S) if isinstance(value, int | float) else value


Span: TypeAlias = Annotated[tuple[float, float] | None, BeforeValidator(_as_span)]
"""Given as a start in seconds, as (start, end), or as None for never."""

Side: TypeAlias = Annotated[int, Field(ge=32, le=4096)]
Length: TypeAlias = Annotated[float, Field(ge=2.5, le=100)]

_NOT_SPANS = ("size", "room_m", "roll_deg", "actions")

CALM: dict[str, Any] = {
    "table": False,
    "shadows": 0.0,
    "camouflage": False,
    "slide": None,
    "light_switch": None,
    "together": None,
    "stand": None,
}


def during(span: Span, time_s: float) -> bool:
    """Whether `time_s` lies in `span`."""
    return span is not None and span[0] <= time_s < span[1]


Activity = Literal["sit", "bend", "crouch", "reach", "lie", "fall", "leave"]


class Action(Section):
    """Something that a person does instead of walking. The seed varies its pace and pose."""

    does: Activity
    at_s: float = Field(ge=0, description="They begin then, or once they have reached `on`.")
    for_s: float = Field(NEVER_S, ge=0, description="How long they keep the posture.")
    person: int = Field(1, ge=1)
    on: Literal["floor", "chair", "bed", "table"] = "floor"

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.on != "floor" and self.does not in ("sit", "lie"):
            raise ValueError(f"only `sit` and `lie` are done on a {self.on}")
        if (self.does, self.on) == ("lie", "chair"):
            raise ValueError("nobody can lie on the chair: choose the floor, the bed or the table")
        return self


class Scenario(Section):
    """The options of `Room`."""

    seed: int = setting(0, "Chooses people, walks, colours and noise.", ge=0)
    duration_s: float = setting(20.0, "Length of the recording.", gt=0, le=7200)
    fps: float = setting(25.0, "Frame rate.", ge=0.1, le=240)
    size: tuple[Side, Side] = setting((768, 576), "Image width and height.")
    cameras: int = setting(5, "Corners first, then walls; every fifth on the ceiling.", ge=2, le=32)
    vary_layout: bool = setting(False, "The seed also moves the cameras and the table.")
    camera_height_m: float | None = setting(
        None, "Of the cameras on the walls, which are otherwise under the ceiling.", gt=0
    )
    roll_deg: tuple[float, ...] = setting((), "Turns the first cameras about their optical axes.")
    room_m: tuple[Length, Length, Length] = setting((4.0, 5.25, 3.0), "Width, depth and height.")
    grid_height_m: float = setting(2.1, "Height of the rig's volume.", gt=0)
    voxel_size: float = setting(0.03, "Of the rig's volume, in metres.", gt=0)
    background_s: float = setting(2.0, "Length of the empty-room footage.", gt=0, le=600)

    people: int = setting(3, "People, with ids from 1.", ge=0, le=20)
    children: int = setting(0, "This many of the people, from the last, are children.", ge=0)
    actions: tuple[Action, ...] = setting((), "Who sits, lies down, falls and so on, and when.")
    robots: int = setting(0, "Knee-high robots, with the ids after the people's.", ge=0, le=10)
    present: Span = setting((0.0, NEVER_S), "When people and robots are in the room.")
    together: Span = setting((9.0, 15.0), "Persons 1 and 2 meet, and walk shoulder to shoulder.")
    stand: Span = setting((4.0, 10.0), "The last person stands still.")
    ghosts: int = setting(0, "This many people already stand in the empty-room footage.", ge=0)
    box: Span = setting(None, "A box lies on the floor. It has the last id.")

    table: bool = setting(True, "A table that hides legs.")
    declare_table: bool = setting(False, "The rig lists the furniture as occluders.")
    shadows: float = setting(0.45, "Share of the light that a full shadow takes.", ge=0, le=0.9)
    noise: float = setting(2.0, "Standard deviation of sensor noise, grey levels.", ge=0, le=30)
    colour_cast: float = setting(
        0.0, "Each camera's gain in each channel is off by up to this share.", ge=0, le=0.5
    )
    jpeg: int | None = setting(None, "JPEG quality that every image goes through.", ge=1, le=100)
    camouflage: bool = setting(True, "Person 1 wears a top in the colour of the wall.")
    slide: Span = setting((6.0, NEVER_S), "A projector lights a part of one wall.")
    slide_every_s: float = setting(5.0, "How long each slide is shown.", gt=0)
    light_switch: Span = setting((16.0, NEVER_S), "The lights are at `light_level`.")
    light_level: float = setting(0.67, "Mean brightness after the switch.", gt=0, le=3)

    faulty_camera: int = setting(0, "Index of the camera that the next four act on.", ge=0)
    bumped: Span = setting(None, "It points about 4° away from its calibration.")
    covered: Span = setting(None, "It sees only a dark cloth.")
    blinded: Span = setting(None, "A lamp shines into it.")
    patch: Span = setting(None, "It alone sees a bright patch, like a reflection.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.faulty_camera >= self.cameras:
            raise ValueError(f"faulty_camera counts from 0, so it must be below {self.cameras}")
        if self.ghosts > self.people:
            raise ValueError(f"ghosts must not exceed people ({self.people})")
        if self.children > self.people:
            raise ValueError(f"children must not exceed people ({self.people})")
        if (self.camera_height_m or 0) >= self.room_m[2]:
            raise ValueError(f"camera_height_m must be below the ceiling ({self.room_m[2]:g} m)")
        for action in self.actions:
            if action.person > self.people:
                raise ValueError(f"actions name person {action.person} of {self.people}")
            if action.on == "table" and not self.table:
                raise ValueError("actions use the table, so set table=True")
        for name in type(self).model_fields:
            value = getattr(self, name)
            is_span = isinstance(value, tuple) and name not in _NOT_SPANS
            if is_span and value[0] >= value[1]:
                raise ValueError(f"{name} is (start, end), so it must end after it starts")
        return self

    @property
    def frame_count(self) -> int:
        """Frames in the recording."""
        return max(1, math.ceil(self.duration_s * self.fps - 1e-9))

    def random(self, purpose: str, *keys: int) -> np.random.Generator:
        """A stream of its own for each purpose, so that one option never reshuffles the rest."""
        return np.random.default_rng([self.seed, *purpose.encode(), *keys])
