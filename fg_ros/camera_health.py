"""A camera node's line in /diagnostics: what arrives, what is lost, and what to do."""

import time
from collections import deque

from fg_core.errors import InputError
from fg_core.evidence import Condition
from fg_ros.dds import PROFILE, profile_variable
from fg_ros.diagnostics import ERROR, OK, WARN, Status
from fg_ros.matched import MatchedSubscription

_SILENT_S = 2.0
_REMEMBER_S = 5.0
_OVERLOADED = 0.5
_TOLERATED_LOSS = 0.1
_JITTER_PERIODS = 0.7
"""An interval counts as a lost frame from this share of a period too long."""

CONDITIONS = {
    "dark": "its view, or part of it, is too dark to show an object, and shows no free space",
    "flat": "its view has too little contrast to show an object, as in haze or glare",
    "frozen": "it repeats one image under new stamps, and shows no free space; restart its driver",
    "covered": "its view, or part of it, is no longer the room that it knew. Clear the lens or, "
    "if it was bumped, let `fg3d calibrate` repair its pose",
}
"""What to tell the user about each condition that is a fault."""


class CameraHealth:
    """Counts one camera's frames."""

    def __init__(self, name: str, images: MatchedSubscription) -> None:
        self._name, self._images = name, images
        self._remedy = (
            f"make the publisher reliable, or start it with {profile_variable()}={PROFILE}"
        )
        self.alone = 0
        """Frames that were finished without feedback."""
        self._frames = self._broken = self._frames_before = self._lost_before = 0
        self._busy_s = 0.0
        self._frame_s = self._broken_s = self._lost_s = float("-inf")
        self._error = ""
        self._dropped = 0
        self._time_s = 0.0
        self._intervals_s: deque[float] = deque(maxlen=32)

    @property
    def silent(self) -> bool:
        """No frame has come for a while."""
        return time.monotonic() - self._frame_s > _SILENT_S

    def count_frame(self, time_s: float, busy_s: float) -> None:
        """DDS does not say what it pushed out of a full queue, so gaps in the stamps count."""
        if 0 < (interval_s := time_s - self._time_s) < _SILENT_S:
            self._intervals_s.append(interval_s)
            period_s = sorted(self._intervals_s)[len(self._intervals_s) // 4]
            self._dropped += max(0, int(interval_s / period_s - _JITTER_PERIODS))
        self._time_s = time_s
        self._frames += 1
        self._busy_s += busy_s
        self._frame_s = time.monotonic()

    def count_broken(self, error: InputError) -> None:
        self._broken += 1
        self._broken_s, self._error = time.monotonic(), str(error)

    def status(self, elapsed_s: float, condition: Condition) -> Status:
        """How things went in the `elapsed_s` since the last call."""
        frames, lost = (
            self._frames - self._frames_before,
            max(self._images.lost, self._dropped - self._broken),
        )
        if lost - self._lost_before > _TOLERATED_LOSS * frames:
            self._lost_s = time.monotonic()
        values = {
            "topic": self._images.topic,
            "reliable": self._images.reliable,
            "rate_hz": frames / elapsed_s,
            "processing_ms": 1000 * self._busy_s / max(frames, 1),
            "frames": self._frames,
            "lost": lost,
            "broken": self._broken,
            "without_feedback": self.alone,
            "condition": condition,
        }
        diagnosis = self._diagnosis(self._busy_s / elapsed_s, condition)
        self._frames_before, self._lost_before, self._busy_s = self._frames, lost, 0.0
        return Status(self._name, *diagnosis, values)

    def _diagnosis(self, load: float, condition: Condition) -> tuple[bytes, str, str]:
        images, now_s = self._images, time.monotonic()
        if now_s - self._broken_s < _REMEMBER_S:
            return WARN, "broken frames", self._error
        if self.silent:
            if images.foreign_type:
                return ERROR, "no images", f"{images.topic} is a {images.foreign_type}"
            if not images.publishers:
                return ERROR, "no publisher", f"nothing publishes {images.topic}"
            advice = "" if images.reliable else f". If it does send, {self._remedy}"
            return ERROR, "no images", f"the publisher of {images.topic} is silent{advice}"
        if condition in CONDITIONS:
            return WARN, condition, CONDITIONS[condition]
        if now_s - self._lost_s < _REMEMBER_S:
            if images.lost and not images.reliable and load < _OVERLOADED:
                return WARN, "losing frames", self._remedy
            advice = "if the driver sends them all, lower camera.scale or the frame rate"
            return WARN, "dropping frames", advice
        return OK, "ok", ""
