"""Tracks, zones and robots as RViz markers, and tracks as vision_msgs detections."""

import colorsys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from fg_core.grid import Grid
from fg_core.messages import Message
from fg_core.robots import RobotPose
from fg_core.separation import Separation
from fg_core.tracks import Track3D
from fg_core.zone import Zone, ZoneState
from fg_ros.interfaces import make

# Markers fade by themselves if their node dies.
_LIFETIME = Duration(sec=2)
_STATUS_COLOURS = {"unknown": (0.6, 0.6, 0.6), "clear": (0.1, 0.8, 0.2), "occupied": (1, 0.2, 0.1)}
_ROBOT = (0.4, 0.6, 0.9)
_SPHERE_STEP_M = 0.01
_WHITE = (1, 1, 1)
_TEXT_SIZE = (0.06, 0, 0.15)
"""x is the width of a space, for which RViz otherwise takes about a metre; z is the height."""
_LINE_SIZE = (0.03, 0, 0)


class Markers:
    """Each message holds the whole scene, and deletes the markers of the one before."""

    def __init__(self, grid: Grid, zones: Sequence[Zone]) -> None:
        self._grid = grid
        self._volume = self._outline(_corners(grid.origin, grid.end))
        self._zones = [
            self._outline(zone.polygon or _corners(zone.min, zone.max)) for zone in zones
        ]

    def __call__(
        self, header: Message, tracks: list[Track3D], zones: Sequence[ZoneState], blind: bool
    ) -> MarkerArray:
        # With a namespace, DELETEALL would delete only that one.
        found = [Marker(header=header, action=Marker.DELETEALL)]
        found += [marker for track in tracks for marker in _track(header, track)]
        for index, (state, outline) in enumerate(zip(zones, self._zones, strict=True)):
            text = f"{state.name}: {state.status}"
            found += _area(header, "zones", index, outline, _STATUS_COLOURS[state.status], text)
        colour, text = (_STATUS_COLOURS["unknown"], "unknown") if blind else (_WHITE, "")
        found += _area(header, "volume", 0, self._volume, colour, text)
        return MarkerArray(markers=found)

    def _outline(self, corners: Sequence[Sequence[float]]) -> list[Message]:
        return [make.point((x, y, self._grid.origin[2])) for x, y in [*corners, corners[0]]]


def robot_markers(
    header: Message, poses: Sequence[RobotPose], separations: Sequence[Separation]
) -> MarkerArray:
    """Each robot's spheres, and a line to what is nearest, from red to green by its speed."""
    found = [Marker(header=header, action=Marker.DELETEALL)]
    for pose, each in zip(poses, separations, strict=True):
        # One list of spheres has one size.
        sizes = np.ceil(2 * pose.spheres[:, 3] / _SPHERE_STEP_M)
        colour = _ROBOT if each.status == "ok" else _STATUS_COLOURS["occupied"]
        for size in np.unique(sizes):
            scale = (size * _SPHERE_STEP_M,) * 3
            spheres = _marker(header, f"{pose.name}/shape", size, Marker.SPHERE_LIST, colour, scale)
            spheres.points = [make.point(centre) for centre in pose.spheres[sizes == size, :3]]
            found.append(spheres)
        if each.robot_point and each.nearest_point:
            group, colour = f"{pose.name}/separation", (1 - each.speed_factor, each.speed_factor, 0)
            line = _marker(header, group, 0, Marker.LINE_STRIP, colour, _LINE_SIZE)
            line.points = [make.point(each.robot_point), make.point(each.nearest_point)]
            middle = np.mean([each.robot_point, each.nearest_point], axis=0)
            label = _marker(header, group, 1, Marker.TEXT_VIEW_FACING, _WHITE, _TEXT_SIZE, middle)
            label.text = f"{each.distance_m:.2f} m"
            found += [line, label]
    return MarkerArray(markers=found)


def detections_message(header: Message, tracks: Iterable[Track3D]) -> Message:
    """A vision_msgs/Detection3DArray."""
    detections = []
    for track in tracks:
        guess = make("vision_msgs/msg/ObjectHypothesisWithPose")
        guess.hypothesis.class_id, guess.hypothesis.score = "foreground", 1.0
        guess.pose.pose = make.pose(track.position)
        guess.pose.covariance = np.pad(track.covariance, (0, 3)).astype(float).ravel()
        size = make.vector(track.extent)
        box = make("vision_msgs/msg/BoundingBox3D", center=guess.pose.pose, size=size)
        fields = {"results": [guess], "bbox": box, "id": str(track.id)}
        detections.append(make("vision_msgs/msg/Detection3D", header=header, **fields))
    return make("vision_msgs/msg/Detection3DArray", header=header, detections=detections)


def _corners(low: Any, high: Any) -> list[tuple[float, float]]:
    return [(low[0], low[1]), (high[0], low[1]), (high[0], high[1]), (low[0], high[1])]


def _track(header: Message, track: Track3D) -> Iterator[Marker]:
    colour = colorsys.hsv_to_rgb(track.id * 0.618 % 1, 0.8, 1)
    x, y, _ = track.position
    box = _marker(header, "boxes", track.id, Marker.CUBE, colour, track.extent, track.position)
    box.color.a = 0.15 if track.coasting else 0.35
    yield box
    still = f" still {track.still_s:.0f} s" if track.still_s >= 1 else ""
    above = (x, y, track.height + 0.15)
    label = _marker(header, "ids", track.id, Marker.TEXT_VIEW_FACING, _WHITE, _TEXT_SIZE, above)
    label.text = f"{track.id}{still}"
    yield label
    if np.hypot(*track.velocity[:2]) > 0.1:
        arrow = _marker(header, "velocities", track.id, Marker.ARROW, colour, (0.03, 0.08, 0))
        ahead = np.add(track.position, track.velocity)
        arrow.points = [make.point(track.position), make.point(ahead)]
        yield arrow


def _area(
    header: Message, group: str, index: int, outline: list[Message], colour: Any, text: str
) -> Iterator[Marker]:
    line = _marker(header, group, 2 * index, Marker.LINE_STRIP, colour, _LINE_SIZE)
    line.points = outline
    yield line
    if text:
        at = np.mean([(p.x, p.y, p.z + 0.1) for p in outline[1:]], axis=0)
        label = _marker(
            header, group, 2 * index + 1, Marker.TEXT_VIEW_FACING, colour, _TEXT_SIZE, at
        )
        label.text = text
        yield label


def _marker(
    header: Message, group: str, index: int, kind: int, rgb: Any, size: Any, at: Any = (0, 0, 0)
) -> Marker:
    red, green, blue = map(float, rgb)
    return Marker(
        header=header,
        ns=group,
        id=int(index),
        type=kind,
        pose=make.pose(at),
        scale=make.vector(size),
        color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
        lifetime=_LIFETIME,
    )
