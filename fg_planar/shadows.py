"""The thesis's clean-up of a mask: neighbours' models (§5.4), shadows and highlights (§5.4.1)."""

from collections.abc import Callable

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel, plain
from fg_planar.tuning import TUNING

_FOUR_NEIGHBOURS = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.uint8)
_RECONSTRUCTION = np.ones((TUNING.reconstruction_px,) * 2, np.uint8)


def suppress_by_neighbours(
    probability: Image, image: Image, explains: Callable[[Image], Image]
) -> Image:
    """Clear pixels whose colour is background to more than five of their neighbours' models."""
    height, width = probability.shape
    padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), "edge")
    votes = np.zeros((height + 2, width + 2), np.uint8)
    for top, left in np.ndindex(3, 3):
        if (top, left) != (1, 1):
            window = np.s_[top : top + height, left : left + width]
            votes[window] += explains(padded[window].copy()) != 0
    return probability * (votes[1:-1, 1:-1] <= TUNING.explaining_neighbours)


def remove_shadows(
    probability: Image, image: Image, reference: Image, keep_insides: bool = False
) -> Image:
    """The probabilities within the mask that the four steps reconstruct. Images are (H, W, C).

    A plain shirt before a plain wall has no marker, so the steps hollow it out. `keep_insides`
    goes beyond the thesis, and keeps whatever the reconstruction encloses.
    """
    mask = cv2.threshold(probability, 127, 255, cv2.THRESH_BINARY)[1]
    by_colour = np.zeros_like(mask)
    _unlike_light(mask, plain(image), plain(reference), by_colour)
    marker = by_colour & unlike_texture(image, reference)
    kept = reconstruct(marker, mask)
    if keep_insides:
        outlines, _ = cv2.findContours(kept, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(kept, outlines, -1, (255,), cv2.FILLED)
    return probability & kept


@kernel
def _unlike_light(mask: Array, image: Array, reference: Array, found: Array) -> None:
    """Horprasert's test: 255 on foreground that is no dimmer or brighter copy of the background."""
    height, width, channels = image.shape
    for y in range(height):
        for x in range(width):
            if not mask[y, x]:
                continue
            shared, known, seen = 0.0, 1e-3, 0.0
            for channel in range(channels):
                now, before = float(image[y, x, channel]), float(reference[y, x, channel])
                shared += now * before
                known += before * before
                seen += now * now
            brightness = shared / known
            off_line = seen - brightness * shared > TUNING.colour_distortion**2 * known
            found[y, x] = 255 * (
                off_line or not TUNING.darkest_shadow <= brightness <= TUNING.brightest_highlight
            )


def unlike_texture(image: Image, reference: Image) -> Image:
    """255 where the gradients around a pixel differ from the background's."""
    if image.shape[2] == 3:
        image, reference = (cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) for each in (image, reference))
    # Sobel is linear: the gradient of the difference is the difference of the gradients.
    difference = cv2.subtract(image, reference, dtype=cv2.CV_32F)
    across, down = cv2.Sobel(difference, -1, 1, 0), cv2.Sobel(difference, -1, 0, 1)
    distance = cv2.blur(cv2.magnitude(across, down), (3, 3))
    return (distance >= TUNING.same_texture_levels) * np.uint8(255)


def reconstruct(marker: Image, mask: Image) -> Image:
    """Drop the marker's isolated pixels (5.1), and dilate the rest within the mask (5.2)."""
    seeds = marker & cv2.dilate(marker, _FOUR_NEIGHBOURS)
    return mask & cv2.dilate(seeds, _RECONSTRUCTION)
