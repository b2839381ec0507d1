"""One instant of a run, as writers and pictures take it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from fg_core.arrays import Array, Image
from fg_core.separation import Separation
from fg_core.tracks import Track3D
from fg_core.volume import CameraReport, Volume
from fg_core.zone import RoomState, ZoneEvent
from fg_tools.sources.footage import Shots


class Outcome(Protocol):
    """What the pipeline and the ROS nodes both give for a set."""

    @property
    def volume(self) -> Volume: ...
    @property
    def tracks(self) -> Sequence[Track3D]: ...
    @property
    def room(self) -> RoomState: ...
    @property
    def events(self) -> Sequence[ZoneEvent]: ...
    @property
    def masks(self) -> Sequence[Image | None]: ...
    @property
    def separations(self) -> Sequence[Separation]: ...
    @property
    def robot_spheres(self) -> Array: ...


@dataclass(frozen=True, eq=False)
class Step:
    """A set of frames, and what came of it."""

    frame: int
    shots: Shots
    result: Outcome
    reports: Sequence[CameraReport] = ()
