"""The size that a compressed image declares, read without decoding it."""

import struct
from contextlib import suppress

from fg_core.arrays import Array

_PNG = b"\x89PNG\r\n\x1a\n"
_JPEG_START = b"\xff\xd8"
_TIFF_ORDERS = {b"II*\0": "<", b"MM\0*": ">"}
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_BARE_MARKERS = {0x00, 0x01, *range(0xD0, 0xD9)}
_MAX_JPEG_STEPS = 10_000
_TIFF_WIDTH, _TIFF_HEIGHT, _TIFF_SHORT = 256, 257, 3


def declared_size(data: Array) -> tuple[int, int] | None:
    """(width, height) from the uint8 bytes of a PNG, JPEG or TIFF. None if they are not one."""
    data = data.ravel()
    start = data[:8].tobytes()
    try:
        if start == _PNG and data[12:16].tobytes() == b"IHDR":
            width, height = struct.unpack_from(">II", data.data, 16)
            return width, height
        if start.startswith(_JPEG_START):
            shape = jpeg_shape(data)
            return shape and (shape[1], shape[0])
        if start[:4] in _TIFF_ORDERS:
            return _tiff_size(data.data, _TIFF_ORDERS[start[:4]])
    except (struct.error, IndexError, KeyError):
        pass
    return None


def jpeg_shape(data: Array) -> tuple[int, int, int] | None:
    """(height, width, components) from the uint8 bytes of a JPEG. None if they are not one."""
    view, at = data.ravel().data, 2
    if view[:2] != _JPEG_START:
        return None
    with suppress(struct.error, IndexError):
        for _ in range(_MAX_JPEG_STEPS):
            marker = view[at + 1]
            if view[at] != 0xFF or marker == 0xFF:  # Padding, which libjpeg skips too.
                at += 1
            elif marker in _JPEG_FRAME_MARKERS:
                return struct.unpack_from(">HHB", view, at + 5)
            elif marker in _JPEG_BARE_MARKERS:
                at += 2
            else:
                at += 2 + struct.unpack_from(">H", view, at + 2)[0]
    return None


def _tiff_size(data: memoryview, order: str) -> tuple[int, int]:
    (directory,) = struct.unpack_from(f"{order}I", data, 4)
    (count,) = struct.unpack_from(f"{order}H", data, directory)
    values: dict[int, int] = {}
    for at in range(directory + 2, directory + 2 + 12 * count, 12):
        tag, kind = struct.unpack_from(f"{order}HH", data, at)
        (value,) = struct.unpack_from(order + ("H" if kind == _TIFF_SHORT else "I"), data, at + 8)
        values.setdefault(tag, value)
    return values[_TIFF_WIDTH], values[_TIFF_HEIGHT]
