"""Image and CompressedImage messages as 8-bit BGR or grey arrays, with no ROS installed."""

import re
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.encoded import EncodedImage, InputImage, block_means, decoded
from fg_core.errors import InputError
from fg_core.image_headers import declared_size, jpeg_shape

MAX_PIXELS = 64_000_000
"""Twice an 8K frame. A few kilobytes of PNG can declare an image that fills the memory."""
# Despite their names, these flags only set the scale when they are combined with ANYCOLOR.
_REDUCTIONS = {
    1: 0,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
}

# ROS names a mosaic by its first two rows, OpenCV by the second and third.
_BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2BGR,
    "bayer_bggr": cv2.COLOR_BayerRG2BGR,
    "bayer_gbrg": cv2.COLOR_BayerGR2BGR,
    "bayer_grbg": cv2.COLOR_BayerGB2BGR,
}
_LAYOUTS: dict[str, tuple[int, int | None]] = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    **{name: (1, conversion) for name, conversion in _BAYER.items()},
}
_UNTYPED = {1: "mono", 3: "bgr", 4: "bgra"}
_HALF_CHROMA = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}

# Encoding: (bytes in a channel, channels, conversion to BGR).
ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    **{f"{name}{8 * size}": (size, *_LAYOUTS[name]) for name in _LAYOUTS for size in (1, 2)},
    **{f"{8 * size}uc{n}": (size, *_LAYOUTS[_UNTYPED[n]]) for n in _UNTYPED for size in (1, 2)},
    **dict.fromkeys(["yuv422", "uyvy"], (1, 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(["yuv422_yuy2", "yuyv"], (1, 2, cv2.COLOR_YUV2BGR_YUY2)),
    **{name: (1, 1, conversion) for name, conversion in _HALF_CHROMA.items()},
}


class ImageDecoder:
    """Decodes the frames of one camera.

    Cameras put 10, 12 or 14 bits into 16-bit pixels and do not say so. The decoder remembers the
    most that it has seen in use, and keeps the top eight of those.
    """

    def __init__(self) -> None:
        self._bits = 8

    def decode(self, message: Any) -> Image:
        """An Image or CompressedImage as a C-ordered (H, W, 3) BGR or (H, W) grey array.

        The array may share the message's memory. A broken frame raises `InputError`.
        """
        return decoded(self.read(message))

    def read(self, message: Any) -> InputImage:
        """`decode`, but JPEG and YUV stay encoded, for a reader that needs fewer pixels."""
        data = np.frombuffer(message.data, np.uint8)
        if hasattr(message, "format"):
            return self._decompress(data, message.format.lower())
        encoding = message.encoding.lower()
        if encoding not in ENCODINGS:
            raise InputError(
                f"the image encoding {message.encoding!r} is not supported: publish rgb, bgr, "
                "mono or Bayer in 8 or 16 bits, uyvy, yuyv, nv12 or nv21"
            )
        size, channels, conversion = ENCODINGS[encoding]
        width, height, step = message.width, message.height, message.step
        rows = height * 3 // 2 if encoding in _HALF_CHROMA else height
        row_bytes = width * channels * size
        if not (width and height and row_bytes <= step and rows * step <= len(data)):
            raise InputError(
                f"a {width}×{height} {encoding} image with step {step} does not fit "
                f"its {len(data):,} bytes"
            )
        pixels = np.ascontiguousarray(data[: rows * step].reshape(rows, step)[:, :row_bytes])
        if size == 2:
            pixels = pixels.view(">u2" if message.is_bigendian else "<u2").astype("=u2", copy=False)
        pixels = pixels.reshape((rows, width, channels) if channels > 1 else (rows, width))
        if channels == 2 or encoding in _HALF_CHROMA:
            return _YuvImage(pixels, height, conversion)
        return _converted(self.to_8_bits(pixels), conversion)

    def decode_file(self, data: Array, flags: int = cv2.IMREAD_ANYCOLOR) -> Image:
        """The bytes of a PNG, JPEG or other image file. `flags` are those of `cv2.imread`."""
        if (size := declared_size(data)) and size[0] * size[1] > MAX_PIXELS:
            raise InputError(
                f"the image declares {size[0]}×{size[1]} pixels, and the most is {MAX_PIXELS:,}"
            )
        try:
            pixels = cv2.imdecode(data, flags | cv2.IMREAD_ANYDEPTH)
        except cv2.error:
            pixels = None
        if pixels is None:
            raise InputError("the image is damaged, or in a format that OpenCV does not read")
        return self.to_8_bits(pixels)

    def to_8_bits(self, pixels: Array) -> Image:
        """uint8 or uint16 pixels as uint8."""
        if pixels.dtype == np.uint8:
            return pixels
        if pixels.dtype != np.uint16:
            raise InputError(f"the image has {pixels.dtype} pixels: only 8 and 16 bits are read")
        if self._bits < 16:
            used = int(pixels.max()).bit_length()
            self._bits = max(self._bits, used + used % 2)
        return (pixels >> (self._bits - 8)).astype(np.uint8)

    def _decompress(self, data: Array, description: str) -> InputImage:
        # As in "rgb8; jpeg compressed bgr8": the original, the codec, and the encoding that the
        # codec was given. With no word for that, it was given the original as if it were BGR.
        original, _, payload = description.rpartition(";")
        if re.search("depth|h26[45]|hevc", payload):
            raise InputError(f"the format {description!r} is not supported: publish JPEG or PNG")
        if declared_size(data) is None:
            raise InputError("the image is damaged, or is no JPEG, PNG or TIFF")
        _, compressed, stated = payload.partition("compressed")
        layout = (stated.strip() or original.strip()).rstrip("168") if compressed else ""
        mosaic = _BAYER.get(layout or original.strip().rstrip("168"))

        def decode_at(factor: int) -> Image:
            flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION | _REDUCTIONS[factor]
            pixels = self.decode_file(data, flags)
            if pixels.ndim == 2:
                return _converted(pixels, mosaic)
            return _converted(pixels, cv2.COLOR_RGB2BGR if layout in ("rgb", "rgba") else None)

        shape = jpeg_shape(data)
        if shape and mosaic is None and 0 < shape[0] * shape[1] <= MAX_PIXELS:
            return _JpegImage(shape, decode_at)
        return decode_at(1)


class _JpegImage(EncodedImage):
    def __init__(self, shape: tuple[int, int, int], decode_at: Callable[[int], Image]) -> None:
        super().__init__(*shape[:2], 1 if shape[2] == 1 else 3)
        self._decode_at = decode_at

    def _decode(self, factor: int) -> Image:
        return self._decode_at(factor)


class _YuvImage(EncodedImage):
    """From (H, W, 2) packed pairs of pixels, or from luma with rows of chroma pairs below it."""

    least_factor = 4

    def __init__(self, pixels: Image, height: int, conversion: Any) -> None:
        super().__init__(height, pixels.shape[1])
        self._pixels, self._conversion = pixels, conversion

    def _decode(self, factor: int) -> Image:
        pixels, (rows, columns, _) = self._pixels, self.shape
        if factor == 1:
            return _converted(pixels, self._conversion)
        # It is converted at twice the size, so that each pixel keeps a chroma of its own.
        height, width = rows // factor, columns // factor
        if pixels.ndim == 3:
            # This mixes the lumas of neighbouring pairs, which the last halving averages anyway.
            pairs = block_means(pixels.reshape(rows, -1, 4), 2 * height, width)
            image = cv2.cvtColor(pairs.reshape(2 * height, -1, 2), self._conversion)
        else:
            luma = block_means(pixels[:rows], 2 * height, 2 * width)
            chroma = block_means(pixels[rows:].reshape(rows // 2, -1, 2), height, width)
            image = cv2.cvtColorTwoPlane(luma, chroma, self._conversion)
        return block_means(image, height, width)


def _converted(pixels: Image, conversion: int | None) -> Image:
    if conversion is None:
        return pixels
    try:
        return cv2.cvtColor(pixels, conversion)
    except cv2.error:
        height, width = pixels.shape[:2]
        raise InputError(f"the image's encoding cannot have a size of {width}×{height}") from None
