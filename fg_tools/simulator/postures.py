"""How a person's joints move while they sit, bend, lie down or fall."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from fg_tools.simulator.scenario import Action, Activity

Posture = Literal["upright", "going_down", "down", "getting_up"]

_QUARTER = math.pi / 2


class Joints(NamedTuple):
    """A body's pose, added to its stride. Angles are radians, and all zeros is standing."""

    lean: float = 0.0
    """Of the upper body about the hips, forwards."""
    thigh: float = 0.0
    """From hanging, forwards; so are the next three."""
    shin: float = 0.0
    left_arm: float = 0.0
    right_arm: float = 0.0
    tilt: float = 0.0
    """Of the whole body from the vertical, towards `Episode.direction`."""
    turn: float = 0.0
    """About the vertical, added to the heading."""
    shift_m: float = 0.0
    """Of the hips over the floor, towards `Episode.direction`."""
    seat_m: float = 0.0
    """The height of what the hips rest on."""


STANDING = Joints()


class Place(NamedTuple):
    """Where an action is done, as seen from where the person stops."""

    direction: float
    """The world angle towards the furniture, or towards the most free floor."""
    edge_m: float = 0.0
    middle_m: float = 0.0
    """The distances to the furniture's near edge and to its middle."""
    top_m: float = 0.0


@dataclass(frozen=True, eq=False)
class Episode:
    """An action as it happened. Times are seconds of the recording."""

    person: int
    does: Activity
    on: str
    begins_s: float
    """They start to go down."""
    down_s: float
    """They have reached the posture: for a fall, they hit the floor."""
    rises_s: float
    ends_s: float
    """They stand again."""
    direction: float
    keys: tuple[Joints, ...]
    """The poses passed through on the way down, at equal times, from standing."""

    def posture(self, time_s: float) -> Posture:
        """Which part of the episode `time_s` lies in."""
        if not self.begins_s <= time_s < self.ends_s:
            return "upright"
        if time_s < self.down_s:
            return "going_down"
        return "down" if time_s < self.rises_s else "getting_up"

    def joints(self, time_s: float) -> Joints:
        """The pose at `time_s`. Getting up is going down in reverse, but slowly after a fall."""
        times = (self.begins_s, self.down_s, self.rises_s, self.ends_s)
        part = float(np.interp(time_s, times, (0, 1, 1, 0)))
        # A fall speeds up until the impact; a deliberate movement starts and ends gently.
        falling = self.does == "fall" and time_s < self.down_s
        part = part**2 if falling else part**2 * (3 - 2 * part)
        places = np.linspace(0, 1, len(self.keys))
        return Joints(*(float(np.interp(part, places, joint)) for joint in np.array(self.keys).T))


def begin(
    action: Action, time_s: float, heading: float, place: Place, random: np.random.Generator
) -> Episode:
    """The episode of someone who stands with `heading` and starts `action` now."""
    least_s, most_s = _DURATIONS_S[action.does]
    down_s = time_s + random.uniform(least_s, most_s)
    up_s = random.uniform(2.5, 4.0) if action.does == "fall" else down_s - time_s
    keys = (STANDING, *_key_poses(action, heading, place, random))
    rises_s = down_s + action.for_s
    times = (time_s, down_s, rises_s, rises_s + up_s)
    return Episode(action.person, action.does, action.on, *times, place.direction, keys)


_DURATIONS_S: dict[Activity, tuple[float, float]] = {
    "sit": (1.4, 2.6),
    "bend": (0.8, 1.6),
    "crouch": (0.9, 1.8),
    "reach": (0.6, 1.2),
    "lie": (4.0, 6.5),
    "fall": (0.6, 1.2),
    "leave": (1e-6, 1e-6),
}


def _key_poses(
    action: Action, heading: float, place: Place, random: np.random.Generator
) -> Sequence[Joints]:
    vary = random.uniform
    if action.does == "leave":
        return [STANDING]
    if action.does == "reach":
        return [Joints(lean=vary(0.05, 0.3), right_arm=vary(1.3, 1.7))]
    if action.does == "bend":
        arms = vary(0.0, 0.4)
        return [Joints(vary(1.1, 1.75), vary(0.1, 0.5), -0.1, arms, arms)]
    if action.does == "crouch":
        return [Joints(vary(0.4, 0.8), vary(1.6, 1.9), -0.7, 0.6, 0.6)]
    if action.does == "fall":
        # From toppling like a plank, to the knees giving way first.
        sag, arms = vary(0.0, 1.0), vary(0.0, 0.25)
        halfway = Joints(0.4 * sag, 1.1 * sag, -0.9 * sag, 0.8, 0.5, 0.75 - 0.3 * sag, 0, 0.5)
        return [halfway, Joints(0, 0.15 * sag, -0.1 * sag, arms, 0, _QUARTER, 0, 0.85 - 0.2 * sag)]
    # To sit or lie down, they turn their back to the place.
    turn = math.remainder(place.direction + math.pi - heading, math.tau)
    if action.on == "floor":
        crouched = Joints(0.6, 1.8, -0.7, 0.5, 0.5, turn=turn, shift_m=0.15)
        seated = Joints(0.1, 1.75, 1.3, 0.3, 0.3, turn=turn, shift_m=0.6)
        flat = Joints(tilt=_QUARTER, turn=turn, shift_m=0.7)
        return [crouched, seated, flat][: 2 if action.does == "sit" else 3]
    seated = Joints(
        vary(0, 0.25), _QUARTER, 0.1, 0.5, 0.5, 0, turn, place.edge_m + 0.2, place.top_m
    )
    if action.does == "sit":
        return [Joints(turn=turn), seated]
    along = turn + _QUARTER * random.choice([-1, 1])
    flat = Joints(
        -_QUARTER, _QUARTER, _QUARTER, _QUARTER, _QUARTER, 0, along, place.middle_m, place.top_m
    )
    return [Joints(turn=turn), seated, flat._replace(lean=-0.3, left_arm=0.6, right_arm=0.6), flat]
