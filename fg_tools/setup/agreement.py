"""Which camera's silhouettes do not fit the others'.

Sound cameras carve a hull that explains nearly all of every silhouette. One that is wrong carves
real shape away, so leaving it out explains much more of what the others see. Leaving out a sound
one changes little, even while a wrong one is still in.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.camera import Camera
from fg_core.evidence import Evidence
from fg_core.grid import Grid
from fg_core.regions import Box
from fg_volumetric import count_views

MAX_VOXELS = 600_000
MAX_LOSS = 0.25
"""A camera that carves away more than this of what the others agree on is named."""
MIN_EXPLAINED = 0.5
_MIN_CELLS = 6
_UNSEEN, _BACKGROUND, _FOREGROUND = 0, 1, 2

Instant = list[Array]
"""For each camera, its vote in each cell of its image, and then one `_UNSEEN`."""


@dataclass(frozen=True)
class Verdict:
    """What the instants so far show."""

    losses: dict[str, float]
    """By camera, 0 to 1: the share of what the others agree on that it carves away."""
    disagreeing: list[str]
    explained: float
    """0 to 1: the share of the remaining cameras' silhouettes that their hull explains."""


def coarse(grid: Grid, voxels: int = MAX_VOXELS) -> Grid:
    """The same space, in no more than about this many voxels."""
    size = grid.voxel_size * max(1, (grid.size / voxels) ** (1 / 3))
    return Grid.spanning(grid.origin, tuple(grid.end), size)


class Agreement:
    """Collects instants of each camera's own evidence, which no feedback has touched."""

    def __init__(
        self, grid: Grid, cameras: Sequence[Camera], occluders: Sequence[Box] = ()
    ) -> None:
        grid = coarse(grid)
        points = grid.centres(np.indices(grid.shape).reshape(3, -1).T)
        self.instants: list[Instant] = []
        self._names = [camera.name for camera in cameras]
        self._sizes, self._cells = [], []
        for camera in cameras:
            seen = count_views(grid, [camera], occluders).ravel() > 0
            lens = camera.intrinsics
            distance = (
                np.linalg.norm(points[seen] - camera.pose.position, axis=1).mean()
                if seen.any()
                else 1
            )
            # A cell is about as large as a voxel looks.
            cell_px = max(1, lens.K[0, 0] * grid.voxel_size / distance)
            width, height = (max(1, round(side / cell_px)) for side in (lens.width, lens.height))
            pixels = lens.resized(width, height).project(camera.pose.to_camera(points[seen]))
            u, v = np.clip(np.nan_to_num(pixels).round(), 0, (width - 1, height - 1)).T
            cells = np.full(grid.size, width * height, np.int32)
            cells[seen] = v * width + u
            self._sizes.append((width, height))
            self._cells.append(cells)

    def add(self, evidence: Sequence[Evidence | None]) -> None:
        """Keep an instant if at least two cameras see something in it."""
        instant = []
        for each, size in zip(evidence, self._sizes, strict=True):
            votes = np.full(size[::-1], _UNSEEN, np.uint8)
            if each and not each.abstains:
                small = cv2.resize(each.probability, size, interpolation=cv2.INTER_AREA)
                votes[:] = np.where(small > 64, _FOREGROUND, _BACKGROUND)
                if each.ignored is not None:
                    votes[cv2.resize(each.ignored, size, interpolation=cv2.INTER_AREA) > 0] = (
                        _UNSEEN
                    )
            instant.append(np.append(votes, np.uint8(_UNSEEN)))
        if sum(np.count_nonzero(votes == _FOREGROUND) >= _MIN_CELLS for votes in instant) >= 2:
            self.instants.append(instant)

    def verdict(self) -> Verdict:
        """Name the worst camera, and look again without it, while three others can outvote it."""
        trusted = list(range(len(self._names)))
        losses, disagreeing = {}, []
        while True:
            counts = sum(self._explained(instant, trusted) for instant in self.instants)
            shown, by_all, by_others = np.asarray(counts, float)
            own = 1 - (by_all.sum() - by_all + 1) / (by_others + 1)
            losses |= {
                self._names[c]: max(0.0, float(loss)) for c, loss in zip(trusted, own, strict=True)
            }
            worst = int(np.argmax(own))
            if len(trusted) < 4 or own[worst] <= MAX_LOSS:
                return Verdict(losses, disagreeing, float(by_all.sum() / max(shown.sum(), 1)))
            disagreeing.append(self._names[trusted.pop(worst)])

    def _explained(self, instant: Instant, cameras: list[int]) -> Array:
        """(3, C) cells: each camera's foreground, the part of it that the hull of all explains,
        and the part of the others' foreground that their hull explains without this camera."""
        votes = np.array([instant[c][self._cells[c]] for c in cameras])
        misses, hits = ((votes == vote).sum(0, np.uint8) for vote in (_BACKGROUND, _FOREGROUND))
        near = np.flatnonzero((misses <= 1) & (hits >= 2))
        votes, misses = votes[:, near], misses[near]
        cells = {c: self._cells[c][near] for c in cameras}

        def explained(camera: int, voxels: Array) -> int:
            covered = np.zeros(len(instant[camera]), np.uint8)
            covered[cells[camera][voxels]] = 1
            # Voxels near the camera look larger than a cell.
            grown = cv2.dilate(covered[:-1].reshape(self._sizes[camera][::-1]), np.ones((3, 3)))
            return int(np.count_nonzero(instant[camera][:-1][grown.ravel() > 0] == _FOREGROUND))

        counts = []
        for row, camera in enumerate(cameras):
            without = np.flatnonzero(misses == (votes[row] == _BACKGROUND))
            counts.append(
                (
                    np.count_nonzero(instant[camera] == _FOREGROUND),
                    explained(camera, misses == 0),
                    sum(explained(other, without) for other in cameras if other != camera),
                )
            )
        return np.transpose(counts)
