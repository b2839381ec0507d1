"""The room from above, or from an angle: where world points fall in a panel."""

from collections.abc import Mapping

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.rig import Rig
from fg_view.pictures import drawing, shapes
from fg_view.pictures.drawing import FAINT, GAP, INK, PANEL, RULE, Colour

ZONE_COLOURS: dict[str, Colour] = {
    "clear": (140, 210, 130),
    "occupied": drawing.ALARM,
    "unknown": FAINT,
}
LINE_COLOUR: Colour = (240, 220, 120)
_MARGIN_PX = 44
_CAMERA_MARGIN = 0.15
"""A camera is drawn at most this share of the volume's longest side outside it."""
_MAX_NAMED_CAMERAS = 12
_SIDE_LETTER_PX = 12


class Projection:
    """A parallel projection that fits some points into a panel."""

    def __init__(
        self, size: tuple[int, int], points: Array, azimuth_deg: float, elevation_deg: float
    ) -> None:
        turn, tilt = np.radians([azimuth_deg, elevation_deg])
        right = np.array([np.cos(turn), np.sin(turn), 0])
        self.forward = np.array(
            [-np.sin(turn) * np.cos(tilt), np.cos(turn) * np.cos(tilt), -np.sin(tilt)]
        )
        axes = np.array([right, np.cross(self.forward, right)])
        flat = points.reshape(-1, 3) @ axes.T
        self.size = size
        self.pixels_per_m = float((np.subtract(size, 2 * _MARGIN_PX) / np.ptp(flat, axis=0)).min())
        self._matrix = axes * self.pixels_per_m
        self._offset = np.divide(size, 2) - (flat.min(0) + flat.max(0)) / 2 * self.pixels_per_m

    def __call__(self, points: Array) -> Array:
        """(..., 3) world metres to (..., 2) pixels."""
        return points @ self._matrix.T + self._offset

    def floor(self, rig: Rig, cells: Image) -> Image:
        """A panel with (ny, nx, 3) floor colours, the grid lines and the occluders."""
        grid = rig.grid
        origin, along_x, along_y = self(
            grid.origin + np.array([[0.5, 0.5, 0], [1.5, 0.5, 0], [0.5, 1.5, 0]]) * grid.voxel_size
        )
        panel = cv2.warpAffine(
            cells,
            np.column_stack([along_x - origin, along_y - origin, origin]),
            self.size,
            flags=cv2.INTER_NEAREST,
            borderValue=PANEL,
        )
        drawing.lines(panel, self(shapes.floor_lines(grid)), RULE)
        drawing.lines(panel, [self(shapes.footprint(grid.origin, grid.end, grid.origin[2]))], FAINT)
        for box in rig.occluders:
            drawing.lines(panel, self(shapes.box_edges(box.min, box.max)), FAINT)
        return panel

    def zones(self, panel: Image, rig: Rig, statuses: Mapping[str, str], named: bool) -> None:
        """Outline the zones in the colour of their status, and draw the lines."""
        for zone in rig.zones:
            colour = ZONE_COLOURS[statuses.get(zone.name, "unknown")]
            path = self(shapes.zone_outline(zone, rig.grid.origin[2]))
            drawing.lines(panel, [path], colour, 2)
            if named:
                drawing.tag(panel, zone.name, path.min(axis=0), colour, drawing.PAPER)
        for line in rig.lines:
            ends = shapes.line_ends(line, rig.grid.origin[2])
            drawing.lines(panel, [self(ends)], LINE_COLOUR, 2)
            if named:
                drawing.tag(panel, line.name, self(ends[0]), LINE_COLOUR, drawing.PAPER)
                offset = shapes.left_of(line) * _SIDE_LETTER_PX / self.pixels_per_m
                for letter, at in (("L", ends.mean(0) + offset), ("R", ends.mean(0) - offset)):
                    drawing.text(panel, letter, self(at) + np.array([-4, 5]), LINE_COLOUR, 0.45)


class Plan(Projection):
    """From above, x to the right. Cameras far outside the volume are drawn at the panel's edge."""

    def __init__(self, rig: Rig, size: tuple[int, int]) -> None:
        grid, self._rig = rig.grid, rig
        low, high = np.array(grid.origin), grid.end
        middle, reach = (low + high) / 2, (high - low)[:2] / 2 + _CAMERA_MARGIN * (high - low).max()
        self._cameras = {c.name: c.pose for c in rig.cameras if c.pose}
        self._places = {}
        for name, pose in self._cameras.items():
            offset = pose.position - middle
            self._places[name] = middle + offset / max(1, *np.abs(offset[:2]) / reach)
        super().__init__(size, np.array([low, high, *self._places.values()]), 0, 90)

    def annotate(self, panel: Image, colours: Mapping[str, Colour]) -> None:
        """Draw the scale along two sides, and the cameras."""
        grid = self._rig.grid
        left, bottom = self(np.array(grid.origin))
        for x in shapes.floor_marks(grid, 0):
            drawing.text(
                panel, f"{x:zg}", (self(np.array([x, 0, 0]))[0] - 5, bottom + 17), FAINT, 0.4
            )
        for y in shapes.floor_marks(grid, 1):
            words = f"{y:zg}"
            beside = (left - GAP - 7 * len(words), self(np.array([0, y, 0]))[1] + 4)
            drawing.text(panel, words, beside, FAINT, 0.4)
        for name, pose in self._cameras.items():
            at, colour = self(self._places[name]), colours.get(name, INK)
            heading = pose.R[2, :2] * [1, -1]
            side = np.array([-heading[1], heading[0]])
            wedge = at + np.array(
                [[0, 0], 24 * heading + 11 * side, 24 * heading - 11 * side, [0, 0]]
            )
            drawing.lines(panel, [wedge], colour)
            drawing.dot(panel, at, 4, colour)
            if len(self._cameras) <= _MAX_NAMED_CAMERAS or colour != INK:
                above = heading[1] > -0.2
                drawing.text(panel, name, at + np.array([8, -8 if above else 18]), colour, 0.42)
