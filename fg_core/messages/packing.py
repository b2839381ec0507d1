"""PackedImage: 8-bit arrays that are mostly flat, in a small part of their size."""

import math

import cv2
import numpy as np
import zstandard

from fg_core.arrays import Array, Image
from fg_core.errors import InputError
from fg_core.messages.factory import Factory, Message

_MAX_BYTES = 256 * 2**20
_JPEG_QUALITY = 70


def pack(make: Factory, image: Image | None, max_bytes: int | None = None) -> Message:
    """A uint8 image, exactly unless that takes more than `max_bytes`.

    Then it loses levels and, if that is not enough, detail. Its size stays, and so do the values
    0, 128 and 255, which have meanings of their own.
    """
    if image is None:
        return _message(make, (0, 0, 0), "", b"")
    data = _compress(image)
    if max_bytes is not None and len(data) > max_bytes:
        for levels, block in ((8, 1), (4, 2), (2, 4), (2, 8), (2, 16)):
            data = _compress(_coarse(image, levels, block))
            if len(data) <= max_bytes:
                break
    return _message(make, image.shape, "zstd", data)


def pack_jpeg(make: Factory, image: Image) -> Message:
    """A BGR picture, approximately."""
    _, data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return _message(make, image.shape, "jpeg", data.tobytes())


def unpack(packed: Message) -> Image | None:
    """A writable (H, W) or (H, W, C) array; None if the message holds none."""
    shape: tuple[int, ...] = (packed.height, packed.width, packed.channels)
    size = math.prod(shape)
    if size == 0:
        return None
    image: Array | None = None
    if packed.format == "jpeg" and len(packed.data):
        image = cv2.imdecode(np.frombuffer(packed.data, np.uint8), cv2.IMREAD_COLOR)
    elif packed.format == "zstd" and size <= _MAX_BYTES:
        image = _decompress(packed.data, size)
    if image is None or image.size != size:
        raise InputError(f"a packed image ({packed.format!r}, {shape}) is damaged")
    return image.reshape(shape if packed.channels > 1 else shape[:2])


class SteadyPacker:
    """Packs an array that seldom changes, and again only when it is another object."""

    def __init__(self, make: Factory) -> None:
        self._make = make
        self._array: Array | None = None
        self._packed = pack(make, None)

    def __call__(self, array: Array | None) -> Message:
        if array is not self._array:
            self._array = array
            self._packed = pack(self._make, None if array is None else array.view(np.uint8))
        return self._packed


class SteadyUnpacker:
    """Gives the same array object for as long as the packed image is the same."""

    def __init__(self) -> None:
        self._key: tuple[int, int, bytes] | None = None
        self._array: Array | None = None

    def __call__(self, packed: Message) -> Array | None:
        key = (packed.height, packed.width, packed.data.tobytes())
        if key != self._key:
            self._array, self._key = unpack(packed), key
        return self._array


def _message(make: Factory, shape: tuple[int, ...], codec: str, data: bytes) -> Message:
    height, width, channels = (*shape, 1)[:3]
    return make(
        "fg3d/msg/PackedImage",
        height=height,
        width=width,
        channels=channels,
        format=codec,
        data=make.sequence(np.frombuffer(data, np.uint8), np.uint8),
    )


def _compress(image: Image) -> bytes:
    return zstandard.compress(np.ascontiguousarray(image).data, 1)


def _decompress(data: Array, size: int) -> Array | None:
    flat = np.empty(size, np.uint8)
    try:
        filled = zstandard.ZstdDecompressor().stream_reader(data.tobytes()).readinto(flat.data)
    except zstandard.ZstdError:
        return None
    return flat[:filled]


def _coarse(image: Image, levels: int, block: int) -> Image:
    """`image` in square blocks, with `levels` values on either side of 128."""
    step = 128 // levels
    table = np.arange(256) // step * step + step // 2
    table[[0, 128, 255]] = 0, 128, 255
    height, width = image.shape[:2]
    sampled = np.ascontiguousarray(image[::block, ::block])
    coarse = cv2.LUT(sampled, table.astype(np.uint8))
    return cv2.resize(coarse, None, fx=block, fy=block, interpolation=cv2.INTER_NEAREST)[
        :height, :width
    ]
