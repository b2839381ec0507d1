"""How well the cameras' silhouettes fit one visual hull, and which camera carves it away.

Sound cameras carve a hull that explains nearly all of every silhouette. If leaving one out explains
much more, it is wrong in some way: covered, say, or with another camera's calibration.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.camera import Camera
from fg_core.grid import Grid
from fg_core.regions import Box
from fg_setup.estimate import Estimate
from fg_setup.silhouettes import Clip
from fg_setup.tuning import TUNING
from fg_volumetric import count_views

_NO_VOTE, _BACKGROUND, _FOREGROUND = 0, 1, 2


@dataclass(frozen=True)
class Agreement:
    """The result of `measure_agreement`."""

    disagreement: list[float]
    """For each camera, 0 to 1: the share of what the others agree on that it carves away."""
    outliers: list[int]
    """The cameras that are clearly wrong, the worst first."""
    explained: float
    """0 to 1: the share of the remaining cameras' silhouettes that their hull explains."""


def coarse(grid: Grid, voxels: int) -> Grid:
    """The same space, in no more than about this many voxels."""
    size = grid.voxel_size * max(1, (grid.size / voxels) ** (1 / 3))
    return Grid.spanning(grid.origin, tuple(grid.end), size)


def measure_agreement(
    grid: Grid, clips: Sequence[Clip], estimate: Estimate, occluders: Sequence[Box] = ()
) -> Agreement | None:
    """Name the worst camera and look again without it, while enough others can outvote it.

    Returns None if no two cameras saw foreground at one time.
    """
    frames = _shared_frames(clips, estimate.offsets_s)
    if not frames.size:
        return None
    grid = coarse(grid, TUNING.agreement_voxels)
    points = grid.centres(np.indices(grid.shape).reshape(3, -1).T)
    votes = [
        _CameraVotes(camera, clip, own, grid, points, occluders)
        for camera, clip, own in zip(
            estimate.cameras([""] * len(clips)), clips, frames, strict=True
        )
    ]
    trusted, outliers, disagreement = list(range(len(clips))), list[int](), np.zeros(len(clips))
    while True:
        hulls = _Hulls([votes[camera] for camera in trusted])
        disagreement[trusted] = own = [hulls.disagreement(index) for index in range(len(trusted))]
        if not _stands_out(sorted(own, reverse=True)):
            return Agreement(disagreement.tolist(), outliers, hulls.explained)
        outliers.append(trusted.pop(int(np.argmax(own))))


def _stands_out(falling: list[float]) -> bool:
    """Whether the first of the cameras' disagreements, in falling order, marks an outlier."""
    limit = TUNING.max_disagreement
    # Any two cameras can be made to agree, so three that all disagree name nobody.
    if len(falling) < 3 or (len(falling) == 3 and falling[-1] > limit):
        return False
    return falling[0] > limit


def _shared_frames(clips: Sequence[Clip], offsets_s: Array) -> Array:
    """(C, I) each camera's frame, or -1, at instants when two or more see foreground."""
    times_s = np.unique(
        np.concatenate([c.times_s + s for c, s in zip(clips, offsets_s, strict=True)])
    )
    frames = np.array([clip.nearest(times_s - s) for clip, s in zip(clips, offsets_s, strict=True)])
    busy = [
        np.array([*map(bool, clip.outlines), False])[own]
        for clip, own in zip(clips, frames, strict=True)
    ]
    shared = np.flatnonzero(np.sum(busy, axis=0) >= 2)
    places = np.linspace(0, len(shared) - 1, min(len(shared), TUNING.agreement_instants))
    return frames[:, shared[places.round().astype(int)]]


class _CameraVotes:
    """One camera's votes, in image cells that are about as large as a voxel looks."""

    def __init__(
        self,
        camera: Camera,
        clip: Clip,
        frames: Array,
        grid: Grid,
        points: Array,
        occluders: Sequence[Box],
    ) -> None:
        lens, seen = camera.intrinsics, count_views(grid, [camera], occluders).ravel() > 0
        ahead = camera.pose.to_camera(points[seen])
        distance = np.linalg.norm(ahead, axis=1).mean() if len(ahead) else 1
        cell_px = max(1, lens.K[0, 0] * grid.voxel_size / distance)
        size = width, height = [max(1, round(side / cell_px)) for side in clip.size]
        pixels = np.nan_to_num(lens.resized(width, height).project(ahead))
        u, v = np.clip(pixels.round(), 0, (width - 1, height - 1)).T
        self.cells = np.zeros(grid.size, np.int32)
        """(V,) each voxel's place in one instant of `votes`."""
        self.cells[seen] = (v + 1) * width + u
        self.votes = np.full((len(frames), height + 1, width), _NO_VOTE, np.uint8)
        """(I, h + 1, w); row 0 is for the voxels that the camera does not see."""
        for votes, frame in zip(self.votes, frames, strict=True):
            if frame >= 0:
                small = cv2.resize(clip.mask(frame), size, interpolation=cv2.INTER_AREA)
                votes[1:] = np.where(small > 255 * TUNING.cell_share, _FOREGROUND, _BACKGROUND)
        if clip.ignored is not None:
            ignored = cv2.resize(clip.ignored, size, interpolation=cv2.INTER_AREA)
            self.votes[:, 1:][:, ignored > 0] = _NO_VOTE


class _Hulls:
    """The voxels of all instants that at most one camera carves, and what they explain."""

    def __init__(self, cameras: list[_CameraVotes]) -> None:
        self._votes = [camera.votes for camera in cameras]
        near = []
        for instant in range(len(self._votes[0])):
            votes = np.array([camera.votes[instant].take(camera.cells) for camera in cameras])
            misses, hits = ((votes == v).sum(0, np.uint8) for v in (_BACKGROUND, _FOREGROUND))
            kept = np.flatnonzero((misses <= 1) & (hits >= 2))
            near.append([each.cells[kept] + instant * each.votes[0].size for each in cameras])
        self._cells = np.concatenate(near, axis=1)
        self._carves = np.array(
            [v.take(c) == _BACKGROUND for v, c in zip(self._votes, self._cells, strict=True)]
        )
        self._misses = self._carves.sum(0, np.uint8)
        self._shown = max(1, sum(np.count_nonzero(votes == _FOREGROUND) for votes in self._votes))
        self._by_all = self._explained(self._misses == 0)
        self.explained = float(self._by_all.sum() / self._shown)

    def disagreement(self, camera: int) -> float:
        """The share of what the other cameras explain of each other that this one carves away."""
        without = self._explained(self._misses == self._carves[camera])
        with_it, without = (np.delete(cells, camera).sum() + 1 for cells in (self._by_all, without))
        # If people are outside the volume, the little that the others agree on is chance.
        return float((without - with_it) / max(without, TUNING.chance_share * self._shown))

    def _explained(self, voxels: Array) -> Array:
        """(C,) how many of each camera's foreground cells hold one of the chosen voxels."""
        counts = []
        for votes, cells in zip(self._votes, self._cells[:, voxels], strict=True):
            covered = np.zeros(votes.size, bool)
            covered[cells] = True
            counts.append(np.count_nonzero(covered & (votes.ravel() == _FOREGROUND)))
        return np.array(counts)
