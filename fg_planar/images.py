"""Checking and fitting the images that callers hand in."""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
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
    return frame[..., :3] if frame.shape[2] == 4 else frame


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
    # Up to half, bilinear scaling misses no pixel.
    while frame.shape[0] >= 2 * height and frame.shape[1] >= 2 * width:
        frame = halved(frame)
        if frame.shape == shape:
            return frame
    return cv2.resize(frame, (width, height)).reshape(shape)


def halved(image: Image) -> Image:
    """(H // 2, W // 2, C) from an image with one or three channels, which is two pixels or more."""
    height, width = image.shape[0] // 2, image.shape[1] // 2
    whole = image.shape == (2 * height, 2 * width, 3)
    if whole and image.flags.c_contiguous:
        result = np.empty((height, width, 3), np.uint8)
        # One read-only type serves all input, which may be a view of a message.
        rows = image.reshape(2 * height, -1)
        rows.flags.writeable = False
        _halve(rows, result.reshape(height, -1))
        return result
    return cv2.resize(image, (width, height)).reshape(height, width, -1)


@kernel
def _halve(rows: Array, out: Array) -> None:
    """Average 2 × 2 pixels of (2H, 2W × 3) into (H, W × 3). OpenCV is slower for three channels."""
    means = np.empty(rows.shape[1], np.uint8)
    for y in range(len(out)):
        upper, lower, found = rows[2 * y], rows[2 * y + 1], out[y]
        for at in range(len(means) - 3):
            left, right = np.uint16(upper[at]) + lower[at], np.uint16(upper[at + 3]) + lower[at + 3]
            means[at] = np.uint16(left + right + np.uint16(2)) >> 2
        for x in range(len(found) // 3):
            blue, green, red = means[6 * x], means[6 * x + 1], means[6 * x + 2]
            found[3 * x], found[3 * x + 1], found[3 * x + 2] = blue, green, red


def same_aspect(a: tuple[int, ...], b: tuple[int, ...]) -> bool:
    """Could two array shapes be one view at two resolutions?"""
    return abs(a[0] * b[1] - a[1] * b[0]) <= TUNING.aspect_tolerance * a[0] * b[1]


@kernel
def look_up(image: Image, table: Image) -> Image:
    """An (H, W) image through a (256,) table that keeps 0, at a cost that follows the rest."""
    result = np.zeros(image.shape, np.uint8)
    pixels, found = image.ravel(), result.ravel()
    whole = len(pixels) // 32 * 32
    words = pixels[:whole].view(np.uint64)
    for block in range(whole // 32):
        if words[4 * block] | words[4 * block + 1] | words[4 * block + 2] | words[4 * block + 3]:
            for at in range(32):
                found[32 * block + at] = table[pixels[32 * block + at]]
    for at in range(whole, len(pixels)):
        found[at] = table[pixels[at]]
    return result


@kernel
def thumbnail(image: Image, step: int) -> Image:
    """(H // step, W // step, 3), at least one pixel: every `step`-th of a BGR or grey image."""
    height, width, channels = image.shape
    small = np.empty((max(height // step, 1), max(width // step, 1), 3), np.uint8)
    rows, columns, _ = small.shape
    pixels, green, red = image.ravel(), np.uint64(channels // 2), np.uint64(channels - 1)
    offsets = np.empty(columns, np.uint64)
    for column in range(columns):
        offsets[column] = column * width // columns * channels
    for row in range(rows):
        first, out = np.uint64(row * height // rows * width * channels), small[row]
        for column in range(columns):
            at = first + offsets[column]
            out[column, 0], out[column, 1] = pixels[at], pixels[at + green]
            out[column, 2] = pixels[at + red]
    return small
