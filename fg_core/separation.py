"""What is reported about the space around a robot."""

from dataclasses import dataclass
from typing import Literal

from fg_core.grid import Point

RobotStatus = Literal["ok", "stale", "misplaced"]
"""`stale`: its state, or the cameras' images, are missing or too old. `misplaced`: the cameras see
empty space where its state says that it is."""


@dataclass(frozen=True)
class Separation:
    """How near anything that may be a person is to one robot. It is not safety-rated.

    Unless the status is `ok`, the distance and the speed factor are 0.
    """

    robot: str
    status: RobotStatus
    distance_m: float | None = 0.0
    """From the robot's surface; it errs short. None if nothing can be near."""
    robot_point: Point | None = None
    nearest_point: Point | None = None
    """The two ends of that distance, in world metres."""
    nearest: Literal["occupied", "unknown"] | None = None
    """What lies at `nearest_point`: something seen, or space in which a person could be unseen."""
    closing_speed_m_s: float = 0.0
    """How fast the distance shrinks; negative while it grows."""
    track_id: int | None = None
    speed_factor: float = 0.0
    """0 to 1: the share of its top speed at which the robot could still stop in time."""
    reason: str = ""
    """Why the status is not `ok`."""
