"""USB and other Video4Linux cameras."""

import logging
import sys
import time
from collections.abc import Generator

import cv2

from fg_core.capture import CaptureMode
from fg_core.errors import InputError
from fg_tools.sources.base import DEFAULT_FPS, Frame, believable_fps
from fg_tools.sources.reconnecting import ReconnectingSource
from fg_tools.sources.tuning import TUNING

PREFERRED_FORMAT = "MJPG"
"""Uncompressed, one 720p camera fills a USB 2 bus."""
_BACKEND = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
_COMPRESSED_FORMATS = ("MJPG", "JPEG", "H264")

log = logging.getLogger(__name__)


class Device(ReconnectingSource):
    """A camera by its number or device file. Frames carry the driver's capture time.

    What `mode` states is required. Without a size there, the device is asked for `preferred_size`
    (width, height), and gives the nearest that it has.
    """

    def __init__(
        self,
        address: str,
        grey: bool = False,
        mode: CaptureMode | None = None,
        preferred_size: tuple[int, int] | None = None,
    ) -> None:
        self._address, self._grey = address, grey
        self._wanted, self._preferred_size = mode or CaptureMode(), preferred_size
        super().__init__(f"/dev/video{int(address)}" if address.isdigit() else address)
        if self._wanted.fps and abs(self.fps / self._wanted.fps - 1) > TUNING.rate_tolerance_share:
            log.warning(
                "%s has no mode of %g fps: it runs at %s", self.name, self._wanted.fps, self
            )

    def __str__(self) -> str:
        """The mode that the device is in."""
        return f"{self.size[0]}×{self.size[1]} {self.format} at {self.fps:g} fps"

    def close(self) -> None:
        """Release the device, if it is not going to be read."""
        self._capture.release()

    def _connect(self) -> None:
        address = self._address
        self._opened_s = time.monotonic()
        self._capture = cv2.VideoCapture(int(address) if address.isdigit() else address, _BACKEND)
        try:
            if not self._capture.isOpened():
                raise InputError(
                    f"cannot open {self.name}: is the camera plugged in and not in use, and are "
                    "you in the group `video`?"
                )
            self._set_mode()
            # The bus is reserved only now, and OpenCV does not pass on the driver's ENOSPC.
            if not self._capture.grab():
                raise InputError(self._why_no_frames())
        except InputError:
            self._capture.release()
            raise

    def _set_mode(self) -> None:
        capture, wanted = self._capture, self._wanted
        # In this order: the format decides which sizes there are, and the size which rates.
        code = (wanted.format or PREFERRED_FORMAT).ljust(4)
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*code))
        required = (wanted.width, wanted.height) if wanted.width and wanted.height else None
        if size := required or self._preferred_size:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        if wanted.fps:
            capture.set(cv2.CAP_PROP_FPS, wanted.fps)

        self.fps = believable_fps(capture.get(cv2.CAP_PROP_FPS)) or DEFAULT_FPS
        self.size = (
            int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)),
            int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)),
        )
        letters = (int(capture.get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little")
        self.format = letters.decode("ascii", "ignore").strip(" \0")
        if required not in (None, self.size) or wanted.format not in (None, self.format):
            raise InputError(
                f"{self.name} does not have the mode under `capture`, and offers {self}. "
                f"`v4l2-ctl -d {self.name} --list-formats-ext` lists its modes."
            )

    def _why_no_frames(self) -> str:
        compress = "" if self.format in _COMPRESSED_FORMATS else "set `format: MJPG`, "
        return (
            f"{self.name} opens but sends no frames in {self}, as happens when its USB bus has no "
            f"bandwidth left. Under the cameras' `capture`, {compress}lower the size or the rate, "
            "or plug this camera into another bus (`lsusb -t` shows them). If it fails alone too, "
            "another program is using it."
        )

    def _receive(self) -> Generator[Frame, None, None]:
        capture, more = self._capture, True
        try:
            while more:
                stamp_s = self._capture_time_s()
                decoded, image = capture.retrieve()
                if decoded and self._grey and image.ndim == 3:
                    image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
                yield stamp_s, image if decoded else None
                more = capture.grab()
        finally:
            capture.release()

    def _capture_time_s(self) -> float:
        """Unix time of the grabbed frame, which may have waited in the driver's queue."""
        steady_s, now_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, time.monotonic()
        # Nearly all drivers stamp their buffers with the monotonic clock.
        return time.time() - (now_s - steady_s if self._opened_s <= steady_s <= now_s else 0)
