"""Live cameras into videos that start together, with a rig file for them."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

from fg_core.errors import InputError
from fg_core.footage import is_live
from fg_core.rig import RigCamera, RigDraft
from fg_tools.offline.loop import progress_bar, stop_requests
from fg_tools.sources import Source, open_camera
from fg_tools.writers.folder import Folder
from fg_tools.writers.rig import write_rig
from fg_tools.writers.timed_video import TimedVideoFile

SETTLE_S = 1.0
"""Between the last camera's first frame and the start: exposure settles, and rates are measured."""
FIRST_FRAME_TIMEOUT_S = 15.0
"""A stream shows nothing before its next key frame, which may be 10 s away."""
MAX_GAP_S = 1.0
"""A camera that sends nothing for longer is named."""
_POLL_S = 0.05

log = logging.getLogger(__name__)


@dataclass
class _Window:
    """The Unix times between which frames are kept, on the clock that the cameras share."""

    start_s: float = math.inf
    end_s: float = math.inf


@dataclass
class _CameraRecording:
    """One camera's video, written on its own thread."""

    camera: RigCamera
    source: Source
    path: Path | None = None
    """Set before the window opens."""
    frames: int = 0
    first_s: float = math.nan
    last_s: float = math.nan
    longest_gap_s: float = 0.0
    preroll_s: list[float] = field(default_factory=list)
    """The times of the frames before the start."""

    def run(self, window: _Window) -> None:
        with ExitStack() as stack:
            for own_time_s, image in self.source:
                time_s = own_time_s + self.camera.time_offset_s
                if time_s >= window.end_s:
                    return
                if image is None:
                    continue
                if time_s < window.start_s or self.path is None:
                    self.preroll_s.append(time_s)
                    continue
                if not self.frames:
                    shape, self.first_s, self.last_s = image.shape, time_s, time_s
                    video = TimedVideoFile(self.path, (shape[1], shape[0]), self._measured_fps())
                    stack.enter_context(closing(video))
                if image.shape == shape:
                    video.add(image, time_s - self.first_s)
                    self.longest_gap_s = max(self.longest_gap_s, time_s - self.last_s)
                    self.frames, self.last_s = self.frames + 1, time_s

    def _measured_fps(self) -> float:
        """Streams often state no rate, and USB cameras slow down in dim light."""
        intervals_s = [b - a for a, b in pairwise(self.preroll_s) if b > a]
        return max(round(1 / median(intervals_s), 1), 0.1) if intervals_s else self.source.fps


def record_cameras(
    rig: RigDraft, folder: Folder, duration_s: float | None, delay_s: float = 0, empty: bool = False
) -> dict[str, Any]:
    """Record until `duration_s` or Ctrl-C, and return the summary. The folder is opened here.

    It gets videos/<camera>.mkv and rig.yaml. That is `rig` with the videos as its sources or, if
    the room is `empty`, as its backgrounds. `delay_s` gives the user time to leave or to enter.
    """
    recordings, window = _open_all(rig), _Window()
    with stop_requests() as stop, ThreadPoolExecutor(len(recordings)) as pool:
        threads = [pool.submit(each.run, window) for each in recordings]

        def wait_until(done: Callable[[], bool]) -> None:
            while not (done() or stop.is_set() or any(thread.done() for thread in threads)):
                time.sleep(_POLL_S)

        try:
            _wait_for_first_frames(recordings, wait_until)
            _show_progress("Waiting", time.time() + max(delay_s, SETTLE_S), wait_until)
            for thread in threads:
                if thread.done():
                    thread.result()
            if stop.is_set():
                raise InputError("stopped before the recording began")
            folder.open()
            (videos := folder.claim("videos")).mkdir(exist_ok=True)
            for each in recordings:
                each.path = videos / f"{each.camera.name}.mkv"
            # No camera has delivered this instant yet, however far its offset puts it ahead.
            lead_s = max(camera.time_offset_s for camera in rig.cameras)
            start_s = time.time()
            window.end_s = start_s + lead_s + (duration_s or math.inf)
            window.start_s = start_s + lead_s
            _show_progress("Recording", start_s + (duration_s or math.inf), wait_until)
            window.end_s = min(window.end_s, time.time() + lead_s)
        except BaseException:
            window.end_s = -math.inf
            raise
    errors = [error for thread in threads if (error := thread.exception())]
    summary = _finish(rig, recordings, window, folder, empty, failed=bool(errors))
    if errors:
        raise errors[0]
    if silent := [each.camera.name for each in recordings if not each.frames]:
        raise InputError(f"{', '.join(silent)} sent no frame during the recording")
    return summary


def _open_all(rig: RigDraft) -> list[_CameraRecording]:
    for camera in rig.cameras:
        if not is_live(camera.source or ""):
            advice = ": record topics with `ros2 bag record`" if camera.topic else ""
            raise InputError(f"{camera.name} has no device or stream as its `source`{advice}")
    recordings = [_CameraRecording(camera, open_camera(camera)) for camera in rig.cameras]
    for each in recordings:
        if not each.source.live:
            raise InputError(f"{each.camera.name}: its URL is of a recording, not of a camera")
    return recordings


def _wait_for_first_frames(
    recordings: list[_CameraRecording], wait_until: Callable[[Callable[[], bool]], None]
) -> None:
    deadline_s = time.monotonic() + FIRST_FRAME_TIMEOUT_S
    wait_until(lambda: all(each.preroll_s for each in recordings) or time.monotonic() > deadline_s)
    silent = [each.camera.name for each in recordings if not each.preroll_s]
    if silent and time.monotonic() > deadline_s:
        raise InputError(f"{', '.join(silent)} sent no frame in {FIRST_FRAME_TIMEOUT_S:g} s")


def _show_progress(
    title: str, end_s: float, wait_until: Callable[[Callable[[], bool]], None]
) -> None:
    """Wait until the Unix time `end_s`, which may be infinite."""
    start_s = time.time()
    total_s = end_s - start_s if math.isfinite(end_s) else None
    layout = (
        "{desc}: {bar} {n:.0f} of {total:.0f} s" if total_s else "{desc}: {n:.0f} s; Ctrl-C stops"
    )
    with progress_bar(desc=title, total=total_s, bar_format=layout) as bar:

        def is_over() -> bool:
            bar.update(min(time.time(), end_s) - start_s - bar.n)
            return time.time() >= end_s

        wait_until(is_over)


def _finish(
    rig: RigDraft,
    recordings: list[_CameraRecording],
    window: _Window,
    folder: Folder,
    empty: bool,
    failed: bool,
) -> dict[str, Any]:
    """Write the rig file and the summary."""
    document = rig.document_in(folder.path)
    cameras: dict[str, dict[str, float]] = {}
    document.pop("fps", None)  # It would replace the frames' own times.
    if not empty:
        document.pop("starts_empty", None)
    for entry, each in zip(document["cameras"], recordings, strict=True):
        name, video = each.camera.name, f"videos/{each.camera.name}.mkv"
        cameras[name] = {"frames": each.frames}
        if not each.frames:
            continue
        # A video's clock starts at its first frame, which is up to a frame after the start.
        first_frame_s = round(each.first_s - window.start_s, 4)
        gap_s = max(each.longest_gap_s, first_frame_s, window.end_s - each.last_s)
        cameras[name] |= {"first_frame_s": first_frame_s, "longest_gap_s": round(gap_s, 3)}
        if gap_s > MAX_GAP_S:
            log.warning("%s sent no frame for %.1f s", name, gap_s)
        if empty:
            entry["background"] = video
            if each.camera.model and Path(each.camera.model).exists():
                log.warning("%s: delete %s, or it is used in its place", video, each.camera.model)
        else:
            entry |= {"source": video, "time_offset_s": first_frame_s}
            entry.pop("capture", None)
    write_rig(folder.claim("rig.yaml"), document)
    complete = not failed and all(each.frames for each in recordings)
    summary = {
        "status": "complete" if complete else "failed",
        "start_unix_s": round(window.start_s, 6),
        "duration_s": round(window.end_s - window.start_s, 3),
        "cameras": cameras,
    }
    folder.summarise(summary)
    return summary
