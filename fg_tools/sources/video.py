"""Video files, read with PyAV, which unlike OpenCV can give a frame before its conversion."""

import logging
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import dropwhile
from pathlib import Path
from typing import Any

import av
import cv2

from fg_core.camera import Intrinsics
from fg_core.encoded import InputImage, decoded
from fg_core.errors import InputError
from fg_tools.sources.base import DEFAULT_FPS, Frame, believable_fps
from fg_tools.sources.tuning import TUNING
from fg_tools.sources.video_image import VideoImage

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

    def __init__(
        self,
        path: Path,
        fps: float | None,
        grey: bool,
        autorotate: bool | None = None,
        lens: Intrinsics | None = None,
    ) -> None:
        self._path, self._grey = path, grey
        with self._opened(threads=1) as stream:
            # FFmpeg would render a text file as a terminal session.
            if stream.codec_context.name == "ansi" or not (first := next(_frames(stream), None)):
                raise self._unreadable()
            stated = stated_fps(stream)
            self.count = stated_count(stream) or None
        self.fps = fps or stated or DEFAULT_FPS
        self._stamped = fps is None and stated is not None
        self._turn = None if autorotate is False else _rotation(first, None if autorotate else lens)

    def __iter__(self) -> Iterator[Frame]:
        with closing(self.encoded()) as frames:
            for time_s, image in frames:
                yield time_s, None if image is None else decoded(image)

    def encoded(self, threads: int = 0) -> Generator[tuple[float, InputImage | None], None, None]:
        """The frames, unconverted. The decoder has so many `threads`; 0 is all cores."""
        is_avi = self._path.suffix.lower() == ".avi"
        slack = TUNING.avi_slack_frames if is_avi else 0
        ticks, start = -1.0, None
        with self._opened(threads) as stream:
            for frame in _frames(stream):
                if frame is None:
                    ticks += 1
                    yield ticks / self.fps, None
                    continue
                # AVI has no presentation times, and FFmpeg's guesses at them are out of order.
                count = (frame.dts if is_avi or frame.pts is None else frame.pts) or 0
                start = count if start is None else start
                stamp = float((count - start) * stream.time_base) * self.fps
                ticks = stamp if self._stamped and stamp > max(ticks, 0) + slack else ticks + 1
                if abs(ticks - round(ticks)) / self.fps <= TUNING.stamp_rounding_s:
                    ticks = round(ticks)
                yield ticks / self.fps, self._image(frame)
        expected = TUNING.claimed_frames_share * (self.count or 0) - TUNING.claimed_frames_slack
        if ticks + 1 < expected:
            log.warning("%s ends after %d of its %d frames", self._path, ticks + 1, self.count)

    @contextmanager
    def _opened(self, threads: int) -> Iterator[Any]:
        """The file's video stream."""
        try:
            container = av.open(str(self._path.absolute()), metadata_errors="ignore")
        except (av.FFmpegError, OSError):
            raise self._unreadable() from None
        with container:
            stream: Any = next(iter(container.streams.video), None)
            if stream is None or stream.codec_context is None:
                raise self._unreadable()
            stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", threads
            yield stream

    def _unreadable(self) -> InputError:
        return InputError(f"{self._path} is not a video that FFmpeg can read, or has no frames")

    def _image(self, frame: Any) -> InputImage:
        image = VideoImage(frame, self._turn)
        return cv2.cvtColor(image.full(), cv2.COLOR_BGR2GRAY) if self._grey else image


def _frames(stream: Any) -> Iterator[Any]:
    """Those from the first that can be decoded until the file ends. None for a damaged one."""
    return dropwhile(lambda frame: frame is None, _decoded_packets(stream))


def _decoded_packets(stream: Any) -> Iterator[Any]:
    try:
        for packet in stream.container.demux(stream):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                yield None
    except av.FFmpegError:  # The file breaks off, and the decoder may hold its last frames.
        with suppress(av.FFmpegError):
            yield from stream.codec_context.decode(None)


def _rotation(frame: Any, lens: Intrinsics | None) -> int | None:
    """The `cv2.rotate` code of a frame's metadata, unless it fits `lens` only as it is stored."""
    degrees, stored = round(frame.rotation / 90) % 4 * 90, (frame.width, frame.height)
    if lens and degrees % 180 and lens.fits(*stored) and not lens.fits(*stored[::-1]):
        return None
    return _COUNTERCLOCKWISE.get(degrees)


def stated_fps(stream: Any) -> float | None:
    """The rate of a PyAV stream, if it has a believable one."""
    return believable_fps(float(stream.average_rate or stream.guessed_rate or 0))


def stated_count(stream: Any) -> int:
    """The number of frames that a PyAV stream claims; 0 if it has no known end."""
    duration_s = (stream.container.duration or 0) / av.time_base
    return max(0, stream.frames or round(duration_s * (stated_fps(stream) or DEFAULT_FPS)))
