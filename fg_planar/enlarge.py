"""A mask at the input's size from probabilities at the processing scale."""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel, plain


def enlarged_mask(levels: Image, size: tuple[int, int]) -> Image:
    """0/255 of the given height and width: where `levels`, scaled bilinearly, are 128 and up.

    Only outlines are interpolated, which is several times quicker than scaling the whole image.
    """
    if levels.shape == size:
        return cv2.threshold(levels, 127, 255, cv2.THRESH_BINARY)[1]
    mask = np.zeros(size, np.uint8)
    _enlarge(plain(levels), mask)
    return mask


@kernel
def _cells(small: int, large: int) -> tuple[Array, Array]:
    """Along one axis: the first large pixel past the centre of each small one, and how far each
    large pixel lies towards the next centre."""
    firsts, weights = np.full(small + 1, large), np.empty(large, np.float32)
    for pixel in range(large - 1, -1, -1):
        position = max((pixel + 0.5) * small / large - 0.5, 0.0)
        firsts[int(position)] = pixel
        weights[pixel] = position - int(position)
    for cell in range(small - 1, -1, -1):
        firsts[cell] = min(firsts[cell], firsts[cell + 1])
    return firsts, weights


@kernel
def _enlarge(levels: Array, mask: Array) -> None:
    height, width = levels.shape
    tops, downs = _cells(height, mask.shape[0])
    lefts, acrosses = _cells(width, mask.shape[1])
    either = np.zeros(width // 8 * 8 + 16, np.uint8)
    words = either.view(np.uint64)
    for row in range(height):
        upper, lower = levels[row], levels[min(row + 1, height - 1)]
        for column in range(width):
            either[column] = (upper[column] | lower[column]) & 128
        top, bottom = np.uint64(tops[row]), np.uint64(tops[row + 1])
        for word in range(len(words) - 1):
            if not (words[word] or either[8 * word + 8]):
                continue
            for column in range(8 * word, min(8 * word + 8, width)):
                beside = min(column + 1, width - 1)
                a, b = np.float32(upper[column]), np.float32(upper[beside])
                c, d = np.float32(lower[column]), np.float32(lower[beside])
                if max(a, b, c, d) < 128:
                    continue
                start, end = np.uint64(lefts[column]), np.uint64(lefts[column + 1])
                for y in range(top, bottom):
                    left, right = a + (c - a) * downs[y], b + (d - b) * downs[y]
                    for x in range(start, end):
                        mask[y, x] = 255 * (left + (right - left) * acrosses[x] >= 127.5)
