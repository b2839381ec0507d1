"""Troubles that keep a camera from seeing, applied to any footage, simulated or real."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from fg_core.arrays import Array, Image

TroubleKind = Literal["dim", "dusk", "haze", "freeze", "cover", "outage"]

_HAZE_LEVEL = 170.0
_NOISE_SPARE = 1 << 16


@dataclass(frozen=True)
class Trouble:
    """One trouble, on some cameras, for a while.

    | kind | strength |
    |---|---|
    | `dim`, and `dusk`, which fades until `end_s` | the share of the light that is left |
    | `haze` | the share of the contrast that is left |
    | `cover`, in the middle of the view | the share of the view's width and height that it hides |
    | `freeze`, which repeats the last image, and `outage`, which sends none | |
    """

    kind: TroubleKind
    start_s: float
    end_s: float
    strength: float = 0.0
    cameras: tuple[int, ...] | None = None
    """None stands for all."""


class TroubledCameras:
    """Applies troubles to sets of images, in order of time. `seed` chooses covers and noise."""

    def __init__(
        self, troubles: Sequence[Trouble], empty: Sequence[Image], seed: int = 0, noise: float = 2.0
    ) -> None:
        """`empty` are the images that cameras repeat if they are frozen from the start.

        `noise` is the sensor's deviation in grey levels, which does not fall with the light.
        """
        self._troubles, self._last, self._seed = troubles, list(empty), seed
        self._random = np.random.default_rng(seed)
        size = max(image.size for image in empty) + _NOISE_SPARE
        self._noise = noise * self._random.standard_normal(size, np.float32)
        self._covers: dict[int, Image] = {}

    def apply(self, images: Sequence[Image], time_s: float) -> list[Image | None]:
        """What the cameras send in place of `images`."""
        return [self._apply(camera, image, time_s) for camera, image in enumerate(images)]

    def _apply(self, camera: int, image: Image, time_s: float) -> Image | None:
        active = {
            trouble.kind: trouble
            for trouble in self._troubles
            if trouble.start_s <= time_s < trouble.end_s
            and (trouble.cameras is None or camera in trouble.cameras)
        }
        if "outage" in active:
            return None
        if "freeze" in active:
            return self._last[camera]
        if cover := active.get("cover"):
            image = self._covered(camera, image, cover.strength)
        gain, offset = 1.0, 0.0
        if haze := active.get("haze"):
            gain, offset = haze.strength, (1 - haze.strength) * _HAZE_LEVEL
        light = active["dim"].strength if "dim" in active else 1.0
        if dusk := active.get("dusk"):
            light *= dusk.strength ** ((time_s - dusk.start_s) / (dusk.end_s - dusk.start_s))
        if gain * light != 1:
            image = self._with_noise(np.float32(light) * (np.float32(gain) * image + offset))
        self._last[camera] = image
        return image

    def _covered(self, camera: int, image: Image, share: float) -> Image:
        height, width = image.shape[:2]
        if camera not in self._covers:
            random = np.random.default_rng([self._seed, camera])
            weave = random.choice([0, 8, 30]) * random.standard_normal((24, 32, 1))
            cloth = (random.uniform(15, 210) + random.uniform(-12, 12, 3) + weave).clip(0, 255)
            self._covers[camera] = cv2.resize(cloth.astype(np.uint8), (width, height))
        top, left = round(height * (1 - share) / 2), round(width * (1 - share) / 2)
        hidden = np.s_[top : height - top, left : width - left]
        covered = image.copy()
        covered[hidden] = self._with_noise(self._covers[camera][hidden])
        return covered

    def _with_noise(self, levels: Array) -> Image:
        start = self._random.integers(_NOISE_SPARE)
        noise = self._noise[start : start + levels.size].reshape(levels.shape)
        return (levels + noise + np.float32(0.5)).clip(0, 255).astype(np.uint8)
