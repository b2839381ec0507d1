"""PackedImage: 8-bit arrays that are mostly flat, in a small part of their size."""

import math
import threading
from collections.abc import Callable

import cv2
import numpy as np
import zstandard

from fg_core.arrays import Array, Image
from fg_core.errors import InputError
from fg_core.grid import MAX_VOXELS
from fg_core.image_headers import declared_size
from fg_core.messages.factory import Factory, Message

_JPEG_QUALITY = 70
_USUAL_WINDOW_BYTES = 8 * 2**20
"""What RFC 8878 asks every Zstandard decoder to accept."""


def pack(make: Factory, image: Image | None, max_bytes: int | None = None) -> Message:
    """A uint8 image, exactly unless that takes more than `max_bytes`.

    Then it loses levels and, if that is not enough, detail. Its size stays, and so do the values
    0, 128 and 255, which have meanings of their own.
    """
    if image is None:
        return _message(make, (0, 0, 0), "", b"")
    data = _compress(image, quickly=max_bytes is None)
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


def pack_lower_bound(make: Factory, image: Image | None, max_bytes: int | None = None) -> Message:
    """A uint8 (H, W) image, exactly or else smaller and nowhere higher, within `max_bytes`."""
    packed = pack(make, image)
    while image is not None and max_bytes is not None and len(packed.data) > max_bytes:
        height, width = image.shape
        # The least of all pixels that a pixel of half the size can overlap.
        least = cv2.erode(image, np.ones((5, 5), np.uint8))
        size = (max(1, width // 2), max(1, height // 2))
        image = cv2.resize(least, size, interpolation=cv2.INTER_NEAREST)
        packed = pack(make, image)
    return packed


def unpack(packed: Message, max_bytes: int = MAX_VOXELS) -> Image | None:
    """A writable (H, W) or (H, W, C) array; None if the message holds none.

    A few bytes can declare a huge array, so one of more than `max_bytes` is refused unread.
    """
    shape: tuple[int, ...] = (packed.height, packed.width, packed.channels)
    size = math.prod(shape)
    if size == 0:
        return None
    if size > max_bytes:
        raise InputError(
            f"a packed image of {packed.width}×{packed.height}×{packed.channels} is damaged or too "
            f"large: the limit here is {max_bytes:,} bytes"
        )
    data = np.frombuffer(packed.data, np.uint8)
    image: Array | None = None
    if packed.format == "jpeg" and declared_size(data) == (packed.width, packed.height):
        image = cv2.imdecode(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    elif packed.format == "zstd":
        image = _decompress(data, size)
    if image is None or image.size != size:
        raise InputError(f"a packed image ({packed.format!r}, {shape}) is damaged")
    return image.reshape(shape if packed.channels > 1 else shape[:2])


class CachedPacker:
    """Packs an array that seldom changes, and again only when it is another object."""

    def __init__(self, pack_image: Callable[[Image | None], Message]) -> None:
        self._pack = pack_image
        self._array: Array | None = None
        self._packed = pack_image(None)

    def __call__(self, array: Array | None) -> Message:
        if array is not self._array:
            self._array = array
            self._packed = self._pack(None if array is None else array.view(np.uint8))
        return self._packed


class CachedUnpacker:
    """`unpack` that gives the same array object for as long as the packed image is the same."""

    def __init__(self) -> None:
        self._key: tuple[int, int, int, bytes] | None = None
        self._array: Array | None = None

    def __call__(self, packed: Message, max_bytes: int) -> Array | None:
        key = (packed.height, packed.width, packed.channels, packed.data.tobytes())
        if key != self._key:
            self._array, self._key = unpack(packed, max_bytes), key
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


class _Codecs(threading.local):
    """Kept for each thread: making one costs about as much as using it on a small image."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1)
        # Negative levels leave out the entropy coder, which gains little on a noisy picture.
        self.quick_compressor = zstandard.ZstdCompressor(level=-1)
        self.decompressor = zstandard.ZstdDecompressor(max_window_size=_USUAL_WINDOW_BYTES)


_CODECS = _Codecs()


def _compress(image: Image, quickly: bool = False) -> bytes:
    compressor = _CODECS.quick_compressor if quickly else _CODECS.compressor
    return compressor.compress(np.ascontiguousarray(image).data)


def _decompress(data: Array, size: int) -> Array | None:
    flat = np.empty(size, np.uint8)
    # The frame declares the size of its window, which is allocated too.
    decompressor = _CODECS.decompressor
    if size > _USUAL_WINDOW_BYTES:
        decompressor = zstandard.ZstdDecompressor(max_window_size=size)
    try:
        filled = decompressor.stream_reader(data.tobytes()).readinto(flat.data)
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
