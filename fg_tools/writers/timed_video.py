"""Video files that keep each frame's own time."""

from fractions import Fraction
from pathlib import Path

import av
import cv2

from fg_core.arrays import Image

JPEG_QUALITY = 95
_TIME_BASE = Fraction(1, 1000)


class TimedVideoFile:
    """Motion JPEG in Matroska, which can be read up to its last frames if it is never closed.

    Each frame is coded alone. Codecs that predict between frames would freeze the sensor's noise,
    which a background model has to measure.
    """

    def __init__(self, path: Path, size: tuple[int, int], fps: float) -> None:
        """`size` is (width, height), and `fps` the rate that the file states."""
        self._file = path.open("wb", buffering=0)
        self._container = av.open(self._file, "w", "matroska", {"cluster_time_limit": "500"})
        self._stream = self._container.add_stream("mjpeg", Fraction(fps).limit_denominator(1001))
        self._stream.width, self._stream.height = size
        self._stream.pix_fmt, self._stream.time_base = "yuvj420p", _TIME_BASE
        self._last_ms = -1

    def add(self, image: Image, time_s: float) -> None:
        """Append a BGR image, `time_s` after the start. Times are kept to 1 ms, and always rise."""
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
        packet = av.Packet(jpeg.tobytes())
        self._last_ms = max(round(time_s / _TIME_BASE), self._last_ms + 1)
        packet.stream, packet.time_base, packet.is_keyframe = self._stream, _TIME_BASE, True
        packet.pts = packet.dts = self._last_ms
        self._container.mux(packet)

    def close(self) -> None:
        """Write the index and the length."""
        with self._file:
            self._container.close()
