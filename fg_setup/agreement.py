"""Which camera's silhouettes do not fit the others'.

Sound cameras carve a hull that explains nearly all of every silhouette. One that is wrong carves
real shape away. It shows in one of two ways: shifting its image explains much more, as when it
was bumped, or leaving it out does, as when it is covered or has another camera's calibration.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.camera import Camera
from fg_core.evidence import Evidence
from fg_core.grid import Grid
from fg_core.regions import Box
from fg_volumetric import count_views

MAX_VOXELS = 600_000
MAX_LOSS = 0.4
"""A camera that carves away more than this of what the others agree on is named."""
MAX_GAIN = 0.08
"""So is one whose shifted image explains this much more, counted in one camera's silhouettes."""
MIN_EXPLAINED = 0.5
_MIN_CELLS = 6
_UNSEEN, _BACKGROUND, _FOREGROUND = 0, 1, 2


@dataclass(frozen=True)
class Verdict:
    """What the instants so far show."""

    losses: dict[str, float]
    """By camera, 0 to 1: the share of what the others agree on that it carves away."""
    disagreeing: dict[str, float | None]
    """The cameras that are wrong, each with the degrees that it seems to be turned by."""
    explained: float
    """0 to 1: the share of the remaining cameras' silhouettes that their hull explains."""


def coarse(grid: Grid, voxels: int = MAX_VOXELS) -> Grid:
    """The same space, in no more than about this many voxels."""
    size = grid.voxel_size * max(1, (grid.size / voxels) ** (1 / 3))
    return Grid.spanning(grid.origin, tuple(grid.end), size)


class _View:
    """One camera's image as cells that are about as large as a voxel looks, and its votes in them.

    Row 0 of the cells is added for the voxels that the camera does not see.
    """

    def __init__(self, camera: Camera, grid: Grid, points: Array, occluders: Sequence[Box]) -> None:
        lens, seen = camera.intrinsics, count_views(grid, [camera], occluders).ravel() > 0
        ahead = camera.pose.to_camera(points[seen])
        distance = np.linalg.norm(ahead, axis=1).mean() if len(ahead) else 1
        cell_px = max(1, lens.K[0, 0] * grid.voxel_size / distance)
        width, height = (max(1, round(side / cell_px)) for side in (lens.width, lens.height))
        pixels = np.nan_to_num(lens.resized(width, height).project(ahead))
        u, v = np.clip(pixels.round(), 0, (width - 1, height - 1)).T
        self.name, self.size = camera.name, (width, height)
        self.degrees_per_cell = float(np.degrees(cell_px / lens.K[0, 0]))
        self.cells = np.zeros(grid.size, np.int32)
        self.cells[seen] = (v + 1) * width + u
        self.instants: list[Array] = []

    def votes(self, evidence: Evidence | None) -> Array:
        votes = np.full((self.size[1] + 1, self.size[0]), _UNSEEN, np.uint8)
        if evidence and not evidence.abstains:
            small = cv2.resize(evidence.probability, self.size, interpolation=cv2.INTER_AREA)
            votes[1:] = np.where(small > 96, _FOREGROUND, _BACKGROUND)
            if evidence.ignored is not None:
                ignored = cv2.resize(evidence.ignored, self.size, interpolation=cv2.INTER_AREA)
                votes[1:][ignored > 0] = _UNSEEN
        return votes


class Agreement:
    """Collects instants of each camera's own evidence, which no feedback has touched."""

    def __init__(
        self, grid: Grid, cameras: Sequence[Camera], occluders: Sequence[Box] = ()
    ) -> None:
        grid = coarse(grid)
        points = grid.centres(np.indices(grid.shape).reshape(3, -1).T)
        self._views = [_View(camera, grid, points, occluders) for camera in cameras]

    def __len__(self) -> int:
        return len(self._views[0].instants)

    def add(self, evidence: Sequence[Evidence | None]) -> None:
        """Keep an instant if at least two cameras see something in it."""
        instant = [view.votes(each) for view, each in zip(self._views, evidence, strict=True)]
        if sum(np.count_nonzero(votes == _FOREGROUND) >= _MIN_CELLS for votes in instant) >= 2:
            for view, votes in zip(self._views, instant, strict=True):
                view.instants.append(votes)

    def verdict(self) -> Verdict:
        """Name the worst camera and look again without it, while enough others can outvote it."""
        trusted = list(self._views)
        losses: dict[str, float] = {}
        disagreeing: dict[str, float | None] = {}
        while True:
            hulls = _Hulls(trusted)
            own = [hulls.loss(camera) for camera in range(len(trusted))]
            losses |= {view.name: loss for view, loss in zip(trusted, own, strict=True)}
            culprit = _culprit(hulls, own) if len(trusted) >= 3 else None
            if culprit is None:
                return Verdict(losses, disagreeing, hulls.explained)
            view = trusted.pop(culprit[0])
            disagreeing[view.name] = culprit[1] and culprit[1] * view.degrees_per_cell


def _culprit(hulls: "_Hulls", losses: list[float]) -> tuple[int, float | None] | None:
    """The wrong camera, if there is one, and the cells by which its image seems to be shifted."""
    if len(losses) == 3 and min(losses) > MAX_LOSS:
        return None  # Any two cameras can be made to agree.
    suspects = np.argsort(losses)[::-1][:5].tolist()
    (gain, shift), shifted = max((hulls.best_shift(camera), camera) for camera in suspects)
    worst, second = suspects[:2]
    stands_out = losses[worst] > min(MAX_LOSS, max(MAX_LOSS / 2, 2 * losses[second]))
    if gain > MAX_GAIN and (shifted == worst or not stands_out):
        # Only a shift that mends most of the damage says how the camera is wrong.
        mends = (
            gain / len(losses) > 0.6 * hulls.explained * losses[shifted] and hulls.explained > 0.4
        )
        return shifted, float(np.hypot(*shift)) if mends else None
    return (worst, None) if stands_out else None


class _Hulls:
    """The voxels of all instants that at most one camera carves, and what they explain."""

    def __init__(self, views: list[_View]) -> None:
        self._images = [np.array(view.instants) for view in views]
        near = []
        for instant in range(len(views[0].instants)):
            votes = np.array([view.instants[instant].take(view.cells) for view in views])
            misses, hits = ((votes == v).sum(0, np.uint8) for v in (_BACKGROUND, _FOREGROUND))
            kept = np.flatnonzero((misses <= 1) & (hits >= 2))
            near.append([view.cells[kept] + instant * view.instants[0].size for view in views])
        self._cells = np.concatenate(near, axis=1)
        self._carves = np.array(
            [i.take(c) == _BACKGROUND for i, c in zip(self._images, self._cells, strict=True)]
        )
        self._misses = self._carves.sum(0, np.uint8)
        self._shown = max(1, sum(np.count_nonzero(image == _FOREGROUND) for image in self._images))
        self._by_all = self._explained(self._images, self._cells[:, self._misses == 0])
        self.explained = float(self._by_all.sum() / self._shown)

    def loss(self, camera: int) -> float:
        """The share of what the other cameras explain of each other that this one carves away."""
        without = self._explained(self._images, self._of_others(camera))
        with_it, without = (np.delete(cells, camera).sum() + 1 for cells in (self._by_all, without))
        # If people are outside the volume, the little that the others agree on is chance.
        return float((without - with_it) / max(without, 0.05 * self._shown))

    def best_shift(self, camera: int) -> tuple[float, tuple[int, int]]:
        """How much more a shift of one camera's image explains, and its rows and columns."""
        cells, votes = self._of_others(camera), self._images[camera]

        @cache
        def gain(shift: tuple[int, int]) -> float:
            images = list(self._images)
            images[camera] = moved = _shifted(votes, shift)
            explained = self._explained(images, cells[:, moved.take(cells[camera]) != _BACKGROUND])
            return float((explained.sum() - self._by_all.sum()) * len(images) / self._shown)

        depth = np.bincount(cells[camera], minlength=votes.size).reshape(votes.shape)
        likely = _likely_shift(np.sqrt(depth[:, 1:]), votes[:, 1:] == _FOREGROUND)
        return max((gain(shift), shift) for shift in (_climb(gain, (0, 0)), _climb(gain, likely)))

    def _of_others(self, camera: int) -> Array:
        """(C, N) each camera's cell for the voxels that no other camera carves."""
        return self._cells[:, self._misses == self._carves[camera]]

    @staticmethod
    def _explained(images: list[Array], cells: Array) -> Array:
        """(C,) how many of each camera's foreground cells are among its `cells`."""
        counts = []
        for votes, own in zip(images, cells, strict=True):
            covered = np.zeros(votes.size, bool)
            covered[own] = True
            counts.append(np.count_nonzero(covered & (votes.ravel() == _FOREGROUND)))
        return np.array(counts)


def _climb(gain: Callable[[tuple[int, int]], float], shift: tuple[int, int]) -> tuple[int, int]:
    for _ in range(10):
        steps = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]
        shift = max([(shift[0] + down, shift[1] + right) for down, right in steps], key=gain)
    return shift


def _shifted(votes: Array, shift: tuple[int, int]) -> Array:
    """(I, h + 1, w) votes, moved down and right. What leaves at one edge comes in at the other."""
    return np.concatenate([votes[:, :1], np.roll(votes[:, 1:], shift, (1, 2))], axis=1)


def _likely_shift(targets: Array, silhouettes: Array) -> tuple[int, int]:
    """The rows and columns by which (I, h, w) silhouettes best cover their targets."""
    spectrum = (np.fft.rfft2(targets) * np.fft.rfft2(silhouettes).conj()).sum(0)
    overlap = np.fft.fftshift(np.fft.irfft2(spectrum, targets.shape[1:]))
    row, column = np.unravel_index(overlap.argmax(), overlap.shape)
    return int(row) - overlap.shape[0] // 2, int(column) - overlap.shape[1] // 2
