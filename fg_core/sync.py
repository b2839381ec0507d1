"""Grouping the cameras' frames into sets, live and offline alike.

Stamps say which frames belong together; arrival times only say when to stop waiting. A set closes
once every camera that is due has delivered, or at a deadline. A camera that misses a deadline is
not waited for until it is on time again, so it costs only its own view. Time follows the majority:
when most cameras jump, as when a bag loops, the sets jump with them, and a camera that jumps alone
is left out and named.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median_low
from typing import Generic, Literal, NamedTuple, TypeVar

from fg_core.settings.sync import SyncSettings

T = TypeVar("T")

SECOND = 1_000_000_000
TIMEOUT_S = 0.5
"""How long a set waits while most of its cameras are missing."""
_REACH = SECOND
"""A stamp further than this, and a few frames, from the last set is on another timeline."""
_FIRST_PERIOD = SECOND // 25
_LONGEST_PERIOD = 10 * SECOND
_LEAST_HOLD = SECOND // 16
"""Fast cameras that are overloaded each drop different frames, and must still meet in sets."""
_MAX_QUEUED = 64
_INTERVALS = 8
"""A camera's period is estimated from this many intervals."""
_GAP_MARGIN = 1.5
"""A set is cut only at a gap this much wider than the one after its last stamp."""
_DUE_SHARE = 0.6
"""A camera is due if its next frame falls in this share of the time until the next set."""
_HOLD_PERIODS = 1.5
"""A frame stands in for this many of its camera's periods: for one missed frame, but not two."""


@dataclass(frozen=True, eq=False)
class FrameSet(Generic[T]):
    """The frames of one instant, in the rig's camera order."""

    stamp_ns: int
    """The earliest stamp of the fresh frames."""
    items: list[T | None]
    """None where a camera is absent."""
    fresh: list[bool]
    """False where the camera is absent, or an earlier frame of it stands in."""

    @property
    def time_s(self) -> float:
        return self.stamp_ns / SECOND


@dataclass(frozen=True)
class Timing:
    """How one camera keeps time."""

    state: Literal["on time", "silent", "behind", "ahead"]
    """Stamps alone cannot tell a camera that lags from one whose clock is behind."""
    offset_s: float
    """Its newest stamp less the median of the punctual cameras' newest, when it arrived."""
    skew_s: float
    """Its stamp less the set's, in the last set that it was in."""
    received: int
    unused: int
    """Frames that were in no set: late, repeated or on another timeline."""


class _Frame(NamedTuple, Generic[T]):
    stamp: int
    arrival_s: float
    item: T


class _Feed(Generic[T]):
    """One camera's frames, and its measured frame period."""

    def __init__(self) -> None:
        self.queue: deque[_Frame[T]] = deque(maxlen=_MAX_QUEUED)
        self.off_timeline: deque[_Frame[T]] = deque(maxlen=_MAX_QUEUED)
        """Its latest frames, for as long as they are on another timeline."""
        self.newest: _Frame[T] | None = None
        self.stand_in: _Frame[T] | None = None
        self.intervals: deque[int] = deque(maxlen=_INTERVALS)
        self.period = _FIRST_PERIOD
        self.awaited = True
        self.in_last_set = False
        self.offset = self.skew = self.received = self.used = 0

    def note(self, frame: _Frame[T]) -> None:
        if self.newest and 0 < frame.stamp - self.newest.stamp < _LONGEST_PERIOD:
            self.intervals.append(frame.stamp - self.newest.stamp)
            # The lower quartile: lost frames and seeks only ever lengthen intervals.
            self.period = sorted(self.intervals)[len(self.intervals) // 4]
        self.newest = frame


class Synchroniser(Generic[T]):
    """Call `add` for each frame, and `poll` at `deadline_s`. Both return the sets that closed.

    `now_s` is any steady clock; offline it is a bag's log time, or the stamp itself.
    """

    def __init__(self, cameras: int, settings: SyncSettings | None = None) -> None:
        self.settings = settings or SyncSettings()
        self.deadline_s: float | None = None
        """When the open set closes even if nothing more arrives."""
        self._feeds: list[_Feed[T]] = [_Feed() for _ in range(cameras)]
        self._period = _FIRST_PERIOD
        self._timeline: int | None = None
        self._last_stamp: int | None = None
        self._last_closed_s = float("-inf")

    def add(self, camera: int, stamp_ns: int, item: T, now_s: float) -> list[FrameSet[T]]:
        """Take one frame."""
        feed, frame = self._feeds[camera], _Frame(stamp_ns, now_s, item)
        feed.received += 1
        previous = feed.newest
        if previous and stamp_ns == previous.stamp:
            return self.poll(now_s)
        if self._timeline is None:
            self._timeline = stamp_ns
        rewound = previous is not None and stamp_ns < previous.stamp
        feed.note(frame)
        newest = [f.newest.stamp for f in self._punctual() if f.newest]
        feed.offset = stamp_ns - median_low(newest) if newest else 0
        self._period = min(
            (f.period for f in self._feeds if f.intervals and f.awaited), default=feed.period
        )

        far = abs(stamp_ns - self._timeline) > self._reach()
        late = self._is_late(feed, stamp_ns)
        out_of_order = bool(feed.queue) and stamp_ns <= feed.queue[-1].stamp
        still_behind = bool(feed.off_timeline) and stamp_ns < self._timeline - self._patience()
        if far or out_of_order or still_behind or (late and rewound):
            if rewound:
                feed.off_timeline.clear()
            feed.off_timeline.append(frame)
            return self._follow_majority(feed, now_s) + self.poll(now_s)
        feed.off_timeline.clear()
        if late:
            feed.stand_in = frame
            feed.awaited = self._is_worth_waiting_for(feed, now_s)
        else:
            feed.queue.append(frame)
            feed.awaited = True
        return self.poll(now_s)

    def poll(self, now_s: float) -> list[FrameSet[T]]:
        """Close the sets that are complete or overdue."""
        sets = []
        self.deadline_s = None
        while members := self._next_members():
            missing = self._missing(members)
            if missing and now_s < (deadline_s := self._deadline_s(members, missing)):
                self.deadline_s = deadline_s
                break
            for feed in missing:
                feed.awaited = False
            sets.append(self._close(members))
            self._last_closed_s = now_s
        return sets

    def flush(self) -> list[FrameSet[T]]:
        """Close every open set, as at the end of a recording."""
        self.deadline_s = None
        return [self._close(members) for members in iter(self._next_members, [])]

    def timing(self, camera: int, now_s: float) -> Timing:
        """How a camera keeps time, for diagnostics."""
        feed = self._feeds[camera]
        state: Literal["on time", "silent", "behind", "ahead"] = "on time"
        if not self._is_heard(feed, now_s):
            state = "silent"
        elif abs(feed.offset) > self._patience() + feed.period or not feed.awaited:
            state = "ahead" if feed.offset > 0 else "behind"
        unused = feed.received - feed.used - len(feed.queue)
        return Timing(state, feed.offset / SECOND, feed.skew / SECOND, feed.received, unused)

    def _reach(self) -> int:
        return _REACH + 2 * self._period + round(self.settings.max_wait_s * SECOND)

    def _patience(self) -> int:
        return max(round(self.settings.max_wait_s * SECOND), min(self._period, SECOND))

    def _punctual(self) -> list[_Feed[T]]:
        return [f for f in self._feeds if f.awaited and f.newest and not f.off_timeline]

    def _is_heard(self, feed: _Feed[T], now_s: float) -> bool:
        quiet_s = 2 * TIMEOUT_S + 2 * feed.period / SECOND
        return feed.newest is not None and now_s - feed.newest.arrival_s < quiet_s

    def _is_late(self, feed: _Feed[T], stamp: int) -> bool:
        if self._last_stamp is None:
            return False
        return stamp <= self._last_stamp + (0 if feed.in_last_set else self._period // 2)

    def _is_worth_waiting_for(self, feed: _Feed[T], now_s: float) -> bool:
        """A late camera is, if it would make the deadline or the punctual are no majority."""
        punctual = sum(f is not feed for f in self._punctual())
        heard = sum(self._is_heard(f, now_s) and not f.off_timeline for f in self._feeds)
        return -feed.offset < self._patience() - self._period // 2 or 2 * punctual <= heard

    def _next_members(self) -> list[_Feed[T]]:
        """The cameras whose oldest frames make the next set, earliest first."""
        feeds = sorted((f for f in self._feeds if f.queue), key=lambda f: f.queue[0].stamp)
        if not feeds:
            return []
        end = feeds[0].queue[0].stamp + self._period
        end = min([end, *(f.queue[1].stamp for f in feeds if len(f.queue) > 1)])
        stamps = [f.queue[0].stamp for f in feeds if f.queue[0].stamp < end]
        # Cut at the widest gap, so that a lost frame cannot shift skewed cameras out of phase
        # for good. The margin keeps evenly spread cameras together.
        count, widest = len(stamps), _GAP_MARGIN * (end - stamps[-1])
        for i in range(1, len(stamps)):
            if stamps[i] - stamps[i - 1] > widest:
                count, widest = i, stamps[i] - stamps[i - 1]
        return feeds[:count]

    def _missing(self, members: list[_Feed[T]]) -> list[_Feed[T]]:
        """The cameras that should have a frame in this set, and have sent nothing since."""
        first, last = members[0].queue[0].stamp, members[-1].queue[0].stamp
        horizon = last + _DUE_SHARE * (first + self._period - last)
        return [
            f
            for f in self._feeds
            if f.awaited
            and not f.queue
            and not (f.stand_in and f.intervals and f.stand_in.stamp + f.period > horizon)
        ]

    def _deadline_s(self, members: list[_Feed[T]], missing: list[_Feed[T]]) -> float:
        arrivals = sorted(f.queue[0].arrival_s for f in self._feeds if f.queue)
        majority = (len(arrivals) + len(missing)) // 2 + 1
        if len(arrivals) >= majority:
            return arrivals[majority - 1] + self._patience() / SECOND
        waiting_since_s = max(members[0].queue[0].arrival_s, self._last_closed_s)
        return waiting_since_s + max(TIMEOUT_S, self._patience() / SECOND)

    def _close(self, members: list[_Feed[T]]) -> FrameSet[T]:
        stamp = self._timeline = self._last_stamp = members[0].queue[0].stamp
        items: list[T | None] = []
        for feed in self._feeds:
            feed.in_last_set = feed in members
            if feed.in_last_set:
                feed.stand_in = feed.queue.popleft()
                feed.skew = feed.stand_in.stamp - stamp
                feed.used += 1
            hold = max(_HOLD_PERIODS * feed.period, _LEAST_HOLD)
            hold = min(hold, self.settings.max_hold_s * SECOND)
            frame = feed.stand_in
            items.append(frame.item if frame and stamp - frame.stamp <= hold else None)
        return FrameSet(stamp, items, [feed.in_last_set for feed in self._feeds])

    def _follow_majority(self, feed: _Feed[T], now_s: float) -> list[FrameSet[T]]:
        """Move to `feed`'s new timeline if more cameras are on it than on the old one."""
        stamp, reach = feed.off_timeline[-1].stamp, self._reach()
        jumped = [
            f
            for f in self._feeds
            if f.off_timeline
            and self._is_heard(f, now_s)
            and abs(f.off_timeline[-1].stamp - stamp) <= reach
        ]
        # Silence is measured in this camera's frames, so that a pause silences nobody.
        enough = min(_MAX_QUEUED, max(2, round(TIMEOUT_S * SECOND / feed.period)))
        since_s = (
            feed.off_timeline[-enough].arrival_s
            if len(feed.off_timeline) >= enough
            else float("-inf")
        )
        remaining = [f for f in self._punctual() if f.newest and f.newest.arrival_s >= since_s]
        if len(jumped) <= len(remaining):
            return []
        sets = self.flush() if self._last_stamp is not None else []
        start = max(f.off_timeline[0].stamp for f in jumped) - 2 * self._period
        for f in self._feeds:
            f.queue.clear()
            f.stand_in = None
        for f in jumped:
            f.queue.extend(s for s in f.off_timeline if s.stamp >= max(start, stamp - reach))
            f.off_timeline.clear()
            f.awaited, f.offset = True, 0
        self._timeline, self._last_stamp = stamp, None
        return sets


def synchronise(
    frames: Iterable[tuple[int, int, T, float]], sync: Synchroniser[T]
) -> Iterator[FrameSet[T]]:
    """The sets of a recording: (camera, stamp_ns, item, arrival_s) in order of arrival."""
    for camera, stamp_ns, item, arrival_s in frames:
        while sync.deadline_s is not None and sync.deadline_s < arrival_s:
            yield from sync.poll(sync.deadline_s)
        yield from sync.add(camera, stamp_ns, item, arrival_s)
    yield from sync.flush()
