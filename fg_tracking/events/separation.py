"""Speed and separation monitoring: how near a person may be to each robot, and how fast it may go.

It is not safety-rated.
"""

import math
from collections import deque
from collections.abc import Sequence
from itertools import combinations
from statistics import median

import numpy as np

from fg_core.arrays import Array
from fg_core.grid import Grid, Point
from fg_core.jit import plain
from fg_core.regions import Box
from fg_core.rig.robot_entry import RobotEntry
from fg_core.robots import RobotPose
from fg_core.robots.tuning import TUNING
from fg_core.robots.unknown_space import UnknownSpace
from fg_core.separation import Separation
from fg_core.settings import SeparationSettings
from fg_core.tracks import Track3D
from fg_core.volume import Volume, cached_by_coverage
from fg_tracking.events.nearest import nearest_pair


def speed_factor(distance_m: float, robot: RobotEntry, speed_m_s: float, delay_s: float) -> float:
    """The share of its top speed at which `distance_m` is the robot's protective distance.

    That distance is v_h (T_r + T_s) + v_r T_r + v_r T_s / 2 + C: the person's way while the robot
    reacts and stops, the robot's own way as it brakes evenly, and the intrusion distance. T_r
    includes `delay_s`, the age of the measurement. A robot that goes faster than its stated top
    speed is taken at `speed_m_s`.
    """
    reaction_s = robot.reaction_time_s + delay_s
    person_m = robot.human_speed_m_s * (reaction_s + robot.stopping_time_s) + robot.intrusion_m
    robot_m = max(robot.max_speed_m_s, speed_m_s) * (reaction_s + robot.stopping_time_s / 2)
    return min(max((distance_m - person_m) / robot_m, 0.0), 1.0)


class SeparationMonitor:
    """Measures from each robot to all that is occupied, and to where a person could be unseen."""

    def __init__(
        self,
        robots: Sequence[RobotEntry],
        occluders: Sequence[Box] = (),
        settings: SeparationSettings | None = None,
    ) -> None:
        self._robots, self._settings = robots, settings or SeparationSettings()
        self._unknown_space = cached_by_coverage(
            lambda volume: UnknownSpace(volume.grid, volume.coverage, occluders)
        )
        self._recent: list[deque[tuple[float, float]]] = [deque() for _ in robots]

    def update(
        self,
        volume: Volume,
        poses: Sequence[RobotPose],
        tracks: Sequence[Track3D] = (),
        delay_s: float = 0.0,
    ) -> list[Separation]:
        """Each robot's separation, for its pose in `poses`, which are in the rig's order.

        `tracks` only name what is nearest, so the last set's will do. `delay_s` is how old the
        volume is by now.
        """
        if not self._robots:
            return []
        delay_s *= self._settings.count_latency
        if abs(delay_s) > self._settings.max_age_s:
            return self.stale(f"the images' stamps are {-delay_s:+.2f} s from the present")
        unknown = self._unknown_space(volume)
        seen = np.concatenate([volume.indices, volume.unresolved])
        voxels = plain(
            np.concatenate([seen, unknown.within_reach(seen), unknown.frontier]), np.int16
        )
        separations = []
        for robot, pose, recent in zip(self._robots, poses, self._recent, strict=True):
            if pose.status != "ok":
                recent.clear()
                separations.append(Separation(robot.name, pose.status, reason=pose.reason))
            elif (found := _closest_points(pose, volume, voxels, unknown)) is None:
                recent.clear()
                separations.append(Separation(robot.name, "ok", None, speed_factor=1.0))
            else:
                distance_m, on_robot, nearest, occupied = found
                separation = Separation(
                    robot.name,
                    "ok",
                    distance_m,
                    on_robot,
                    nearest,
                    "occupied" if occupied else "unknown",
                    _closing_speed(recent, volume.time_s, distance_m),
                    _track_at(nearest, tracks),
                    speed_factor(distance_m, robot, pose.speed_m_s, max(delay_s, 0.0)),
                )
                separations.append(separation)
        return separations

    def stale(self, reason: str) -> list[Separation]:
        """What holds for every robot while there is no recent volume."""
        for recent in self._recent:
            recent.clear()
        return [Separation(robot.name, "stale", reason=reason) for robot in self._robots]


def warm_up_separation() -> None:
    """Compile, or load from the cache, the kernels that `SeparationMonitor` needs."""
    grid, voxel = Grid((0, 0, 0), (2, 2, 2), 1.0), np.zeros((1, 3), np.int16)
    volume = Volume(0.0, grid, voxel, np.zeros(1, np.int32), None, np.ones(grid.shape, bool))
    pose = RobotPose("arm", "ok", "", np.ones((1, 4)), np.ones((1, 2, 3)))
    SeparationMonitor([RobotEntry(name="arm", urdf="arm.urdf", base="tf")]).update(volume, [pose])


def _closest_points(
    pose: RobotPose, volume: Volume, voxels: Array, unknown: UnknownSpace
) -> tuple[float, Point, Point, bool] | None:
    """The distance, its end on the robot, its other end, and whether that is occupied."""
    if (hidden := unknown.hides(pose.spheres)).any():
        x, y, z, _ = pose.spheres[hidden.argmax()].tolist()
        return 0.0, (x, y, z), (x, y, z), False
    if not len(voxels):
        return None
    grid = volume.grid
    frame = np.array([*grid.origin, grid.voxel_size])
    voxel, (*centre, radius) = nearest_pair(voxels, frame, pose.spheres, pose.sweeps)
    nearest = grid.centres(voxels[voxel]).tolist()
    length = max(math.dist(centre, nearest), 1e-9)
    gap_m = max(length - radius - TUNING.voxel_radius * grid.voxel_size - TUNING.lost_tip_m, 0.0)

    def along(way_m: float) -> Point:
        x, y, z = (a + (b - a) * way_m / length for a, b in zip(centre, nearest, strict=True))
        return x, y, z

    on_robot_m = min(radius, length)
    return gap_m, along(on_robot_m), along(on_robot_m + gap_m), voxel < len(volume.indices)


def _closing_speed(recent: deque[tuple[float, float]], time_s: float, distance_m: float) -> float:
    """The median slope between `recent` (time, distance) pairs, to which this one is added."""
    if recent and time_s <= recent[-1][0]:
        recent.clear()
    recent.append((time_s, distance_m))
    while len(recent) > 2 and recent[0][0] < time_s - TUNING.closing_window_s:
        recent.popleft()
    slopes = [(a - b) / (later - earlier) for (earlier, a), (later, b) in combinations(recent, 2)]
    return median(slopes) if slopes else 0.0


def _track_at(point: Point, tracks: Sequence[Track3D]) -> int | None:
    def gap_m(track: Track3D) -> float:
        sides = zip(point, track.position, track.extent, strict=True)
        return math.hypot(*(max(abs(at - middle) - side / 2, 0.0) for at, middle, side in sides))

    nearest = min(tracks, key=gap_m, default=None)
    return nearest.id if nearest and gap_m(nearest) <= TUNING.track_margin_m else None
