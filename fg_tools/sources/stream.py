"""Devices and network streams, which drop and come back."""

import logging
import time
from collections.abc import Iterator

import cv2

from fg_core.errors import InputError
from fg_core.footage import redacted
from fg_tools.sources.base import DEFAULT_FPS, Frame
from fg_tools.sources.video import stated_fps

TIMEOUT_MS = 4000
RETRY_S = 0.5

log = logging.getLogger(__name__)


class Stream:
    """A live camera. It must be there at first; after that it is reopened whenever it drops."""

    def __init__(self, address: str, grey: bool) -> None:
        self._address, self._grey = address, grey
        self._capture = _connect(address)
        if not self._capture.isOpened():
            raise InputError(f"cannot open {redacted(address)}: is the camera on, and not in use?")
        self.fps = stated_fps(self._capture) or DEFAULT_FPS
        # A URL may also name a recording, which has a length and an end.
        claimed = int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)) if "://" in address else 0
        self.count = claimed if claimed > 0 else None
        self.live = self.count is None

    def __iter__(self) -> Iterator[Frame]:
        frames, down = 0, False
        try:
            while True:
                received, image = self._capture.read()
                if received:
                    if down:
                        log.warning("%s is back", redacted(self._address))
                    if self._grey:
                        image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
                    yield time.time() if self.live else frames / self.fps, image
                    frames, down = frames + 1, False
                    continue
                if not self.live:
                    return
                if not down:
                    log.warning("%s has dropped; trying again", redacted(self._address))
                down = True
                self._capture.release()
                yield time.time(), None
                time.sleep(RETRY_S)
                self._capture = _connect(self._address)
        finally:
            self._capture.release()


def _connect(address: str) -> cv2.VideoCapture:
    if "://" not in address:
        return cv2.VideoCapture(int(address)) if address.isdigit() else cv2.VideoCapture(address)
    timeouts = [
        cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
        TIMEOUT_MS,
        cv2.CAP_PROP_READ_TIMEOUT_MSEC,
        TIMEOUT_MS,
    ]
    return cv2.VideoCapture(address, cv2.CAP_FFMPEG, timeouts)
