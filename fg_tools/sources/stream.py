"""Network streams, read with PyAV.

OpenCV decodes with a thread for each core, and each thread holds back a frame; OpenCV 4.6 cannot
be told otherwise. It also does not say when a frame arrived, and logs URLs with their passwords.
"""

import threading
import time
import weakref
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import av
import numpy as np

from fg_core.arrays import Image
from fg_core.errors import InputError
from fg_core.redaction import HIDDEN, redacted_address
from fg_tools.sources.base import DEFAULT_FPS, Frame
from fg_tools.sources.reconnecting import ReconnectingSource
from fg_tools.sources.tuning import TUNING
from fg_tools.sources.video import stated_count, stated_fps

MAX_QUEUED_PACKETS = 1000
_OPTIONS = {
    "rtsp_flags": "prefer_tcp",
    "analyzeduration": str(round(TUNING.probe_s * av.time_base)),
}


class _ReceivedPacket(NamedTuple):
    time_s: float
    packet: Any


def _is_one_frame_late(container: Any) -> bool:
    """Whether FFmpeg finds the end of a frame only by the start of the next.

    Each packet then began to arrive at the moment when the one before it was given out.
    """
    unframed = container.format.name in ("rtsp", "rtp", "sdp", "mpegts", "h264", "hevc")
    return unframed and container.streams.video[0].codec_context.name in ("h264", "hevc", "mpeg4")


class _Receiver:
    """Takes a connection's packets on a thread, so that each is stamped when it arrives."""

    def __init__(self, container: Any) -> None:
        self.started_s = time.time()
        self._queue: deque[_ReceivedPacket] = deque(maxlen=MAX_QUEUED_PACKETS)
        self._changed = threading.Condition()
        self._stopped = self._ended = False
        # The connection stays open until its last packet is decoded, as the decoder is part of it.
        self._container = container
        threading.Thread(target=self._run, daemon=True).start()

    def __iter__(self) -> Iterator[_ReceivedPacket]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._ended)
                if not self._queue:
                    return
                arrival = self._queue.popleft()
            yield arrival

    def has_waiting(self) -> bool:
        """Whether more packets have arrived already."""
        return bool(self._queue)

    def stop(self) -> None:
        """Close the connection, once the thread has returned from its present read."""
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def _run(self) -> None:
        try:
            with suppress(av.FFmpegError, OSError):
                one_late, previous_s = _is_one_frame_late(self._container), self.started_s
                for packet in self._container.demux(video=0):
                    if self._stopped:
                        break
                    if packet.size:
                        now_s = time.time()
                        self._add(_ReceivedPacket(previous_s if one_late else now_s, packet))
                        previous_s = now_s
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._stopped)
            self._container.close()

    def _add(self, arrival: _ReceivedPacket) -> None:
        with self._changed:
            behind = self._queue and arrival.time_s - self._queue[0].time_s > TUNING.max_lag_s
            if behind and arrival.packet.is_keyframe:  # No later frame needs the earlier ones.
                self._queue.clear()
            self._queue.append(arrival)
            self._changed.notify_all()


class _ArrivalTimes:
    """Gives decoded frames the packets' arrival times in order, even if B-frames reorder them."""

    def __init__(self) -> None:
        self._times_s: deque[float] = deque(maxlen=MAX_QUEUED_PACKETS)
        self._pending: deque[int] = deque(maxlen=MAX_QUEUED_PACKETS)

    def add(self, arrival: _ReceivedPacket) -> None:
        self._times_s.append(arrival.time_s)
        self._pending.append(arrival.packet.pts or 0)
        self._time_s = arrival.time_s

    def take(self, pts: int | None) -> float:
        """For the frame with this presentation time. Earlier frames still pending are lost."""
        later = [each for each in self._pending if pts is not None and each > pts]
        self._pending = deque(later, MAX_QUEUED_PACKETS)
        while len(self._times_s) > len(later):
            self._time_s = self._times_s.popleft()
        return self._time_s


class Stream(ReconnectingSource):
    """A camera's URL. Frames carry the Unix time at which they arrived, before decoding.

    A URL may also name a recording, which has a length, an end and times of its own.
    """

    def __init__(self, url: str, grey: bool = False) -> None:
        self._url, self._grey = url, grey
        self._receiver: _Receiver | None = None
        super().__init__(redacted_address(url))

    def _connect(self) -> None:
        if HIDDEN in self._url and self._url == self.name:
            raise InputError(f"{self.name} has {HIDDEN} in place of its password: put it back")
        try:
            container = av.open(self._url, container_options=_OPTIONS, timeout=TUNING.timeout_s)
        except (av.FFmpegError, OSError) as error:
            raise InputError(f"cannot open {self.name} ({_reason(error)})") from None
        if not container.streams.video or container.streams.video[0].codec_context is None:
            container.close()
            raise InputError(f"{self.name} sends no video that can be decoded")
        self._container, video = container, container.streams.video[0]
        # Slices of one frame are decoded side by side, which holds no frame back.
        video.codec_context.thread_type = "SLICE"
        self.fps = stated_fps(video) or DEFAULT_FPS
        if self._receiver is None:
            length = stated_count(video)
            self.count, self.live = (length, False) if length > 0 else (None, True)
        if self.live:
            self._receiver = _Receiver(container)
            self._stop = weakref.finalize(self, self._receiver.stop)

    def _receive(self) -> Generator[Frame, None, None]:
        return self._live_frames(self._receiver) if self._receiver else self._recorded_frames()

    def _live_frames(self, receiver: _Receiver) -> Generator[Frame, None, None]:
        times, yielded_s = _ArrivalTimes(), time.time()
        try:
            for arrival in receiver:
                times.add(arrival)
                try:
                    frames = arrival.packet.decode()
                except av.FFmpegError:  # As before the first key frame.
                    frames = []
                for frame in frames:
                    time_s = times.take(frame.pts)
                    stale = (
                        receiver.has_waiting() and time.time() - arrival.time_s > TUNING.max_lag_s
                    )
                    if not stale and time_s > receiver.started_s + TUNING.probe_backlog_s:
                        yield time_s, self._image(frame)
                        yielded_s = time.time()
                if time.time() - yielded_s > TUNING.timeout_s:
                    # Packets come that do not decode. The reader must still get its turn to stop.
                    yield (yielded_s := time.time()), None
        finally:
            self._stop()

    def _recorded_frames(self) -> Generator[Frame, None, None]:
        with self._container as container:
            try:
                for number, frame in enumerate(container.decode(video=0)):
                    yield number / self.fps, self._image(frame)
            except (av.FFmpegError, OSError) as error:
                raise InputError(f"{self.name} broke off ({_reason(error)})") from None

    def _image(self, frame: Any) -> Image:
        pixels = frame.to_ndarray(format="gray" if self._grey else "bgr24")
        return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))


def _reason(error: Any) -> str:
    """FFmpeg's words for an error. The error's own text has the whole URL in it."""
    if isinstance(error, av.ExitError):
        return f"no answer in {TUNING.timeout_s:g} s"
    return str(error.strerror or type(error).__name__)
