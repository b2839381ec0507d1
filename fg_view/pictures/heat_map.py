"""Where people were, and for how long."""

from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Image
from fg_core.rig import Rig
from fg_core.tracks import Track3D
from fg_view.pictures import drawing
from fg_view.pictures.drawing import FAINT, GAP
from fg_view.pictures.plan import Plan

_BODY_RADIUS_M = 0.25
"""The map shows how long someone stood within this distance of each point."""
_SHORTEST_S = 0.5
"""One walk past a point takes about this long. The colours are logarithmic from there, so that a
place where someone sat for an hour does not hide the walkways."""
_BAR_PX = (160, 10)


class HeatMap:
    """`seconds` is (ny, nx): how long the centres of people were in each column of the grid."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.seconds = np.zeros(rig.grid.shape[1::-1])

    def add(self, tracks: Sequence[Track3D], step_s: float) -> None:
        """Count one frame. Things and predicted positions are left out."""
        grid = self._rig.grid
        for track in tracks:
            x, y = (int((track.position[i] - grid.origin[i]) // grid.voxel_size) for i in range(2))
            inside = 0 <= x < grid.shape[0] and 0 <= y < grid.shape[1]
            if inside and track.kind == "person" and not track.coasting:
                self.seconds[y, x] += step_s

    def draw(self, plan: Plan) -> Image:
        """A panel of the plan's size."""
        side = 2 * round(_BODY_RADIUS_M / self._rig.grid.voxel_size) + 1
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
        near_s = cv2.filter2D(self.seconds, -1, disc.astype(float), borderType=cv2.BORDER_CONSTANT)
        longest_s = max(float(near_s.max()), _SHORTEST_S)
        levels = np.log1p(np.maximum(near_s, 0) / _SHORTEST_S) / np.log1p(longest_s / _SHORTEST_S)
        panel = plan.floor(self._rig, _coloured(levels))
        plan.zones(panel, self._rig, {}, named=True)
        plan.annotate(panel, {})
        drawing.heading(panel, "Heat map", "how long people were at each place")
        width, height = _BAR_PX
        x = drawing.text(panel, "0", (GAP, panel.shape[0] - GAP), FAINT, 0.45) + 6
        bar = panel[-GAP - height : -GAP, x : x + width]
        bar[:] = _coloured(np.linspace(0, 1, bar.shape[1])[None])
        at = (x + width + 6, panel.shape[0] - GAP)
        drawing.text(panel, drawing.duration(longest_s), at, FAINT, 0.45)
        return panel


def _coloured(levels: Image) -> Image:
    return cv2.applyColorMap(np.round(255 * levels).astype(np.uint8), cv2.COLORMAP_INFERNO)
