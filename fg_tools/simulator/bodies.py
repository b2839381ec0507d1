"""People, robots and boxes, as capsules and blocks."""

import math
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.grid import Point
from fg_core.regions import Box
from fg_tools.simulator.postures import STANDING, Episode, Joints, Posture
from fg_tools.simulator.raycast import BLOCK, CAPSULE
from fg_tools.simulator.scenario import Activity, Scenario
from fg_tools.simulator.scenery import wall_colour
from fg_tools.simulator.walks import Stance

Colour = tuple[float, ...]

_TOPS = [
    (58, 66, 205), (190, 120, 45), (84, 160, 62), (48, 176, 236), (150, 72, 128),
    (160, 160, 40), (44, 118, 232), (72, 62, 58), (160, 130, 228), (110, 60, 36),
]  # fmt: skip
_TROUSERS = [(104, 66, 42), (52, 48, 46), (140, 104, 72), (70, 96, 92), (96, 92, 96), (50, 58, 98)]
_SKINS = [(160, 188, 232), (122, 158, 208), (88, 122, 172), (58, 82, 122)]
_HAIRS = [(30, 30, 36), (38, 58, 92), (90, 150, 190), (150, 150, 154), (36, 70, 140)]
_SHOE = (40, 38, 40)
_HIPS = (0.0, 0.0, 0.9)


@dataclass(frozen=True, eq=False)
class Body:
    """One thing that does not belong to the room, at one instant."""

    id: int
    kind: Literal["person", "robot", "box"]
    position: Point
    """World metres: the body's axis, half way up. In an action, the middle of its mass."""
    height_m: float
    """The z of its top."""
    speed: float
    """Metres a second."""
    solids: Array
    """(N, 12), as `raycast` describes."""
    does: Activity | None = None
    """The action that a person is in, from going down until they stand again."""
    posture: Posture = "upright"


class Person:
    """A build and clothes."""

    def __init__(self, scenario: Scenario, index: int) -> None:
        random = scenario.random("person", index)
        self.id = index + 1
        self.height_m = random.uniform(1.58, 1.9)
        if index >= scenario.people - scenario.children:
            self.height_m *= 0.68
        self.girth = random.uniform(0.9, 1.12)
        self.top: Colour = _TOPS[scenario.random("tops").permutation(len(_TOPS))[index % 10]]
        self.trousers, self.skin, self.hair = (
            choices[random.integers(len(choices))] for choices in (_TROUSERS, _SKINS, _HAIRS)
        )
        self.stripes = 0.2 * (random.random() < 0.35)
        self.short_sleeves = random.random() < 0.4
        if scenario.camouflage and index == 0:
            self.top, self.stripes, self.short_sleeves = tuple(wall_colour(scenario)), 0.0, False

    def posed(self, stance: Stance, episode: Episode | None = None, time_s: float = 0.0) -> Body:
        """The body in mid-stride, or at `time_s` of an episode."""
        joints = episode.joints(time_s) if episode else STANDING
        solids, scale = self.solids(stance, joints), self.height_m / 1.75
        if episode:
            heading = stance.heading + joints.turn
            towards = episode.direction - heading
            _rotate(solids, joints.tilt * np.array([-math.sin(towards), math.cos(towards), 0.0]))
            shift = joints.shift_m * np.array(
                [np.cos(episode.direction), np.sin(episode.direction)]
            )
            stance = Stance(stance.x + shift[0], stance.y + shift[1], heading, *stance[3:])
        # It rests on the floor, or with its hips on a seat.
        lowest = (solids[:, [2, 5]].min(axis=1) - solids[:, 6]).min()
        solids[:, [2, 5]] -= min(lowest, _HIPS[2] - 0.11 - joints.seat_m / scale)
        solids[:, :7] *= scale
        solids = _place(solids, stance)
        if episode is None:
            position = (stance.x, stance.y, self.height_m / 2)
            return Body(self.id, "person", position, self.height_m, stance.speed, solids)
        starts, ends, radii = solids[:, :3], solids[:, 3:6], solids[:, 6]
        volumes = radii**2 * (np.linalg.norm(ends - starts, axis=1) + 4 / 3 * radii)
        x, y, z = np.average((starts + ends) / 2, axis=0, weights=volumes).tolist()
        top = float((solids[:, [2, 5]].max(axis=1) + radii).max())
        truth = (episode.does, episode.posture(time_s))
        return Body(self.id, "person", (x, y, z), top, stance.speed, solids, *truth)

    def solids(self, stance: Stance, joints: Joints) -> Array:
        """(N, 12) capsules of a figure 1.75 m tall that faces +x, with its hips over the origin."""
        swing = 0.38 * min(stance.speed, 1.0)
        phase = stance.walked_m * 2 * math.pi / (0.7 * self.height_m) + self.id
        parts = [
            self._limb((0, -0.06, 0.95), (0, 0.06, 0.95), 0.115, self.trousers),
            self._limb((0, -0.14, 1.4), (0, 0.14, 1.4), 0.068, self.top),
            self._limb((0, 0, 1.45), (0.01, 0, 1.56), 0.048, self.skin),
            _capsule((0.022, 0, 1.6), (0.018, 0, 1.645), 0.086, self.skin),
            _capsule((-0.008, 0, 1.635), (0, 0, 1.658), 0.092, self.hair),
        ]
        legs: list[int] = []
        for side, raised in ((-1, joints.right_arm), (1, joints.left_arm)):
            y, stride = 0.055 * side, swing * side
            parts.append(self._limb((0, y, 1.07), (0, 1.2 * y, 1.34), 0.118, self.top))
            leg = self._leg(side, stride * math.sin(phase), stride * math.cos(phase), joints)
            legs += range(len(parts), len(parts) + len(leg))
            parts += leg
            parts += self._arm(side, -0.8 * swing * side * math.sin(phase) + raised + joints.lean)
        solids = np.array(parts)
        if joints.lean:
            upright = solids[legs]
            _rotate(solids, np.array([0.0, joints.lean, 0.0]))
            solids[legs] = upright
        return solids

    def _leg(
        self, side: int, angle: float, forward_rate: float, joints: Joints
    ) -> list[list[float]]:
        hip = (0.0, 0.085 * side, _HIPS[2])
        lift = max(forward_rate, 0.0)
        knee = _hang(hip, 0.42, angle + 0.5 * lift + joints.thigh)
        ankle = _hang(knee, 0.41, angle - 1.3 * lift + joints.shin)
        heel = (ankle[0] - 0.02, ankle[1], ankle[2] - 0.025)
        return [
            self._limb(hip, knee, 0.08, self.trousers),
            self._limb(knee, ankle, 0.06, self.trousers),
            _capsule(heel, (heel[0] + 0.15, heel[1], heel[2]), 0.045, _SHOE),
        ]

    def _arm(self, side: int, angle: float) -> list[list[float]]:
        shoulder = (0.0, 0.19 * side, 1.39)
        elbow = _hang((0.0, 0.21 * side, 1.39), 0.29, angle - 0.05)
        wrist = _hang(elbow, 0.24, angle + 0.25)
        return [
            self._limb(shoulder, elbow, 0.049, self.top),
            self._limb(elbow, wrist, 0.04, self.skin if self.short_sleeves else self.top),
            _capsule(wrist, _hang(wrist, 0.07, angle + 0.25), 0.036, self.skin),
        ]

    def _limb(self, a: Point, b: Point, radius: float, colour: Colour) -> list[float]:
        stripes = self.stripes if colour is self.top else 0.0
        return _capsule(a, b, radius * self.girth, colour, stripes)


def robot(identity: int, stance: Stance) -> Body:
    """A wheeled base with a short mast, 0.45 m tall."""
    parts = [
        _block((0, 0, 0.16), (0.2, 0.16, 0.11), (40, 150, 245)),
        _capsule((0.1, -0.14, 0.06), (0.1, 0.14, 0.06), 0.06, _SHOE),
        _capsule((-0.1, -0.14, 0.06), (-0.1, 0.14, 0.06), 0.06, _SHOE),
        _capsule((0.06, 0, 0.27), (0.06, 0, 0.38), 0.07, (70, 64, 60)),
    ]
    position = (stance.x, stance.y, 0.225)
    return Body(identity, "robot", position, 0.45, stance.speed, _place(np.array(parts), stance))


def parcel(identity: int, box: Box) -> Body:
    """A blue crate that fills `box`."""
    x, y, z = np.add(box.min, box.max) / 2
    solids = np.array([_block((x, y, z), tuple(np.subtract(box.max, (x, y, z))), (170, 96, 40))])
    return Body(identity, "box", (x, y, z), box.max[2], 0.0, solids)


def _capsule(a: Point, b: Point, radius: float, colour: Colour, stripes: float = 0) -> list[float]:
    return [*a, *b, radius, *colour, stripes, CAPSULE]


def _block(centre: Point, half_size: Point, colour: Colour) -> list[float]:
    return [*centre, *half_size, 0.0, *colour, 0.0, BLOCK]


def _hang(joint: Point, length: float, angle: float) -> Point:
    return (joint[0] + length * math.sin(angle), joint[1], joint[2] - length * math.cos(angle))


def _rotate(capsules: Array, rotation: Array) -> None:
    """Turn capsules about the hips, in place, by a rotation vector in radians."""
    turn = cv2.Rodrigues(rotation)[0]
    for end in (slice(0, 3), slice(3, 6)):
        capsules[:, end] = (capsules[:, end] - _HIPS) @ turn.T + _HIPS


def _place(solids: Array, stance: Stance) -> Array:
    """Turn and move solids from the body's frame into the world."""
    cos, sin = math.cos(stance.heading), math.sin(stance.heading)
    turn, shift = np.array([[cos, sin], [-sin, cos]]), (stance.x, stance.y)
    capsules = solids[:, 11] == CAPSULE
    solids[:, :2] = solids[:, :2] @ turn + shift
    solids[capsules, 3:5] = solids[capsules, 3:5] @ turn + shift
    solids[~capsules, 6] = stance.heading
    return solids
