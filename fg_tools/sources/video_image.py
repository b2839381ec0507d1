"""A decoded video frame, which is converted to BGR only at the size that is needed."""

import threading
from functools import cache
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from fg_core.arrays import Array, Image
from fg_core.encoded import EncodedImage, block_means
from fg_core.errors import InputError

_PLANAR_YUV = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p")
_PROBES = 32
"""The colour matrix is fitted to so many rows and columns of random colours."""
_UNCLIPPED_LEVELS = (88, 168)


class VideoImage(EncodedImage):
    """A PyAV frame, turned by the `cv2.rotate` code `turn`."""

    least_factor = 4

    def __init__(self, frame: Any, turn: int | None) -> None:
        size = frame.height, frame.width
        sideways = turn in (cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_90_COUNTERCLOCKWISE)
        super().__init__(*(size[::-1] if sideways else size))
        self._frame, self._turn = frame, turn

    def at_least(self, height: int, width: int) -> Image:
        planar = self._frame.format.name in _PLANAR_YUV
        return super().at_least(height, width) if planar else self.full()

    def _decode(self, factor: int) -> Image:
        frame = self._frame
        if factor == 1:
            image = _bgr(frame)
        else:
            size = frame.height // factor, frame.width // factor
            yuv = cv2.merge([block_means(plane, *size) for plane in _planes(frame)])
            matrix = _colour_matrix(frame.format.name, frame.colorspace, frame.color_range)
            image = cv2.transform(yuv, matrix)
        return image if self._turn is None else cv2.rotate(image, self._turn)


class _Converters(threading.local):
    """One for each thread, since setting one up costs about as much as using it."""

    def __init__(self) -> None:
        self.own: Any = VideoReformatter()


_CONVERTERS = _Converters()


def _bgr(frame: Any) -> Image:
    try:
        return np.ascontiguousarray(_CONVERTERS.own.reformat(frame, format="bgr24").to_ndarray())
    except av.FFmpegError:
        raise InputError(f"FFmpeg cannot convert this video's {frame.format.name} frames") from None


@cache
def _colour_matrix(format_name: str, colour_space: int, colour_range: int) -> Array:
    """(3, 4) from Y, U, V and 1 to BGR, fitted to FFmpeg's own conversion of such frames.

    That is up to two levels darker than the standards' matrices, depending on the processor, and
    backgrounds are trained through it.
    """
    probe: Any = av.VideoFrame(2 * _PROBES, 2 * _PROBES, format_name)
    probe.colorspace, probe.color_range = colour_space, colour_range
    levels = np.random.default_rng(0).integers(*_UNCLIPPED_LEVELS, (3, _PROBES, _PROBES), np.uint8)
    for plane, level in zip(_planes(probe), levels, strict=True):
        plane[:] = cv2.resize(level, plane.shape[::-1], interpolation=cv2.INTER_NEAREST)
    yuv = np.column_stack([*levels.reshape(3, -1), np.ones(_PROBES**2)])
    bgr = _bgr(probe)[::2, ::2].reshape(-1, 3)
    return np.linalg.lstsq(yuv, bgr, rcond=None)[0].T


def _planes(frame: Any) -> list[Image]:
    """Views of an 8-bit planar frame, without the padding of its rows."""
    return [
        np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]
        for plane in frame.planes
    ]
