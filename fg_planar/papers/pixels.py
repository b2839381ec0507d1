"""Layouts, differences and medians of images."""

from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel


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
    """(H, W, C) median of up to 15 of `frames`."""
    rows = [planes(frame).transpose(1, 0, 2) for frame in evenly(frames, 15)]
    return median_image(np.ascontiguousarray(np.stack(rows, axis=1)))


def evenly(frames: Sequence[Image], count: int) -> list[Image]:
    """Up to `count` of `frames`, from the first to the last."""
    return [frames[round(n)] for n in np.linspace(0, len(frames) - 1, min(count, len(frames)))]


def median_image(samples: Image) -> Image:
    """(H, W, C) median of (H, N, C, W) samples."""
    return interleaved(medians(samples, False).transpose(1, 0, 2))


@kernel
def medians(samples: Image, of_steps: bool) -> Image:
    """(H, C, W) upper median of the samples, or of the sizes of the steps between them.

    It is found bit by bit, by counting, which vectorises as no sort does.
    """
    height, count, channels, width = samples.shape
    count -= of_steps
    found = np.zeros((height, channels, width), np.uint8)
    values = np.empty((count, width), np.uint8)
    trial, below = np.empty(width, np.uint8), np.empty(width, np.uint8)
    for y, c in np.ndindex(height, channels):
        for n in range(count):
            this, other, value = samples[y, n, c], samples[y, n + of_steps, c], values[n]
            for x in range(width):
                value[x] = max(this[x], other[x]) - min(this[x], other[x]) if of_steps else this[x]
        median = found[y, c]
        for bit in range(7, -1, -1):
            for x in range(width):
                trial[x], below[x] = median[x] | (1 << bit), 0
            for n in range(count):
                value = values[n]
                for x in range(width):
                    below[x] += value[x] < trial[x]
            for x in range(width):
                median[x] |= np.uint8(below[x] <= np.uint8(count // 2)) << bit
    return found
