"""One camera as fusion knows it."""

from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.camera import Camera
from fg_core.evidence import Evidence
from fg_core.regions import Box
from fg_core.settings import FusionSettings
from fg_core.volume import CameraReport, CameraState
from fg_volumetric.classification.patches import edge_on_layers
from fg_volumetric.classification.projection_tests import VoteErrors
from fg_volumetric.feedback.generator import CellFeedback, FeedbackGenerator
from fg_volumetric.feedback.occlusion_map import OcclusionMap
from fg_volumetric.feedback.reliability import CameraReliability
from fg_volumetric.geometry.blocks import Blocks
from fg_volumetric.geometry.cells import cell_means
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.geometry.projector import VoxelProjector
from fg_volumetric.silhouette import Silhouette
from fg_volumetric.tuning import TUNING

_FINITE_LOG_RANGE = (1e-9, 1 - 1e-9)


class FusionCamera:
    """A camera's calibration, and all that fusion has learned about it."""

    feedback: FeedbackGenerator
    occlusion_map: OcclusionMap

    def __init__(
        self, index: int, name: str, model: Camera | None, layout: Blocks, occluders: Sequence[Box]
    ) -> None:
        self.name, self._index, self._model = name, index, model
        self._layout, self._occluders = layout, occluders
        self._projector: VoxelProjector | None = None
        self._detectability: Image | None = None
        self.reliability = CameraReliability()
        self.state: CameraState = "absent"
        self.errors = self.reliability.errors
        """The pixel error rates in use."""

    def receive(self, evidence: Evidence | None, settings: FusionSettings) -> Silhouette | None:
        """Set `state`, and return the silhouette unless the camera is absent or abstains."""
        self.state = "absent"
        if evidence is None or self._model is None:
            return None
        height, width = evidence.probability.shape
        if not self._model.intrinsics.fits(width, height):
            return None
        projector = self._projector_for(self._model, (width, height), evidence.ignored, settings)
        self.state = "abstaining"
        if evidence.abstains:
            return None
        silhouette = Silhouette.of(self._index, projector, evidence)
        if silhouette.foreground_share > TUNING.swamped_share:
            return None
        miss, false_alarm = self.reliability.errors
        if settings.error_rates == "model":
            given = evidence.miss_rate, evidence.false_alarm_rate
            miss, false_alarm = np.clip(given, *_FINITE_LOG_RANGE)
        self.errors = VoteErrors(
            settings.miss_rate or miss, settings.false_alarm_rate or false_alarm
        )
        self.state = "distrusted" if self.reliability.distrusted and settings.distrust else "voting"
        return silhouette

    def update_blind_cells(self, silhouette: Silhouette) -> Array:
        """Follow the camera's detectability. Returns the blocks in which its votes may differ."""
        projector, detectability = silhouette.projector, silhouette.evidence.detectability
        before, self._detectability = self._detectability, detectability
        if _same(before, detectability):
            return np.empty(0, np.int32)
        return projector.set_undetectable(_blind_cells(detectability, projector))

    def learn(
        self, view: HullProjection, feedback: CellFeedback, missed: Image, elapsed_s: float
    ) -> None:
        """Take in one set. `missed` marks the cells where the camera misses recovered shape."""
        self.feedback.learn(view.silhouette.mean, feedback, elapsed_s)
        self.reliability.observe(feedback.counts, elapsed_s)
        if self.state == "voting":
            self.occlusion_map.observe(view, feedback.levels, missed, elapsed_s)
        else:
            self.occlusion_map.forget()

    def report(self) -> CameraReport:
        """Fusion's opinion of the camera."""
        return CameraReport(self.name, self.state, *self.errors, self.reliability.disagreement)

    def _projector_for(
        self, model: Camera, size: tuple[int, int], ignored: Image | None, settings: FusionSettings
    ) -> VoxelProjector:
        projector = self._projector
        if projector is not None and projector.size == size and _same(ignored, projector.ignored):
            projector.ignored = ignored
            return projector
        exact = settings.recovery == "sfis" or settings.projection_test != "single"
        layout, eye = self._layout, model.pose.position
        left_out = edge_on_layers(layout.grid, eye) if settings.remove_phantoms else None
        projector = self._projector = VoxelProjector(
            model, layout, size, ignored, self._occluders, pixel_cells=exact, left_out=left_out
        )
        self._detectability = None
        self.feedback, self.occlusion_map = FeedbackGenerator(projector), OcclusionMap(projector)
        return projector


def _blind_cells(detectability: Image | None, projector: VoxelProjector) -> Image:
    """1 on the cells that hold any pixel where an object would probably be missed."""
    cells = np.zeros(projector.cells, np.uint8)
    if detectability is not None:
        blind = (detectability < TUNING.least_detectability) * np.uint8(255)
        pixels = cv2.resize(blind, projector.size, interpolation=cv2.INTER_AREA)
        cell_means(pixels, projector.shift, cells)
    return np.minimum(cells, 1)


def _same(a: Image | None, b: Image | None) -> bool:
    return a is b or (a is not None and b is not None and np.array_equal(a, b))
