"""What the papers' models share: learning rates, feedback and storage."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.errors import InputError
from fg_core.evidence import NO_OPINION
from fg_core.jit import kernel
from fg_core.settings import CameraSettings
from fg_core.settings.papers import PaperSettings
from fg_planar.feedback import background_weight
from fg_planar.model import BackgroundModel, Classification, Shape, checked
from fg_planar.papers.error_rates import ErrorRates, cube_rates
from fg_planar.papers.pixels import differs, median_of
from fg_planar.tuning import TUNING

_SOLID = np.ones((TUNING.passer_by_px,) * 2, np.uint8)


class PaperModel(BackgroundModel):
    """A model whose whole state is the array attributes named in `stored`."""

    stored: tuple[str, ...]

    def __init__(self, settings: CameraSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self._refuted_s = np.zeros(shape[:2], np.float32)

    @property
    def options(self) -> PaperSettings:
        """The section of the settings that these models read."""
        return self.settings.papers

    def bootstrap(self, frames: Sequence[Image]) -> None:
        """Paint out passers-by first: solid regions that differ from the median, unlike ripples."""
        median, cleared = median_of(frames), []
        for frame in frames:
            solid = cv2.erode(differs(frame, median, self.options.difference), _SOLID)
            around = cv2.dilate(solid, _SOLID, iterations=2)
            cleared.append(cv2.copyTo(median, around, frame.copy()).reshape(self.shape))
        self.train(cleared)

    def learn(
        self,
        classification: Classification,
        feedback: Image | None,
        elapsed_s: float,
        withheld: Image | None = None,
    ) -> None:
        """The paper's update. Graded feedback also has foreground that 3D refutes taken in whole.

        At the papers' rates that would take many seconds, and a locked model might never do it.
        """
        if withheld is not None:
            feedback = np.maximum(withheld, np.uint8(NO_OPINION) if feedback is None else feedback)
        self._update(classification, feedback, elapsed_s)
        if feedback is not None and self.settings.feedback_rule == "graded":
            due = np.empty(self.shape[:2], np.bool_)
            if _count_refuted(
                classification.probability, feedback, elapsed_s, self._refuted_s, due
            ):
                self._adopt(classification, due)

    def adopt_as_empty(self, image: Image) -> None:
        """Take in whatever is foreground."""
        classification = self.classify(image)
        self._adopt(classification, classification.probability >= 128)

    def replace_background(self, image: Image, where: Image) -> None:
        """Take in the image's colours where they are foreground."""
        classification = self.classify(image)
        self._adopt(classification, (classification.probability >= 128) & (where > 0))

    def least_contrast(self, classification: Classification, levels: Array) -> Array:
        """From the range of levels that the miss rate stands for (4.24), and from shadows."""
        threshold = 128 * self.error_rates().miss ** (1 / self.shape[2])
        return np.hypot(threshold, TUNING.shading_share * (self.settings.shadows != "off") * levels)

    def state(self) -> dict[str, Array]:
        """The stored arrays, not copied."""
        return {name: getattr(self, name) for name in self.stored}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take over saved arrays, which must fit the present settings."""
        for name in self.stored:
            if state[name].shape != getattr(self, name).shape:
                raise InputError(
                    "the saved model was made with other camera.papers.modes, samples, "
                    "eigenvectors or block_px; set them as they were, or save it again"
                )
            array = checked(state, name, getattr(self, name))
            if not np.isfinite(array).all():
                raise ValueError(f"{name} holds values that are not finite")
            setattr(self, name, array)

    def error_rates(self) -> ErrorRates:
        """Those of a fixed threshold on the difference, with noise of `min_sigma`."""
        sigmas = [self.options.min_sigma] * self.shape[2]
        return cube_rates(sigmas, self.options.difference / self.options.min_sigma)

    @abstractmethod
    def _update(
        self, classification: Classification, feedback: Image | None, elapsed_s: float
    ) -> None:
        """One step of the paper's update."""

    @abstractmethod
    def _adopt(self, classification: Classification, where: Array) -> None:
        """Make the frame's colours background at once, where (H, W) `where` is true."""

    def _rate(self, elapsed_s: float) -> float:
        """The papers' α."""
        return -math.expm1(-elapsed_s / self.options.memory_s)

    def _weight(
        self, own: Array | float, classification: Classification, feedback: Image | None
    ) -> Array:
        return background_weight(
            own, classification.probability, feedback, self.settings.feedback_rule
        )


@kernel
def _count_refuted(
    probability: Image, feedback: Image, elapsed_s: float, refuted_s: Array, due: Array
) -> int:
    """Add up for how long each foreground pixel has been refuted, and count those now `due`."""
    count = 0
    for y in range(due.shape[0]):
        for x in range(due.shape[1]):
            refuted = (1 - feedback[y, x] / NO_OPINION) * (probability[y, x] >= 128)
            total_s = refuted_s[y, x] + refuted * elapsed_s if refuted > 0 else 0.0
            due[y, x] = total_s >= TUNING.adopt_after_s
            refuted_s[y, x] = 0.0 if total_s >= TUNING.adopt_after_s else total_s
            count += total_s >= TUNING.adopt_after_s
    return count
