"""Epipolar tangents: points of the walker's surface that lie on its outline in two views.

Of all the planes through two cameras, two just touch the walker. Each touches at one point, a
frontier point, which both cameras see on their silhouette's convex hull. Unlike a centroid, it is
the same 3D point in both.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_setup.estimate import Estimate
from fg_setup.lenses import back_project
from fg_setup.tuning import TUNING
from fg_setup.walk.walker import Walker


class Frontier(NamedTuple):
    """What N tangents give under an estimate."""

    misses_px: Array
    """(N,) how far the two cameras' planes are apart, shared out between the two images."""
    points: Array
    """(N, 3) the frontier points."""
    rise: Array
    """(N,) z of the surface's outward normal there: 1 on top of the head, -1 under a sole."""
    crossing: Array
    """(N,) the sine of the angle between the two rays. Near 0, `points` mean little."""


class Tangents:
    """N tangents, each in a frame of camera a and between two frames of camera b."""

    def __init__(self, walkers: Sequence[Walker], estimate: Estimate) -> None:
        rays = [
            back_project(lens, walker.hulls) @ rotation
            for walker, lens, rotation in zip(
                walkers, estimate.lenses, estimate.rotations, strict=True
            )
        ]
        pairs = list(itertools.combinations(range(len(walkers)), 2))
        found = [_match(a, b, walkers, rays, estimate) for a, b in pairs]
        columns = [np.concatenate(column) for column in zip(*found, strict=True)]
        kept = np.random.default_rng(0).permutation(len(columns[0]))[: TUNING.max_tangents]
        self.cameras, self.pixels, self._times_s, self._sides = (each[kept] for each in columns)
        """(N, 2) a and b, and (N, 3, 2) the pixel in a, and those in b before and after."""
        self.times_s = self._times_s[:, 0] + estimate.offsets_s[self.cameras[:, 0]]
        self._lenses, self._rays = estimate.lenses, np.zeros((len(kept), 3, 3))
        for camera, lens in enumerate(self._lenses):
            own = self.cameras[:, [0, 1, 1]] == camera
            self._rays[own] = back_project(lens, self.pixels[own])

    def __len__(self) -> int:
        return len(self.cameras)

    def end(self, estimate: Estimate, end: int) -> "TangentEnd":
        """The tangents as camera a (`end` 0) or camera b (1) sees them under `estimate`."""
        cameras, columns = self.cameras[:, end], slice(end, 2 * end + 1)
        rays = self._rays[:, columns].copy()
        for camera, lens in enumerate(estimate.lenses):
            if lens is not self._lenses[camera]:
                own = cameras == camera
                rays[own] = back_project(lens, self.pixels[own, columns])
        # In pixels at the trial lens's own scale, or a longer lens would shrink every error.
        centres = np.array([lens.K[:2, 2] for lens in estimate.lenses])[cameras]
        radii_px, angles = _norm(self.pixels[:, end] - centres), np.arccos(rays[:, 0, 2] - 1e-15)
        return TangentEnd(
            estimate.positions[cameras],
            rays @ estimate.rotations[cameras],
            self._times_s[:, columns] + estimate.offsets_s[cameras, None],
            estimate.margins_px[cameras],
            (radii_px + estimate.focal_px[cameras] * 1e-3) / (angles + 1e-3),
        )

    def frontier(self, a: "TangentEnd", b: "TangentEnd") -> Frontier:
        """Bring the two ends together."""
        way = (a.times_s - b.times_s[:, :1]) / np.maximum(np.diff(b.times_s), 1e-9)
        ray_a, ray_b = a.rays[:, 0], _unit(b.rays[:, 0] + way * (b.rays[:, 1] - b.rays[:, 0]))
        baseline = b.origins - a.origins
        length_m = _norm(baseline)
        axis = baseline / length_m[:, None]
        normal_a, normal_b = np.cross(axis, ray_a), np.cross(axis, ray_b)
        sine_a, sine_b = _norm(normal_a), _norm(normal_b)
        # The radians by which the plane turns about the baseline, for a pixel in each image.
        per_px_a, per_px_b = 1 / (a.px_per_radian * sine_a), 1 / (b.px_per_radian * sine_b)
        apart = np.einsum("nk,nk->n", normal_a, ray_b) / (sine_a * sine_b)
        apart += self._sides * (b.margins_px * per_px_b - a.margins_px * per_px_a)
        crossing = _norm(np.cross(ray_a, ray_b))
        range_a, range_b = length_m * np.array([sine_b, sine_a]) / crossing
        outward = self._sides[:, None] * normal_a / sine_a[:, None]
        margin_m = (
            a.margins_px * range_a / a.px_per_radian + b.margins_px * range_b / b.px_per_radian
        )
        points = a.origins + range_a[:, None] * ray_a + b.origins + range_b[:, None] * ray_b
        points = (points + margin_m[:, None] * outward) / 2
        return Frontier(apart / np.hypot(per_px_a, per_px_b), points, outward[:, 2], crossing)

    def under(self, estimate: Estimate) -> Frontier:
        """`frontier` with both ends under one estimate."""
        return self.frontier(self.end(estimate, 0), self.end(estimate, 1))


@dataclass(frozen=True, eq=False)
class TangentEnd:
    """One camera's part in each of N tangents: F is one frame for a, and two for b."""

    origins: Array
    """(N, 3)"""
    rays: Array
    """(N, F, 3) in the world's axes."""
    times_s: Array
    """(N, F) on the common clock."""
    margins_px: Array
    """(N,)"""
    px_per_radian: Array
    """(N,) the lens's scale there."""


def _match(
    a: int, b: int, walkers: Sequence[Walker], rays: Sequence[Array], estimate: Estimate
) -> tuple[Array, Array, Array, Array]:
    """One pair's cameras (N, 2), pixels (N, 3, 2), times (N, 3) and sides (N,), +1 or -1."""
    axis = _unit(estimate.positions[b] - estimate.positions[a])
    (pixels_a, good_a), (pixels_b, good_b) = (_outermost(walkers[i], rays[i], axis) for i in (a, b))
    times_a, times_b = walkers[a].clip.times_s, walkers[b].clip.times_s
    before, after, _ = walkers[b].clip.between(
        times_a + estimate.offsets_s[a] - estimate.offsets_s[b]
    )
    frame, side = np.nonzero(good_a & good_b[before] & good_b[after] & (before >= 0)[:, None])
    before, after = before[frame], after[frame]
    return (
        np.tile([a, b], (len(frame), 1)),
        np.stack([pixels_a[frame, side], pixels_b[before, side], pixels_b[after, side]], axis=1),
        np.stack([times_a[frame], times_b[before], times_b[after]], axis=1),
        2.0 * side - 1,
    )


def _outermost(walker: Walker, rays: Array, axis: Array) -> tuple[Array, Array]:
    """(T, 2, 2) the hull's first and last pixel in a turn about `axis`, and (T, 2) which serve."""
    onward = _unit(np.cross(axis, rays.mean(axis=1)))
    angles = np.arctan2(rays @ onward[..., None], rays @ np.cross(onward, axis)[..., None])[..., 0]
    vertices = np.stack([angles.argmin(axis=1), angles.argmax(axis=1)], axis=1)
    frames = np.arange(len(rays))[:, None]
    # With the other camera behind the walker, every plane cuts the body and none touches it.
    touching = np.ptp(angles, axis=1, keepdims=True) < np.radians(TUNING.max_tangent_span_deg)
    return walker.hulls[frames, vertices], walker.visible[frames, vertices] & touching


def _norm(vectors: Array) -> Array:
    return np.maximum(np.sqrt(np.einsum("...k,...k->...", vectors, vectors)), 1e-12)


def _unit(vectors: Array) -> Array:
    return vectors / _norm(vectors)[..., None]
