"""Checking and fitting the images that callers hand in."""

import cv2
import numpy as np

from fg_core.arrays import Image
from fg_core.encoded import EncodedImage, InputImage
from fg_core.errors import InputError
from fg_core.jit import kernel
from fg_planar.model import Shape
from fg_planar.tuning import TUNING

MAX_PIXELS = 40_000_000


def as_input(image: InputImage) -> InputImage:
    """`as_frame` for a caller that reads the pixels only through `fit`."""
    if not isinstance(image, EncodedImage):
        return as_frame(image)
    _check_size(image.shape)
    return image


def as_frame(image: Image) -> Image:
    """A grey, BGR or BGRA image as (H, W, 1) or (H, W, 3), without copying."""
    if not isinstance(image, np.ndarray):
        raise InputError(f"expected an image as a NumPy array, got {type(image).__name__}")
    if image.dtype != np.uint8:
        raise InputError(f"the image is {image.dtype}; convert it to uint8, 0 to 255")
    frame = image[..., None] if image.ndim == 2 else image
    if frame.ndim != 3 or frame.shape[2] not in (1, 3, 4) or not frame.size:
        raise InputError(f"the image has shape {image.shape}; expected (H, W) or (H, W, 3) BGR")
    _check_size(image.shape)
    return frame[..., :3]


def _check_size(shape: tuple[int, ...]) -> None:
    if shape[0] * shape[1] > MAX_PIXELS:
        raise InputError(f"the image has shape {shape}; reduce it to {MAX_PIXELS:,} pixels")


def scaled(frame: InputImage, scale: float, most_pixels: float = float("inf")) -> tuple[int, int]:
    """Height and width at the processing scale. A scale of 0 halves down to `most_pixels`."""
    if not scale:
        scale = 1.0
        while frame.shape[0] * frame.shape[1] * scale**2 > most_pixels:
            scale /= 2
    return max(1, round(frame.shape[0] * scale)), max(1, round(frame.shape[1] * scale))


def fit(frame: InputImage, shape: Shape) -> Image:
    """A new array of `shape`, so that the caller may reuse its buffer."""
    if isinstance(frame, EncodedImage):
        frame = as_frame(frame.at_least(*shape[:2]))
    if frame.shape == shape:
        return frame.copy()
    height, width, channels = shape
    if frame.shape[2] != channels:
        frame = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY if channels == 1 else cv2.COLOR_GRAY2BGR)
    # OpenCV averages quickly only when it halves exactly; up to half, bilinear misses no pixel.
    while frame.shape[0] > 2 * height + 1 and frame.shape[1] > 2 * width + 1:
        frame = cv2.resize(frame, (frame.shape[1] // 2, frame.shape[0] // 2))
    return cv2.resize(frame, (width, height)).reshape(shape)


def same_aspect(a: tuple[int, ...], b: tuple[int, ...]) -> bool:
    """Could two array shapes be one view at two resolutions?"""
    return abs(a[0] * b[1] - a[1] * b[0]) <= TUNING.aspect_tolerance * a[0] * b[1]


@kernel
def look_up(image: Image, table: Image) -> Image:
    """An (H, W) image through a (256,) table that keeps 0, at a cost that follows the rest."""
    result = np.zeros_like(image)
    pixels, found = image.ravel(), result.ravel()
    whole = len(pixels) // 8 * 8
    words = pixels[:whole].view(np.uint64)
    for word in range(len(words)):
        if words[word]:
            for at in range(np.uint64(8 * word), np.uint64(8 * word + 8)):
                found[at] = table[pixels[at]]
    for at in range(whole, len(pixels)):
        found[at] = table[pixels[at]]
    return result
