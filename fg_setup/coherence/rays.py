"""The loss of an estimate over rays through the outlines, and Gauss-Newton steps on it."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.camera import Intrinsics
from fg_core.grid import Grid
from fg_core.jit import plain
from fg_setup.coherence.distance_maps import DistanceMaps
from fg_setup.coherence.kernels import Targets, best_depths, point_misses
from fg_setup.estimate import (
    FOCAL,
    MOVE,
    PROBE,
    TIME,
    TURN,
    Estimate,
    LinearSystem,
)
from fg_setup.lenses import back_project
from fg_setup.silhouettes import Clip
from fg_setup.tuning import TUNING

_TABLE_SIDE = 97


class OutlineRays:
    """N rays through outline pixels, in G groups: one for each frame that they were taken from."""

    def __init__(self, clips: Sequence[Clip], grid: Grid) -> None:
        self._clips, self._maps = clips, DistanceMaps(clips)
        self.camera_count = len(clips)
        self._size_m = float(np.linalg.norm(grid.end - grid.origin))
        margin = TUNING.volume_margin * (grid.end - grid.origin)
        self._box = np.array([grid.origin - margin, grid.end + margin])
        chosen = [(c, frame) for c, clip in enumerate(clips) for frame in _busy_frames(clip)]
        self._sources = np.array([camera for camera, _ in chosen], int)
        self._times_s = np.array([clips[camera].times_s[frame] for camera, frame in chosen])
        # Each ray is looked at by all other cameras, so more cameras need fewer rays.
        count = max(1, TUNING.coherence_lookups // max(len(clips), 4) // max(1, len(chosen)))
        pixels = [_along(clips[camera].outlines[frame], count) for camera, frame in chosen]
        self._pixels = np.concatenate([np.zeros((0, 2)), *pixels])
        self._groups = np.repeat(np.arange(len(chosen)), [len(each) for each in pixels])
        self.cameras = self._sources[self._groups]
        """(N,) the camera that each ray comes from."""
        self._optical_rays = lru_cache(4 * len(clips))(self._back_projected)

    def losses(self, estimate: Estimate, scale_px: float) -> Array:
        """(N, C) 0 to 1: how badly each ray's best point fits each camera. NaN for no vote."""
        misses = self._search(estimate, scale_px, np.full(len(self.cameras), np.nan))
        return np.where(misses < 0, np.nan, misses**2 / (misses**2 + scale_px**2))

    def fit(
        self, start: Estimate, free: Array, scales_px: Sequence[float]
    ) -> tuple[Estimate, LinearSystem]:
        """One step for each scale of the loss, on what (C, PARAMETERS) `free` marks."""
        spreads = np.ones(free.shape)
        spreads[:, TURN], spreads[:, TIME] = np.radians(TUNING.damping_deg), TUNING.step_s
        spreads[:, MOVE] = TUNING.pose_spread * self._size_m
        spreads[:, FOCAL] = TUNING.first_focal_spread
        estimate, change = start, np.zeros(free.shape)
        depths = np.full(len(self.cameras), np.nan)
        for scale_px in scales_px:
            pull = np.zeros(free.shape)
            pull[:, MOVE] = start.positions - estimate.positions
            linear = self._linearised(estimate, free, scale_px, depths)
            system = LinearSystem(*linear, free, spreads**-2.0, pull)
            # Rays that fit have no slope and the rest count less the more they miss, so plain
            # steps fall short. Momentum makes up for it.
            change = system.step() + TUNING.momentum * change
            estimate = estimate.changed(change)
        return estimate, system

    def _linearised(
        self, estimate: Estimate, free: Array, scale_px: float, depths: Array
    ) -> tuple[Array, Array, Array]:
        """The Jacobian, residuals and times, with a row for each ray that misses.

        The residual is the weighted length of its misses. At the best depth the loss has no slope
        along the ray, so the probes hold the depths. Those are updated as in `_search`.
        """
        misses = np.maximum(self._search(estimate, scale_px, depths), 0)
        rows = np.flatnonzero(misses.any(axis=1))
        misses, sources = misses[rows], self.cameras[rows]
        weights = (scale_px / (misses**2 + scale_px**2)) ** 2
        residuals = np.sqrt((weights * misses**2).sum(axis=1))
        shares = weights * misses / residuals[:, None]
        jacobian = np.zeros((len(rows), *free.shape))
        for parameter in np.flatnonzero(free.any(axis=0)):
            probed = estimate.probed(int(parameter), free[:, parameter])
            as_source, as_target = (
                shares * _slopes(self._misses(*pair, depths, rows) - misses)
                for pair in ((probed, estimate), (estimate, probed))
            )
            jacobian[..., parameter] = as_target
            jacobian[np.arange(len(rows)), sources, parameter] = as_source.sum(axis=1)
        times_s = self._times_s[self._groups[rows]] + estimate.offsets_s[sources]
        return jacobian.reshape(len(rows), free.size), residuals, times_s

    def _search(self, estimate: Estimate, scale_px: float, depths: Array) -> Array:
        """(N, C) the misses at each ray's best depth, which is written into (N,) `depths`.

        A ray that fits everywhere at its present depth keeps it.
        """
        misses = self._misses(estimate, estimate, depths, np.arange(len(depths)))
        rows = np.flatnonzero(misses.max(axis=1) != 0)
        origins, rays = (each[rows] for each in self._lines(estimate))
        with np.errstate(divide="ignore", invalid="ignore"):
            crossings = (self._box[:, None] - origins) / rays
        near = np.maximum(crossings.min(axis=0).max(axis=1), TUNING.nearest_share * self._size_m)
        spans = np.column_stack([near, np.maximum(crossings.max(axis=0).min(axis=1), near)])
        lines, targets = (origins, rays), self._targets(estimate, estimate)
        depths[rows] = best_depths(*lines, spans, self._groups[rows], targets, float(scale_px))
        misses[rows] = point_misses(*lines, depths[rows], self._groups[rows], targets)
        return misses

    def _misses(self, source: Estimate, target: Estimate, depths: Array, rows: Array) -> Array:
        """The misses of some rays, cast under one estimate and looked at under another."""
        origins, rays, depths, groups = (
            a[rows] for a in (*self._lines(source), depths, self._groups)
        )
        return point_misses(origins, rays, depths, groups, self._targets(source, target))

    def _lines(self, estimate: Estimate) -> tuple[Array, Array]:
        """(N, 3) origins and (N, 3) unit directions in the world."""
        rays = [
            self._optical_rays(camera, lens) @ estimate.rotations[camera]
            for camera, lens in enumerate(estimate.lenses)
        ]
        return estimate.positions[self.cameras], np.concatenate(rays)

    def _back_projected(self, camera: int, lens: Intrinsics) -> Array:
        return back_project(lens, self._pixels[self.cameras == camera])

    def _targets(self, source: Estimate, target: Estimate) -> Targets:
        times_s = self._times_s + source.offsets_s[self._sources]
        slots, ways, tables = [], [], []
        for camera, clip in enumerate(self._clips):
            before, after, way = clip.between(times_s - target.offsets_s[camera])
            frames = np.column_stack([before, np.where(way < 1e-9, before, after)])
            frames[self._sources == camera] = -1
            slots.append(self._maps.slots(camera, frames))
            ways.append(way)
            tables.append(lens_table(target.lenses[camera], *self._maps.sizes[camera].tolist()))
        return Targets(
            plain(target.rotations),
            plain(target.positions),
            np.concatenate([table for table, _ in tables]),
            np.array([reach for _, reach in tables]),
            self._maps.sizes,
            self._maps.stack,
            np.stack(slots, axis=1),
            np.stack(ways, axis=1),
        )


def _slopes(differences: Array) -> Array:
    """Derivatives from a probe's differences. A jump is a point that gained or lost its vote."""
    return np.where(np.abs(differences) < 0.5, differences / PROBE, 0)


@lru_cache(256)
def lens_table(lens: Intrinsics, width: int, height: int) -> tuple[Array, float]:
    """One camera's entry of `Targets.lens_tables`, and its reach."""
    lens = lens.resized(width, height)
    corners = back_project(lens, np.array([[0, 0], [width, 0], [0, height], [width, height]]))
    reach = float((np.hypot(*corners.T[:2]) / (1 + corners[:, 2])).max())
    a, b = np.meshgrid(*[np.linspace(-reach, reach, _TABLE_SIDE)] * 2)
    pixels = lens.project(np.stack([2 * a, 2 * b, 1 - a * a - b * b], axis=-1))
    return plain(np.moveaxis(pixels, -1, 0)), reach


def _busy_frames(clip: Clip) -> list[int]:
    """Frames with foreground, spread over the clip."""
    busy = [frame for frame, outlines in enumerate(clip.outlines) if outlines]
    count = min(len(busy), TUNING.coherence_frames)
    return [busy[round(place)] for place in np.linspace(0, len(busy) - 1, count)]


def _along(outlines: Sequence[Array], count: int) -> Array:
    """(N, 2) pixels evenly along closed outlines: `count`, or one for each pixel of length."""
    starts = np.concatenate([outline[:, 0] for outline in outlines]).astype(float)
    edges = np.concatenate([np.roll(outline[:, 0], -1, axis=0) for outline in outlines]) - starts
    ends = np.cumsum(np.hypot(*edges.T))
    count = min(count, round(sum(cv2.arcLength(outline, True) for outline in outlines)))
    places = (np.arange(count) + 0.5) * ends[-1] / max(count, 1)
    edge = np.searchsorted(ends, places)
    return (
        starts[edge] + edges[edge] * (1 - (ends[edge] - places) / np.hypot(*edges[edge].T))[:, None]
    )
