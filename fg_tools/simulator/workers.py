"""The people of the simulated cell: one who walks up and reaches in, and one who stands by."""

import math

import numpy as np

from fg_core.grid import Point
from fg_tools.simulator.bodies import Body, Person, robot
from fg_tools.simulator.distances import gap_m
from fg_tools.simulator.postures import STANDING, Episode, Joints
from fg_tools.simulator.scenario import Scenario
from fg_tools.simulator.walks import Stance

_VISIT_S = (0.0, 1.0, 3.0, 4.0, 6.0, 7.0, 9.0)
"""Waits, walks up, raises an arm, holds it, lowers it, steps back; and then again."""


class Visitor:
    """Comes from the side on which the arm at `base` works, until a hand is in its reach."""

    def __init__(self, scenario: Scenario, person: Person, base: Point) -> None:
        self._scenario, self._person, self._base = scenario, person, base
        self._bearing = math.pi / 2 + scenario.random("bearing", person.id).uniform(-0.5, 0.5)
        self._far_m = min(scenario.room_m[1] - base[1] - 0.45, 2.5)

    def posed(self, time_s: float) -> Body:
        """The person at `time_s`."""
        visit, since_s = divmod(time_s, _VISIT_S[-1])
        random = self._scenario.random("visit", self._person.id, int(visit))
        way_m = self._far_m - random.uniform(1.25, 1.5)
        reach = Joints(lean=random.uniform(0.05, 0.3), right_arm=random.uniform(1.2, 1.6))
        part = float(np.interp(since_s, _VISIT_S, (0, 0, 1, 1, 1, 1, 0)))
        walked_m = way_m * (1 - math.cos(math.pi * part)) / 2
        speed = abs(way_m) * math.pi / 2 * math.sin(math.pi * part) / (_VISIT_S[2] - _VISIT_S[1])
        x = self._base[0] + (self._far_m - walked_m) * math.cos(self._bearing)
        y = self._base[1] + (self._far_m - walked_m) * math.sin(self._bearing)
        stance = Stance(x, y, self._bearing + math.pi, speed, walked_m)
        if not _VISIT_S[2] < since_s < _VISIT_S[5]:
            return self._person.posed(stance)
        begins_s, down_s, rises_s, ends_s = _VISIT_S[2:6]
        times = begins_s, down_s, rises_s, ends_s
        episode = Episode(self._person.id, "reach", "floor", *times, 0.0, (STANDING, reach))
        return self._person.posed(stance, episode, since_s)


class Bystander:
    """Stands so that a mobile base on the line y = `lane_y` passes at `least_gap_m`."""

    def __init__(
        self, scenario: Scenario, person: Person, lane_y: float, least_gap_m: float
    ) -> None:
        random = scenario.random("bystander")
        x, y = scenario.room_m[0] / 2 + random.uniform(-0.4, 0.4), lane_y - 1.0
        heading = random.uniform(0, math.tau)
        places = (Stance(x + along, lane_y, 0, 0, 0) for along in np.linspace(-0.3, 0.3, 7))
        passing = np.concatenate([robot(0, place).solids for place in places])
        for _ in range(4):
            self._body = person.posed(Stance(x, y, heading, 0.0, 0.0))
            y += gap_m(self._body.solids, passing) - least_gap_m

    def posed(self, time_s: float) -> Body:
        """The person, at any time."""
        return self._body
