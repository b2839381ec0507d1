"""Time offsets between calibrated cameras, from the foreground in their epipolar planes."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_setup.estimate import Estimate
from fg_setup.lenses import back_project
from fg_setup.silhouettes import Clip, candidate_lags
from fg_setup.tuning import TUNING

_CELLS_ACROSS = 80
_PLANES = 240
_MOST_FRAMES = 400


def likely_offsets(clips: Sequence[Clip], estimate: Estimate) -> Array:
    """(C,) the offsets under which all pairs of cameras correlate best, up to a common shift."""
    clips = [_thinned(clip) for clip in clips]
    cells = [_cells(clip, estimate, camera) for camera, clip in enumerate(clips)]
    lags, scores = {}, {}
    for a, b in itertools.combinations(range(len(clips)), 2):
        baseline = estimate.positions[b] - estimate.positions[a]
        lags[a, b] = candidate_lags(clips[a], clips[b], TUNING.fine_lag_step_s)
        ours, theirs = _profiles(cells[a], cells[b], baseline)
        scores[a, b] = _correlation(clips[a], clips[b], ours, theirs, lags[a, b])
        lags[b, a], scores[b, a] = -lags[a, b][::-1], scores[a, b][::-1]

    def score(b: int, trials_s: Array, offsets_s: Array) -> Array:
        return np.sum(
            [
                np.interp(trials_s - offsets_s[a], lags[a, b], scores[a, b], 0, 0)
                for a in range(len(clips))
                if a != b
            ],
            axis=0,
        )

    def climbed(reference: int) -> tuple[float, Array]:
        others = [b for b in range(len(clips)) if b != reference]
        offsets_s = np.zeros(len(clips))
        offsets_s[others] = [lags[reference, b][scores[reference, b].argmax()] for b in others]
        for b in others * 2:
            offsets_s[b] = lags[reference, b][score(b, lags[reference, b], offsets_s).argmax()]
        own = [score(b, offsets_s[b : b + 1], offsets_s) for b in range(len(clips))]
        return float(np.sum(own)), offsets_s

    return max(map(climbed, range(len(clips))), key=lambda found: found[0])[1]


def kept_in_step(offsets_s: Array, given_s: Array, tolerance_s: float) -> Array:
    """(C,) `offsets_s`, shifted so that the most cameras, or else the first, keep `given_s`."""
    changes_s = offsets_s - given_s
    alike = np.abs(changes_s[:, None] - changes_s) < tolerance_s
    group = alike[alike.sum(axis=1).argmax()]
    return np.where(group, given_s, offsets_s - changes_s[group].mean())


def _thinned(clip: Clip) -> Clip:
    step = -(-len(clip) // _MOST_FRAMES)
    return Clip(clip.size, clip.times_s[::step], clip.outlines[::step])


def _cells(clip: Clip, estimate: Estimate, camera: int) -> tuple[Array, Array]:
    """(T, N) the foreground's share of N coarse cells, and (N, 3) their rays in the world."""
    width, height = (max(1, round(side * _CELLS_ACROSS / max(clip.size))) for side in clip.size)
    shares = np.array([cv2.resize(clip.mask(t), (width, height)).ravel() for t in range(len(clip))])
    pixels = np.indices((height, width))[::-1].reshape(2, -1).T
    rays = back_project(estimate.lenses[camera].resized(width, height), pixels)
    return shares.astype(np.float32) / 255, rays @ estimate.rotations[camera]


def _profiles(a: tuple[Array, Array], b: tuple[Array, Array], baseline: Array) -> list[Array]:
    """For each camera, (T, planes) whether a plane through both holds foreground, less the mean.

    Whatever is in a plane is so for both cameras, at whichever distance.
    """
    across = np.linalg.svd(baseline[None])[2][1:]
    profiles = []
    for shares, rays in (a, b):
        planes = ((np.arctan2(*across @ rays.T) / (2 * np.pi) % 1) * (_PLANES - 1e-9)).astype(int)
        counts = [np.bincount(planes, frame, _PLANES) for frame in shares]
        filled = np.sqrt(cv2.blur(np.array(counts), (3, 1)).clip(0))
        profiles.append(filled - filled.mean(axis=0))
    return profiles


def _correlation(a: Clip, b: Clip, profile_a: Array, profile_b: Array, lags_s: Array) -> Array:
    """(L,) -1 to 1, with `lags_s` added to b's times."""
    products = profile_a @ profile_b.T
    before, after, way = b.between(a.times_s - lags_s[:, None])
    frames = np.arange(len(a))
    terms = (1 - way) * products[frames, before] + way * products[frames, after]
    norms = np.linalg.norm(profile_a) * np.linalg.norm(profile_b) * np.sqrt(b.period_s / a.period_s)
    return (terms * (before >= 0)).sum(axis=1) / max(norms, 1e-9)
