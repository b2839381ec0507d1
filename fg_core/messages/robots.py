"""Messages of robots' shapes and their separation from people."""

import math
from collections.abc import Iterable

import numpy as np

from fg_core.arrays import Array
from fg_core.messages.factory import Factory, Message, rows, xyz
from fg_core.separation import Separation


def separations_message(
    make: Factory, header: Message, separations: Iterable[Separation]
) -> Message:
    entries = [
        make(
            "fg3d/msg/Separation",
            robot=each.robot,
            status=each.status,
            reason=each.reason,
            distance_m=math.inf if each.distance_m is None else each.distance_m,
            nearest=each.nearest or "",
            robot_point=make.point(each.robot_point or (0, 0, 0)),
            nearest_point=make.point(each.nearest_point or (0, 0, 0)),
            closing_speed_m_s=float(each.closing_speed_m_s),
            track_id=int(each.track_id or 0),
            speed_factor=float(each.speed_factor),
        )
        for each in separations
    ]
    return make("fg3d/msg/Separations", header=header, robots=entries)


def read_separations(message: Message) -> list[Separation]:
    return [
        Separation(
            each.robot,
            each.status,
            None if math.isinf(each.distance_m) else each.distance_m,
            xyz(each.robot_point) if each.nearest else None,
            xyz(each.nearest_point) if each.nearest else None,
            each.nearest or None,
            each.closing_speed_m_s,
            each.track_id or None,
            each.speed_factor,
            each.reason,
        )
        for each in message.robots
    ]


def robot_shapes_message(make: Factory, header: Message, spheres: Array) -> Message:
    """`spheres` is (N, 4)."""
    return make("fg3d/msg/RobotShapes", header=header, spheres=make.sequence(spheres, np.float32))


def read_robot_spheres(message: Message) -> Array:
    """(N, 4) x, y, z and radius."""
    return rows(message.spheres, np.float64, 4)
