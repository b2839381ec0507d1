"""The robots of the simulated cell: a jointed arm, and a mobile base that shuttles along a lane."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.grid import Point
from fg_core.regions import Box
from fg_tools.simulator.bodies import Body, robot
from fg_tools.simulator.raycast import CAPSULE
from fg_tools.simulator.scenario import Scenario
from fg_tools.simulator.walks import Stance


class _Link(NamedTuple):
    """A capsule along its own z, hinged at the end of the link before it."""

    joint: str
    axis: Point
    length_m: float
    radius_m: float
    middle: float
    swing: float
    """Its joint swings by this many radians to either side of `middle`."""


_LINKS = (
    _Link("pan", (0, 0, 1), 0.16, 0.075, 0.0, 1.3),
    _Link("shoulder", (0, 1, 0), 0.42, 0.06, 0.45, 0.35),
    _Link("elbow", (0, 1, 0), 0.36, 0.048, 1.2, 0.45),
    _Link("wrist", (0, 1, 0), 0.13, 0.038, 0.9, 0.6),
)
_PAINTS = [(30, 120, 240), (200, 150, 70), (40, 200, 235), (176, 174, 172)]
_JOINT_PAINT = (70, 66, 64)
_PEDESTAL_HEIGHT_M = 0.75


class Arm:
    """A four-joint arm on a pedestal in the middle of the room. Its tip reaches about 1 m/s."""

    joint_names = tuple(link.joint for link in _LINKS)

    def __init__(self, scenario: Scenario, identity: int) -> None:
        random = scenario.random("arm")
        self.id = identity
        x, y = (np.divide(scenario.room_m[:2], 2) + random.uniform(-0.1, 0.1, 2)).tolist()
        top = _PEDESTAL_HEIGHT_M
        self.base = (x, y, top)
        self.pedestal = (
            Box(min=(x - 0.16, y - 0.16, top - 0.04), max=(x + 0.16, y + 0.16, top)),
            Box(min=(x - 0.11, y - 0.11, 0.0), max=(x + 0.11, y + 0.11, top - 0.04)),
        )
        self._rates = random.uniform(0.7, 1.1, len(_LINKS))
        self._phases = random.uniform(0, math.tau, len(_LINKS))
        self._paint = _PAINTS[scenario.seed % len(_PAINTS)]

    def joints(self, time_s: float) -> Array:
        """(4,) radians. It works towards +y."""
        middle, swing = np.array([link[-2:] for link in _LINKS]).T
        middle[0] += math.pi / 2
        return middle + swing * np.sin(self._rates * time_s + self._phases)

    def posed(self, time_s: float) -> Body:
        """The arm at `time_s`."""
        turn, start, solids = np.eye(3), np.array(self.base), []
        for link, angle in zip(_LINKS, self.joints(time_s), strict=True):
            turn = turn @ cv2.Rodrigues(np.multiply(link.axis, angle))[0]
            end = start + turn[:, 2] * link.length_m
            paint = self._paint if link.length_m > 0.2 else _JOINT_PAINT
            solids.append([*start, *end, link.radius_m, *paint, 0.0, CAPSULE])
            start = end
        top = max(solid[5] + solid[6] for solid in solids)
        return Body(self.id, "robot", self.base, top, 0.0, np.array(solids))

    @staticmethod
    def urdf() -> str:
        """Its description."""
        lines, parent, offset_m = ['<robot name="arm">', '  <link name="base"/>'], "base", 0.0
        for link in _LINKS:
            ball = f'<sphere radius="{link.radius_m}"/>'
            tube = f'<cylinder radius="{link.radius_m}" length="{link.length_m}"/>'
            lines.append(f'  <link name="{link.joint}_link">')
            lines += [
                f'    <collision><origin xyz="0 0 {z}"/><geometry>{shape}</geometry></collision>'
                for z, shape in ((0, ball), (link.length_m / 2, tube), (link.length_m, ball))
            ]
            lines += [
                "  </link>",
                f'  <joint name="{link.joint}" type="continuous">',
                f'    <parent link="{parent}"/><child link="{link.joint}_link"/>',
                f'    <origin xyz="0 0 {offset_m}"/><axis xyz="{" ".join(map(str, link.axis))}"/>',
                "  </joint>",
            ]
            parent, offset_m = f"{link.joint}_link", link.length_m
        return "\n".join([*lines, "</robot>", ""])


class Shuttle:
    """A knee-high base that drives to and fro along x, at up to 0.8 m/s."""

    footprint = ((-0.2, -0.2), (0.2, -0.2), (0.2, 0.2), (-0.2, 0.2))
    height_m = 0.45

    def __init__(self, scenario: Scenario, identity: int, lane_y: float) -> None:
        self.id, self.lane_y = identity, lane_y
        self._middle_x, self._range_m = scenario.room_m[0] / 2, scenario.room_m[0] / 2 - 0.7
        self._rate = scenario.random("shuttle").uniform(0.6, 0.8) / self._range_m

    def place(self, time_s: float) -> Point:
        """Its x, y and yaw."""
        return self._middle_x - self._range_m * math.cos(self._rate * time_s), self.lane_y, 0.0

    def posed(self, time_s: float) -> Body:
        """The base at `time_s`."""
        speed = self._range_m * self._rate * abs(math.sin(self._rate * time_s))
        return robot(self.id, Stance(*self.place(time_s), speed, 0.0))
