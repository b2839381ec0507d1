"""What the page shows of one instant, whether it is live or replayed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from fg_core.arrays import Array, Image
from fg_core.camera import Camera
from fg_core.separation import Separation
from fg_core.tracks import Track3D
from fg_core.volume import Volume
from fg_core.zone import RoomState, ZoneEvent

PATH_S = 10.0
"""How much of each track's path is shown."""
EVENT_COUNT = 8
"""How many of the latest events are listed."""


@dataclass(frozen=True, eq=False)
class CameraView:
    """One camera on the page."""

    health: str = "No word from this camera."
    level: Literal["ok", "warning", "error"] = "error"
    image: Image | None = None
    """BGR or grey, of any size."""
    mask: Image | None = None
    """Foreground above 127, of any size. Its outline is drawn on the image."""
    model: Camera | None = None
    """Its calibration, if the rig file does not hold that."""


@dataclass(frozen=True, eq=False)
class RoomSnapshot:
    """The defaults mean that nothing is known."""

    caption: str = "Waiting for data"
    problems: Sequence[str] = ()
    """What the user should know or do, in plain sentences."""
    room: RoomState | None = None
    volume: Volume | None = None
    tracks: Sequence[Track3D] = ()
    paths: Mapping[int, Array] = field(default_factory=dict)
    """(N, 3) recent positions by track id."""
    events: Sequence[tuple[str, ZoneEvent]] = ()
    """The latest events, oldest first, each with its time as text."""
    cameras: Mapping[str, CameraView] = field(default_factory=dict)
    separations: Sequence[Separation] = ()
    robot_spheres: Array | None = None
    """(N, 4) x, y, z and radius of the spheres that make up the robots."""
