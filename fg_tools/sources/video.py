"""Video files."""

import logging
from collections.abc import Iterator
from pathlib import Path

import cv2

from fg_core.camera import Intrinsics
from fg_core.errors import InputError
from fg_tools.sources.base import DEFAULT_FPS, MAX_FPS, Frame
from fg_tools.sources.tuning import TUNING

_COUNTERCLOCKWISE = {
    90: cv2.ROTATE_90_COUNTERCLOCKWISE,
    180: cv2.ROTATE_180,
    270: cv2.ROTATE_90_CLOCKWISE,
}

log = logging.getLogger(__name__)


class Video:
    """A video file, timed by its own stamps unless `fps` is given.

    Phones store their frames one way up, with metadata that says how to turn them. `autorotate`
    says whether to do so. If it is None they are turned, unless only unturned ones fit `lens`.
    """

    live = False
    _turn: int | None = None

    def __init__(
        self,
        path: Path,
        fps: float | None,
        grey: bool,
        autorotate: bool | None = None,
        lens: Intrinsics | None = None,
    ) -> None:
        self._path, self._grey = path, grey
        self._capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
        # FFmpeg would render a text file as a terminal session.
        is_text = self._capture.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"ansi")
        if is_text or not self._capture.grab():
            raise InputError(f"{path} is not a video that OpenCV can read, or has no frames")
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        if self._capture.get(cv2.CAP_PROP_ORIENTATION_META) and autorotate is not False:
            self._turn = self._rotation(lens if autorotate is None else None)
        stated = stated_fps(self._capture)
        self.fps = fps or stated or DEFAULT_FPS
        self._stamped = fps is None and stated is not None
        claimed = int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT))
        self.count = claimed if claimed > 0 else None

    def __iter__(self) -> Iterator[Frame]:
        capture, period_s = self._capture, 1 / self.fps
        start_ms = capture.get(cv2.CAP_PROP_POS_MSEC)
        slack = TUNING.avi_slack_frames if self._path.suffix.lower() == ".avi" else 0
        ticks, more = -1.0, True
        try:
            while more:
                stamp = (capture.get(cv2.CAP_PROP_POS_MSEC) - start_ms) / 1000 * self.fps
                ticks = stamp if self._stamped and stamp > max(ticks, 0) + slack else ticks + 1
                if abs(ticks - round(ticks)) * period_s <= TUNING.stamp_rounding_s:
                    ticks = round(ticks)
                decoded, image = capture.retrieve()
                if decoded and self._turn is not None:
                    image = cv2.rotate(image, self._turn)
                if decoded and self._grey:
                    image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
                yield ticks / self.fps, image if decoded else None
                more = capture.grab()
        finally:
            capture.release()
        expected = TUNING.claimed_frames_share * (self.count or 0) - TUNING.claimed_frames_slack
        if ticks + 1 < expected:
            log.warning("%s ends after %d of its %d frames", self._path, ticks + 1, self.count)

    def _rotation(self, lens: Intrinsics | None) -> int | None:
        """The `cv2.rotate` code of the metadata. OpenCV's releases differ on its direction."""
        import av

        with av.open(str(self._path.absolute())) as container:
            frame = next(container.decode(video=0))
        degrees = round(frame.rotation / 90) % 4 * 90
        stored = frame.width, frame.height
        if lens and degrees % 180 and lens.fits(*stored) and not lens.fits(*stored[::-1]):
            return None
        return _COUNTERCLOCKWISE.get(degrees)


def stated_fps(capture: cv2.VideoCapture) -> float | None:
    """The rate of an open capture, if it has a believable one."""
    fps = capture.get(cv2.CAP_PROP_FPS)
    return fps if 0 < fps < MAX_FPS else None
