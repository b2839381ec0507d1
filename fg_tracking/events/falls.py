"""Falls: a person goes from upright to the floor quickly, and stays down."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fg_core.clock import FrameClock
from fg_core.tracks import Track3D
from fg_core.volume import Volume
from fg_tracking.events.people import within_box
from fg_tracking.events.tuning import TUNING


@dataclass
class _HeightHistory:
    """One person's recent heights above the floor, and the fall that they may show."""

    samples: deque[tuple[float, float]] = field(default_factory=deque)
    """(time in seconds, height in metres), oldest first, of those that no later one has reached.
    So the first is the greatest, and the greatest since any time is among them."""
    tallest_m: float = 0.0
    """The greatest of those heights, kept from before the drop while they are down."""
    down_s: float | None = None
    """For how long they have been down since a quick drop; None if there was no drop."""

    @property
    def fallen(self) -> bool:
        return self.down_s is not None and self.down_s >= TUNING.stay_s

    def add(self, time_s: float, height_m: float) -> None:
        while self.samples and self.samples[-1][1] <= height_m:
            self.samples.pop()
        self.samples.append((time_s, height_m))
        while self.samples[0][0] < time_s - TUNING.recent_s:
            self.samples.popleft()
        if self.down_s is None:
            self.tallest_m = self.samples[0][1]

    def was_upright_since(self, time_s: float) -> bool:
        upright_m = max(TUNING.upright_m, TUNING.upright_share * self.tallest_m)
        return any(at_s >= time_s and height_m >= upright_m for at_s, height_m in self.samples)


class Falls:
    """Detects falls from the height of each person's track. The floor is the volume's bottom."""

    def __init__(self) -> None:
        self._clock = FrameClock()
        self._now_s = 0.0
        self._histories: defaultdict[int, _HeightHistory] = defaultdict(_HeightHistory)

    @property
    def fallen_ids(self) -> tuple[int, ...]:
        """The tracks that have fallen, until they are upright again or forgotten."""
        return tuple(sorted(key for key, each in self._histories.items() if each.fallen))

    def update(self, volume: Volume, tracks: Sequence[Track3D]) -> list[int]:
        """The ids of the tracks whose fall is confirmed in this frame."""
        step_s = self._clock.advance(volume.time_s)
        self._now_s += step_s
        # Not by `kind`, which is a guess: a missed fall costs more than a toppled coat stand.
        people = [track for track in tracks if track.may_be_person]
        falls = [track.id for track in people if self._follow(track, volume, step_s)]
        for key, history in list(self._histories.items()):
            if self._now_s - history.samples[-1][0] > TUNING.memory_s:
                del self._histories[key]
        return falls

    def _follow(self, track: Track3D, volume: Volume, step_s: float) -> bool:
        history = self._histories[track.id]
        height_m = track.height - volume.grid.origin[2]
        # A coasting track keeps its state, so a drop that nobody saw counts as a quick one.
        history.add(self._now_s, height_m)
        if history.down_s is None:
            if (
                not track.coasting
                and height_m <= TUNING.down_share * history.tallest_m
                and math.hypot(*track.extent[:2]) >= TUNING.lying_length_share * history.tallest_m
                and history.was_upright_since(self._now_s - TUNING.drop_s - step_s)
                and _lies_on_floor(track, volume)
            ):
                history.down_s = 0.0
        # The top alone does not show that they are up: it jumps when someone steps past.
        elif track.coasting or _lies_on_floor(track, volume):
            was_fallen = history.fallen
            history.down_s += step_s
            return history.fallen and not was_fallen
        elif height_m >= TUNING.upright_m:
            history.down_s = None
        return False


def _lies_on_floor(track: Track3D, volume: Volume) -> bool:
    """Whether half of the voxels in the track's box are close to the floor."""
    layers = volume.indices[within_box(volume, track), 2]
    median_m = (np.median(layers) + 0.5) * volume.grid.voxel_size if len(layers) else np.inf
    return bool(median_m <= TUNING.down_median_m)
