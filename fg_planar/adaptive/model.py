"""A running average with a shadow test."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_planar.feedback import background_weight
from fg_planar.model import BackgroundModel, Reading, checked


class AdaptiveModel(BackgroundModel):
    """The default model."""

    startup_s = 0.0
    removes_shadows = True

    def train(self, frames: Sequence[Image]) -> None:
        self._mean = np.mean(frames, axis=0, dtype=np.float32)

    def classify(self, image: Image) -> Reading:
        seen = image.astype(np.float32)
        ones = np.ones(self.shape[2], np.float32)
        light = ((seen * self._mean) @ ones / (self._mean**2 @ ones + 1)).clip(0.7, 1.05)
        distance = cv2.blur(np.abs(seen - light[..., None] * self._mean) @ ones, (3, 3))
        probability = ((distance * 3 / self.shape[2] - 14) * 16).clip(0, 255).astype(np.uint8)
        return Reading(image, cv2.medianBlur(probability, 5))

    def learn(self, reading: Reading, feedback: Image | None, elapsed_s: float) -> None:
        own = np.where(reading.probability < 128, 1, 0.02)
        weight = background_weight(own, reading.probability, feedback, self.settings.feedback_rule)
        self._mean += (0.5 * elapsed_s * weight)[..., None] * (reading.image - self._mean)

    def reference(self) -> Image:
        return self._mean.round().astype(np.uint8)

    def state(self) -> dict[str, Array]:
        return {"mean": self._mean}

    def restore(self, state: Mapping[str, Array]) -> None:
        self._mean = checked(state, "mean", np.empty(self.shape, np.float32))
