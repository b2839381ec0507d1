"""What the stages for images and for ready-made silhouettes share."""

from functools import reduce

import cv2
import numpy as np

from fg_core.arrays import Image
from fg_core.encoded import InputImage, decoded
from fg_core.errors import InputError
from fg_core.evidence import Evidence
from fg_core.jit import plain
from fg_core.settings import CameraSettings
from fg_planar.frames import PendingFrame, Segmentation
from fg_planar.images import as_frame, fit, scaled


def _levels(mask: Image) -> Image:
    """(H, W) uint8 from a mask that is boolean, grey or coloured."""
    if isinstance(mask, np.ndarray) and mask.dtype == bool:
        mask = mask.view(np.uint8)
    frame = as_frame(mask)
    return frame[..., 0] if frame.shape[2] == 1 else reduce(cv2.max, cv2.split(frame))


def _binary(levels: Image, is_0_255: bool) -> Image:
    """0/255 masks may be compressed, and are cut halfway. In others, any label is foreground."""
    floor = 127 if is_0_255 else 0 if levels.max() == 1 else int(levels.min())
    return cv2.threshold(levels, floor, 255, cv2.THRESH_BINARY)[1]


def region_of_interest(mask: Image) -> Image:
    """(H, W) 0/255 from a mask that is boolean, labelled or 0/255, compressed or not."""
    levels = _levels(mask)
    roi = _binary(levels, levels.max() > 127)
    if not roi.any():
        raise InputError("the region of interest is empty; paint the pixels that count white")
    return roi


class Stage:
    """Settings and a region of interest: a mask of any size, white where pixels count."""

    def __init__(self, settings: CameraSettings | None = None, roi: Image | None = None) -> None:
        self.settings = settings or CameraSettings()
        self._roi = None if roi is None else region_of_interest(roi)
        self._ignored: Image | None = None

    def _ignored_at(self, size: tuple[int, int]) -> Image | None:
        if self._roi is not None and (self._ignored is None or self._ignored.shape != size):
            roi = fit(self._roi[..., None], (*size, 1))[..., 0]
            self._ignored = cv2.threshold(roi, 127, 255, cv2.THRESH_BINARY_INV)[1]
        return self._ignored

    def _within_roi(self, probability: Image) -> Image:
        ignored = self._ignored_at(probability.shape)
        return probability if ignored is None else cv2.subtract(probability, ignored)

    @staticmethod
    def _fitted(feedback: Image | None, seen: PendingFrame) -> Image | None:
        if feedback is None:
            return None
        height, width = seen.evidence.probability.shape
        if as_frame(feedback).shape[2] != 1:
            raise InputError(f"feedback has shape {feedback.shape}; expected ({height}, {width})")
        if feedback.shape != (height, width):
            feedback = cv2.resize(feedback, (width, height), interpolation=cv2.INTER_NEAREST)
        return plain(feedback)


class MaskStage(Stage):
    """Takes ready-made silhouettes in place of images."""

    vouched = True
    """Ready-made silhouettes are taken at their word."""
    _is_0_255 = False

    def vouch(self) -> None:
        """Do nothing: there is no background to vouch for."""

    def classify(self, image: InputImage, time_s: float) -> PendingFrame:
        """Wrap a mask as evidence."""
        levels = _levels(decoded(image))
        self._is_0_255 = self._is_0_255 or bool(levels.max() > 127)
        mask = _binary(levels, self._is_0_255)
        size = scaled(mask, self.settings.scale)
        probability = mask if size == mask.shape else fit(mask[..., None], (*size, 1))[..., 0]
        evidence = Evidence(self._within_roi(probability), ignored=self._ignored_at(size))
        return PendingFrame(evidence, time_s, None, mask.shape)

    def finish(self, seen: PendingFrame, feedback: Image | None = None) -> Segmentation:
        """The mask, corrected by the feedback."""
        return Segmentation(seen, self._fitted(feedback, seen))
