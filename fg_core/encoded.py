"""Images that stay JPEG or YUV until it is known how small a copy is needed."""

from abc import ABC, abstractmethod
from typing import TypeAlias

import cv2

from fg_core.arrays import Image

_FACTORS = (8, 4, 2)


class EncodedImage(ABC):
    """An image that is cheaper to decode at a half, a quarter or an eighth of its size.

    It never changes, and neither may the arrays that it gives. Damage raises `InputError` when
    it is decoded.
    """

    least_factor = 2
    """A smaller reduction than this would save nothing."""

    def __init__(self, height: int, width: int, channels: int = 3) -> None:
        self.shape = (height, width, channels)
        self._decoded: dict[int, Image] = {}

    def full(self) -> Image:
        """(H, W, 3) BGR or (H, W) grey."""
        return self._at(1)

    def at_least(self, height: int, width: int) -> Image:
        """The same in means over square blocks, the largest that tile it and leave this size."""
        rows, columns = self.shape[:2]
        for factor in _FACTORS:
            tiles = rows % factor == columns % factor == 0 and factor >= self.least_factor
            if tiles and rows // factor >= height and columns // factor >= width:
                return self._at(factor)
        return self.full()

    def _at(self, factor: int) -> Image:
        if factor not in self._decoded:
            self._decoded[factor] = self._decode(factor)
        return self._decoded[factor]

    @abstractmethod
    def _decode(self, factor: int) -> Image:
        """The image with both sides divided by 1, 2, 4 or 8."""


InputImage: TypeAlias = Image | EncodedImage


def decoded(image: InputImage) -> Image:
    """An array at the input's size."""
    return image.full() if isinstance(image, EncodedImage) else image


def block_means(plane: Image, height: int, width: int) -> Image:
    """Reduce each side by a power of two. OpenCV averages quickly only when it halves."""
    while plane.shape[:2] != (height, width):
        plane = cv2.resize(plane, (max(width, plane.shape[1] // 2), max(height, len(plane) // 2)))
    return plane
