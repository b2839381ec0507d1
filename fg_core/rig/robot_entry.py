"""The keys of a robot in a rig file."""

import math
from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from fg_core.grid import Point
from fg_core.rig.entries import Entry, Name, Text, is_topic_name

TF = "tf"


def is_topic(source: str) -> bool:
    """Whether a robot's `urdf`, `joints` or `base` names a topic. A file's name has an ending."""
    return source != TF and is_topic_name(source)


class BasePose(Entry):
    """A root link that is bolted down, as TF writes its pose in the world frame."""

    position: Point
    orientation: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)

    @field_validator("orientation")
    @classmethod
    def _unit(cls, quaternion: tuple[float, ...]) -> tuple[float, ...]:
        if not math.isclose(length := math.hypot(*quaternion), 1, abs_tol=0.03):
            raise ValueError(f"this is no unit quaternion x, y, z, w: its length is {length:.3g}")
        return quaternion


class CarriedPart(Entry):
    """A box that moves with a link, such as a tool or a load, in that link's frame."""

    link: Text | None = None
    size: tuple[Annotated[float, Field(gt=0)], ...] = Field(min_length=3, max_length=3)
    position: Point = (0.0, 0.0, 0.0)


_Base = Annotated[
    Annotated[BasePose, Tag("pose")] | Annotated[Text, Tag("source")],
    Discriminator(lambda value: "source" if isinstance(value, str) else "pose"),
]


class RobotEntry(Entry):
    """One robot. docs/robots.md describes the keys."""

    name: Name
    urdf: str | None = Field(default=None, min_length=1)
    """A file, a topic, or the text itself."""
    packages: dict[str, Text] = Field(default_factory=dict)
    footprint: tuple[tuple[float, float], ...] | None = Field(default=None, min_length=3)
    height_m: float | None = Field(default=None, gt=0)
    carries: tuple[CarriedPart, ...] = ()
    padding_m: float = Field(default=0.0, ge=0, le=0.5)

    base: _Base
    joints: Text = "/joint_states"
    fixed_joints: dict[str, float] = Field(default_factory=dict)
    frame_prefix: str = ""
    time_offset_s: float = 0.0
    timing_error_s: float = Field(default=0.03, ge=0.001, le=0.5)
    max_state_age_s: float = Field(default=0.2, gt=0, le=5)

    max_speed_m_s: float = Field(default=1.5, gt=0)
    reaction_time_s: float = Field(default=0.2, ge=0)
    stopping_time_s: float = Field(default=0.5, gt=0)
    human_speed_m_s: float = Field(default=1.6, ge=0)
    intrusion_m: float = Field(default=0.2, ge=0)

    @field_validator("urdf", "joints", "base")
    @classmethod
    def _one_spelling(cls, source: Any) -> Any:
        if not isinstance(source, str):
            return source
        if (source := source.strip()).lower() == TF:
            return TF
        return "/" + source.removeprefix("/") if is_topic(source) else source

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        given = (self.urdf is not None, self.footprint is not None, self.height_m is not None)
        if given not in ((True, False, False), (False, True, True)) or self.urdf == TF:
            raise ValueError("give either a urdf, or a footprint and a height_m")
        return self

    @property
    def is_fixed(self) -> bool:
        """Its root link never moves."""
        return isinstance(self.base, BasePose)

    @property
    def files(self) -> dict[str, str]:
        """The files that it names, by key."""
        sources = {"urdf": self.urdf, "joints": self.joints, "base": self.base}
        return {
            key: name
            for key, name in sources.items()
            if isinstance(name, str) and name != TF and name[:1] != "<" and not is_topic(name)
        }

    @property
    def recorded(self) -> bool:
        """Some of its state comes from a file."""
        return bool(self.files.keys() & {"joints", "base"})

    def with_paths(self, rewrite: Callable[[str], str]) -> Self:
        """A copy in which the name of each file and folder has gone through `rewrite`."""
        changes: dict[str, Any] = {key: rewrite(name) for key, name in self.files.items()}
        if self.packages:
            changes["packages"] = {name: rewrite(path) for name, path in self.packages.items()}
        return self.model_copy(update=changes)
