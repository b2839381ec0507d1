"""What the trackers publish. Ids count from 1 and are never used twice by one tracker."""

from dataclasses import dataclass
from typing import Literal

from fg_core.arrays import Array
from fg_core.grid import Point

MAX_TRACKS = 1000
"""That one tracker holds, unconfirmed and remembered ones included."""

Kind = Literal["person", "thing"]


@dataclass(frozen=True, eq=False)
class Track2D:
    """An object in one image, in input pixels from the image's top left corner."""

    id: int
    box: tuple[float, float, float, float]
    """Left, top, width and height."""
    velocity: tuple[float, float]
    """Pixels per second, right and down."""
    age_s: float
    still_s: float
    """How long it has stayed where it is; 0 while it moves."""
    coasting: bool
    """Not seen in this frame: the box is a prediction."""


@dataclass(frozen=True, eq=False)
class Track3D:
    """An object in the room, in world metres."""

    id: int
    position: Point
    """The centre of its footprint's mass in x and y, and half way up its extent in z."""
    velocity: Point
    """Metres per second."""
    extent: Point
    """The sides of an axis-aligned box around `position`."""
    height: float
    """The z of its top."""
    covariance: Array
    """(3, 3) float64 uncertainty of `position`, in square metres."""
    age_s: float
    still_s: float
    """How long it has stayed where it is; 0 while it moves."""
    coasting: bool
    """Not seen in this frame: the position is a prediction."""
    kind: Kind = "person"
    """From its shape and history: a person who sits, falls or lies down stays a person."""
    may_be_person: bool = True
    """False only for a thing whose shape rules out a person in any posture."""
