"""Robots, and the line from each to what is nearest, in a parallel projection."""

from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.separation import Separation
from fg_view.pictures import drawing
from fg_view.pictures.drawing import ALARM, GAP, PAPER, Colour
from fg_view.pictures.plan import ZONE_COLOURS, Projection

_FAR, _NEAR = np.array([130, 95, 60]), np.array([235, 185, 130])
_SLOWED: Colour = (70, 200, 245)
_LINE_PX = 22


def draw_robots(panel: Image, project: Projection, spheres: Array) -> None:
    """Draw (N, 4) spheres, the nearer ones lighter."""
    if not len(spheres):
        return
    depths = spheres[:, :3] @ project.forward
    nearness = (depths.max() - depths) / max(np.ptp(depths), 1e-6)
    for n in np.argsort(nearness):
        x, y = project(spheres[n, :3]).round().clip(-1e5, 1e5).astype(int).tolist()
        colour = (_FAR + nearness[n] * (_NEAR - _FAR)).tolist()
        radius = round(spheres[n, 3] * project.pixels_per_m)
        cv2.circle(panel, (x, y), radius, colour, cv2.FILLED, cv2.LINE_AA)


def draw_separations(
    panel: Image, project: Projection, separations: Sequence[Separation], named: bool
) -> None:
    """Draw each distance in the colour of its speed factor; if `named`, list them too."""
    for row, each in enumerate(separations):
        colour = {0.0: ALARM, 1.0: ZONE_COLOURS["clear"]}.get(each.speed_factor, _SLOWED)
        if each.robot_point and each.nearest_point:
            ends = project(np.array([each.robot_point, each.nearest_point]))
            drawing.lines(panel, [ends], colour, 2)
            for end in ends:
                drawing.dot(panel, end, 3, colour)
        if named:
            distance = "nothing near" if each.distance_m is None else f"{each.distance_m:.2f} m"
            words = f"{each.robot}: {distance if each.status == 'ok' else each.status}"
            at = (GAP, (row + 2.5) * _LINE_PX)
            drawing.tag(panel, f"{words}, speed {each.speed_factor:.0%}", at, colour, PAPER)
