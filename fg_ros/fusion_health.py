"""The fusion node's lines in /diagnostics: one for itself, and one for each camera."""

import math
from collections.abc import Sequence

import numpy as np

from fg_core.sync import Timing
from fg_core.topics import DEFAULT_NAMESPACE, ROOM_IS_EMPTY
from fg_core.volume import CameraReport, Volume
from fg_ros.camera_health import CONDITIONS
from fg_ros.camera_link import CameraLink
from fg_ros.diagnostics import ERROR, OK, WARN, Status

_MOST_LAG_S = 1.5
_ADVICE = {
    "silent": "nothing comes from its camera node",
    "abstaining": "it has no usable background: it is training, blinded or covered",
    "distrusted": "it disagrees with the others and has lost its vote. If it was bumped, "
    "`fg3d calibrate` repairs its pose from footage of people walking",
    "absent": "fusion cannot use its frames; do they have the calibration's aspect ratio?",
}


class FusionHealth:
    """Counts fused sets. `service` is the full name of the service that vouches for the cameras."""

    def __init__(self, links: Sequence[CameraLink], service: str) -> None:
        self._links, self._service = links, service
        self._sets = 0
        self._latencies_ms: list[float] = []
        self._busy_s = 0.0
        self._volume: Volume | None = None
        self._reports: dict[str, CameraReport] = {}
        self._received = [0] * len(links)

    def count_set(
        self, volume: Volume, reports: Sequence[CameraReport], latency_ns: int, busy_s: float
    ) -> None:
        self._sets += 1
        self._latencies_ms.append(latency_ns / 1e6)
        self._busy_s += busy_s
        self._volume = volume
        # A camera that misses one set is not news.
        self._reports |= {r.name: r for r in reports if r.state != "absent"}

    def statuses(
        self, elapsed_s: float, timings: Sequence[Timing], problems: Sequence[str], stale: bool
    ) -> list[Status]:
        """How things went in the `elapsed_s` since the last call."""
        found = [self._own(elapsed_s, stale)]
        for index, (timing, problem) in enumerate(zip(timings, problems, strict=True)):
            rate_hz = (timing.received - self._received[index]) / elapsed_s
            found.append(self._camera(self._links[index], timing, problem, rate_hz))
        if self._latencies_ms:
            self._reports = {}
        self._received = [timing.received for timing in timings]
        self._latencies_ms, self._busy_s = [], 0.0
        return found

    def _own(self, elapsed_s: float, stale: bool) -> Status:
        status = Status("fusion", values={"sets": self._sets})
        status.values["rate_hz"] = len(self._latencies_ms) / elapsed_s
        if self._latencies_ms:
            status.values |= {
                "latency_ms": float(np.median(self._latencies_ms)),
                "max_latency_ms": max(self._latencies_ms),
                "processing_ms": 1000 * self._busy_s / len(self._latencies_ms),
            }
        if stale or self._volume is None:
            status.level, status.state, status.advice = ERROR, "no sets", "outputs say unknown"
        elif names := self._unvouched():
            status.level = WARN if self._volume.known_fraction else ERROR
            status.state, status.log_after_s = "unvouched", 0.0
            status.advice = self._how_to_vouch(names)
        elif not self._volume.known_fraction:
            status.level, status.state = ERROR, "too few cameras"
            status.advice = "outputs say unknown"
        return status

    def _unvouched(self) -> list[str]:
        return [k.name for k in self._links if k.recent and not k.recent.evidence.vouched]

    def _how_to_vouch(self, names: Sequence[str]) -> str:
        namespace = self._service.removesuffix(f"/{ROOM_IS_EMPTY}") or "/"
        option = "" if namespace == DEFAULT_NAMESPACE else f" --namespace {namespace}"
        return (
            f"nothing vouches for the background of {', '.join(names)}, so it shows no space to be "
            f"free. When nobody is in the room, run `fg3d room-is-empty{option}` or "
            f"`ros2 service call {self._service} std_srvs/srv/Trigger`"
        )

    def _camera(self, link: CameraLink, timing: Timing, problem: str, rate_hz: float) -> Status:
        name, evidence = link.name, link.newest.evidence if link.newest else None
        values: dict[str, object] = {
            "rate_hz": rate_hz,
            "unused": timing.unused,
            "skew_ms": 1000 * timing.skew_s,
            "offset_s": timing.offset_s,
        }
        if report := self._reports.get(name):
            values |= {
                "disagreement": float(report.disagreement),
                "miss_rate": float(report.miss_rate),
                "false_alarm_rate": float(report.false_alarm_rate),
            }
        if evidence:
            values |= {"vouched": evidence.vouched, "condition": evidence.condition}
        if link.problem:
            return Status(name, ERROR, "unusable", link.problem, values)
        if timing.state == "silent":
            return Status(name, ERROR, "silent", _ADVICE["silent"], values)
        if timing.state != "on time":
            # Queues are short, so load explains a small offset but not a large one.
            small = abs(timing.offset_s) < _MOST_LAG_S
            cause = "a node or driver lags, or a clock is off" if small else "its clock is off"
            advice = f"its stamps differ from the other cameras' by {timing.offset_s:+.2f} s"
            return Status(name, WARN, timing.state, f"{advice}: {cause}", values)
        if problem:
            return Status(name, ERROR, "uncalibrated", problem, values)
        if evidence and (advice := CONDITIONS.get(evidence.condition, "")):
            # The camera's own node logs it.
            return Status(name, WARN, evidence.condition, advice, values, log_after_s=math.inf)
        state = report.state if report else "absent" if self._latencies_ms else "voting"
        if state != "voting":
            return Status(name, WARN, state, _ADVICE[state], values)
        return Status(name, OK, values=values)
