"""One camera as fusion knows it."""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Image
from fg_core.camera import Camera
from fg_core.evidence import Evidence
from fg_core.regions import Box
from fg_core.settings import FusionSettings
from fg_core.volume import CameraReport, CameraState
from fg_volumetric.blocks import Blocks
from fg_volumetric.flats import edge_on_layers
from fg_volumetric.furniture import Furniture
from fg_volumetric.projection import NO_ENDS
from fg_volumetric.projection_tests import Rates
from fg_volumetric.sight import Sight
from fg_volumetric.trust import Trust
from fg_volumetric.verdicts import Judge
from fg_volumetric.view import View

SWAMPED_MEAN = 0.85 * 255
"""A view with this mean probability has lost its background, whether or not it says so."""
RATE_RANGE = (1e-9, 1 - 1e-9)


class Member:
    """A camera's calibration, geometry and record."""

    judge: Judge
    furniture: Furniture

    def __init__(
        self, name: str, camera: Camera | None, layout: Blocks, occluders: Sequence[Box]
    ) -> None:
        self.name, self.camera = name, camera
        self._layout, self._occluders = layout, occluders
        self._sight: Sight | None = None
        self._view: View | None = None
        self.trust = Trust()
        self.state: CameraState = "absent"
        self.rates = self.trust.rates
        """The pixel error rates in use."""

    def look(self, index: int, evidence: Evidence | None, settings: FusionSettings) -> View | None:
        """Set `state`, and return the view unless the camera is absent or abstains."""
        self.state = "absent"
        if evidence is None or self.camera is None:
            return None
        height, width = evidence.probability.shape
        if not self.camera.intrinsics.fits(width, height):
            return None
        sight = self._sight_for(self.camera, (width, height), evidence, settings)
        self.state = "abstaining"
        if evidence.abstains:
            return None
        if self._view:
            self._view.erase()
        view = self._view = View(index, sight, evidence, self._ends)
        if view.total > SWAMPED_MEAN * view.mean.size:
            return None
        miss, false_alarm = self.trust.rates
        if settings.error_rates == "model":
            miss, false_alarm = np.clip(
                [evidence.miss_rate, evidence.false_alarm_rate], *RATE_RANGE
            )
        self.rates = Rates(settings.miss_rate or miss, settings.false_alarm_rate or false_alarm)
        view.flat |= self.judge.patches
        self.state = "distrusted" if self.trust.distrusted and settings.distrust else "voting"
        return view

    def report(self) -> CameraReport:
        """Fusion's opinion of the camera."""
        return CameraReport(self.name, self.state, *self.rates, self.trust.disagreement)

    def _sight_for(
        self, camera: Camera, size: tuple[int, int], evidence: Evidence, settings: FusionSettings
    ) -> Sight:
        sight, ignored = self._sight, evidence.ignored
        if sight is not None and sight.size == size and _same(ignored, sight.ignored):
            sight.ignored = ignored
            return sight
        exact = settings.recovery == "sfis" or settings.projection_test != "single"
        layout, eye = self._layout, camera.pose.position
        left_out = edge_on_layers(layout.grid, eye) if settings.remove_phantoms else None
        sight = Sight(
            camera, layout, size, ignored, self._occluders, pixel_cells=exact, left_out=left_out
        )
        self._sight, self.judge, self.furniture = sight, Judge(sight), Furniture(sight)
        self._view, self._ends = None, np.full((sight.cells[0] * sight.cells[1], 2), NO_ENDS)
        return sight


def _same(a: Image | None, b: Image | None) -> bool:
    return a is b or (a is not None and b is not None and np.array_equal(a, b))
