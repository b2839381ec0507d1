"""Layouts, differences and medians of images."""

from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_planar.median import medians
from fg_planar.tuning import TUNING


def planes(image: Image) -> Image:
    """(H, W, C) as (C, H, W), so that loops along a row vectorise."""
    return np.stack(cv2.split(image))


def interleaved(channels: Array) -> Image:
    """(C, H, W) of any type as (H, W, C) uint8."""
    return np.atleast_3d(cv2.merge([cv2.convertScaleAbs(channel) for channel in channels]))


def differs(image: Image, reference: Image, limit: Image | float) -> Image:
    """(H, W) 255 where any channel is more than `limit`, a number or an image, from `reference`."""
    over = np.greater(cv2.absdiff(image, reference).reshape(image.shape), _whole(limit))
    count = cv2.transform(over.view(np.uint8), np.ones((1, image.shape[2])))
    return cv2.threshold(count, 0, 255, cv2.THRESH_BINARY)[1]


def _whole(limit: Image | float) -> Image:
    return limit if isinstance(limit, np.ndarray) else np.array(int(limit), np.uint8)


def median_of(frames: Sequence[Image]) -> Image:
    """(H, W, C) median of an even choice of `frames`."""
    rows = [planes(frame).transpose(1, 0, 2) for frame in evenly(frames, TUNING.median_frames)]
    return median_image(np.ascontiguousarray(np.stack(rows, axis=1)))


def evenly(frames: Sequence[Image], count: int) -> list[Image]:
    """Up to `count` of `frames`, from the first to the last."""
    return [frames[round(n)] for n in np.linspace(0, len(frames) - 1, min(count, len(frames)))]


def median_image(samples: Image) -> Image:
    """(H, W, C) median of (H, N, C, W) samples."""
    return interleaved(medians(samples, False).transpose(1, 0, 2))
