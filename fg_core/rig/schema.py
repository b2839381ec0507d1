"""The keys of a rig file, as written."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from fg_core.calibration.conventions import Axes, Units, Up
from fg_core.capture import CaptureMode
from fg_core.grid import Point
from fg_core.regions import Box, Priors
from fg_core.rig.entries import Entry, Frame, Name, Text, Topic
from fg_core.rig.robot_entry import RobotEntry
from fg_core.zone import Line, Zone

VERSION = 1
MAX_CAMERAS = 32
MAX_OFFSET_S = 4e9
"""Enough to move a clock that starts at 0 to Unix time, and within 64-bit nanoseconds."""
MISSING = "TODO"
"""What a drafted rig holds where its user has to fill something in."""


UpAxis = Annotated[Up, BeforeValidator(lambda up: str(up).lower().removeprefix("+"))]


class VolumeEntry(Entry):
    """The space to watch, in metres."""

    min: Point
    max: Point
    voxel_size: float = Field(gt=0)

    @field_validator("voxel_size")
    @classmethod
    def _in_metres(cls, size: float) -> float:
        if size > 1:
            raise ValueError(f"{size:g} is over a metre: the volume is given in metres")
        return size


class Conventions(Entry):
    """How the rig's poses are stated."""

    units: Units = "m"
    up: UpAxis = "z"
    axes: Axes | None = None


class IntrinsicsEntry(Entry):
    """Numbers, a file, or a file with what it lacks."""

    file: Text | None = None
    camera: Text | None = None
    width: int | None = None
    height: int | None = None
    K: Any = None
    model: Text | None = None
    D: Any = None


class PoseEntry(Conventions):
    """One way to give a pose, with conventions that replace the rig's."""

    file: Text | None = None
    camera: Text | None = None
    R: Any = None
    t: Any = None
    position: Any = None
    orientation: Any = None
    marks: Any = None
    tf: bool = False

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = [{"file"}, {"R", "t"}, {"position", "orientation"}, {"marks"}, {"tf"}]
        given = self.model_fields_set & set().union(*kinds)
        if given not in kinds or (given == {"tf"} and not self.tf):
            raise ValueError("give R and t, or position and orientation, or marks, a file or tf")
        return self


class CameraEntry(Entry):
    """One camera."""

    name: Name
    source: Text | None = None
    masks: Text | None = None
    capture: CaptureMode = CaptureMode()
    autorotate: bool | None = None
    topic: Topic | None = None
    camera_info: Topic | None = None
    rectified: bool | None = None
    frame: Frame | None = None
    background: Text | None = None
    roi: Text | None = None
    model: Text | None = None
    host: Text | None = None
    intrinsics: IntrinsicsEntry | None = None
    pose: PoseEntry | None = None
    time_offset_s: float = Field(0.0, ge=-MAX_OFFSET_S, le=MAX_OFFSET_S)
    settings: dict[str, Any] = Field(default_factory=dict)

    @field_validator("intrinsics", "pose", mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return {"tf": True} if value.lower() == "tf" else {"file": value}

    @model_validator(mode="after")
    def _has_input(self) -> Self:
        if self.source and self.masks:
            raise ValueError("give source or masks, not both")
        if not (self.source or self.masks or self.topic):
            raise ValueError("give a source, masks or a topic")
        return self


class RigFile(Entry):
    """The whole file. `load_rig` also requires `volume` and each camera's `pose`."""

    version: int = Field(VERSION, ge=1)
    volume: VolumeEntry | None = None
    fps: float | None = Field(None, gt=0, le=1000)
    starts_empty: bool = False
    world_frame: Frame = "world"
    calibration: Conventions = Conventions()
    cameras: tuple[CameraEntry, ...]
    settings: dict[str, Any] = Field(default_factory=dict)
    occluders: tuple[Box, ...] = ()
    priors: Priors = Priors()
    zones: tuple[Zone, ...] = ()
    lines: tuple[Line, ...] = ()
    robots: tuple[RobotEntry, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _known_version(cls, data: Any) -> Any:
        version = data.get("version") if isinstance(data, Mapping) else None
        if isinstance(version, int) and version > VERSION:
            raise ValueError(f"version {version} needs a newer fg3d; this one reads {VERSION}")
        return data

    @field_validator("cameras")
    @classmethod
    def _camera_count(cls, cameras: tuple[CameraEntry, ...]) -> tuple[CameraEntry, ...]:
        if not 1 <= len(cameras) <= MAX_CAMERAS:
            raise ValueError(f"a rig has 1 to {MAX_CAMERAS} cameras, not {len(cameras)}")
        return cameras

    @field_validator("cameras", "robots", "zones", "lines")
    @classmethod
    def _own_names(cls, entries: tuple[Any, ...]) -> tuple[Any, ...]:
        names = [entry.name.lower() for entry in entries]
        for entry in entries:
            if names.count(entry.name.lower()) > 1:
                raise ValueError(f"two are named {entry.name}: give each its own name")
        return entries
