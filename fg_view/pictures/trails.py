"""Where tracks have been, in bounded memory."""

import math
from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from fg_core.arrays import Array

MAX_POINTS = 20_000


class Trails:
    """The latest points of all tracks. A track adds one when it has moved by `spacing`."""

    def __init__(self, spacing: float) -> None:
        self._spacing = spacing
        self._points: deque[tuple[float, int, Sequence[float]]] = deque(maxlen=MAX_POINTS)
        self._last: dict[int, Sequence[float]] = {}

    def add(self, time_s: float, positions: Mapping[int, Sequence[float]]) -> None:
        """Add the position of each track, by id."""
        self._last = {key: last for key, last in self._last.items() if key in positions}
        for key, position in positions.items():
            if key not in self._last or math.dist(position, self._last[key]) >= self._spacing:
                self._last[key] = position
                self._points.append((time_s, key, position))

    def paths(self, since_s: float = -math.inf, until_s: float = math.inf) -> dict[int, Array]:
        """The (N, 2 or 3) points of each track between two times, newest first."""
        paths: dict[int, list[Sequence[float]]] = {}
        for time_s, key, position in reversed(self._points):
            if time_s < since_s:
                break
            if time_s <= until_s:
                paths.setdefault(key, []).append(position)
        return {key: np.array(path) for key, path in paths.items()}
