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
from fg_volumetric.projection_tests import Rates
from fg_volumetric.sight import Sight
from fg_volumetric.trust import Trust
from fg_volumetric.verdicts import Judge
from fg_volumetric.view import View

SWAMPED_MEAN = 0.85 * 255
"""A view with this mean probability has lost its background, whether or not it says so."""
LEAST_RATE = 1e-9


class Member:
    """A camera's calibration, geometry and record."""

    judge: Judge

    def __init__(
        self, name: str, camera: Camera | None, layout: Blocks, occluders: Sequence[Box]
    ) -> None:
        self.name, self.camera = name, camera
        self._layout, self._occluders = layout, occluders
        self._sight: Sight | None = None
        self.trust = Trust()
        self.state: CameraState = "absent"
        self._claimed = self.trust.rates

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
        view = View(index, sight, evidence, self._ends)
        if view.integral[-1, -1] > SWAMPED_MEAN * view.mean.size:
            return None
        self._claimed = Rates(evidence.miss_rate, evidence.false_alarm_rate)
        self.state = "distrusted" if self.trust.distrusted and settings.distrust else "voting"
        return view

    def rates(self, settings: FusionSettings) -> Rates:
        """The pixel error rates in use."""
        own = self.trust.rates if settings.error_rates == "learned" else self._claimed
        rates = settings.miss_rate or own.miss, settings.false_alarm_rate or own.false_alarm
        return Rates(*(min(max(rate, LEAST_RATE), 1 - LEAST_RATE) for rate in rates))

    def report(self, settings: FusionSettings) -> CameraReport:
        """Fusion's opinion of the camera."""
        return CameraReport(self.name, self.state, *self.rates(settings), self.trust.disagreement)

    def _sight_for(
        self, camera: Camera, size: tuple[int, int], evidence: Evidence, settings: FusionSettings
    ) -> Sight:
        sight, ignored = self._sight, evidence.ignored
        if sight is not None and sight.size == size and _same(ignored, sight.ignored):
            sight.ignored = ignored
            return sight
        exact = settings.recovery == "sfis" or settings.projection_test != "single"
        sight = Sight(camera, self._layout, size, ignored, self._occluders, pixel_cells=exact)
        self._sight, self.judge = sight, Judge(sight)
        self._ends = np.empty((*sight.cells, 2), np.int64)
        return sight


def _same(a: Image | None, b: Image | None) -> bool:
    return a is b or (a is not None and b is not None and np.array_equal(a, b))
