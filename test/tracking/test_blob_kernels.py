"""The blob tracker's kernels, against references written from the definitions."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tracking.scenes import RED, blobs_of, times

from fg_planar.blobs import find_blobs
from fg_tracking import BlobTracker
from fg_tracking.blobs import appearance, initiation
from fg_tracking.blobs.samples import sample_blobs
from fg_tracking.blobs.shapes import BANDS, describe
from fg_tracking.blobs.templates import TRACK

seeds = st.integers(0, 1000)


def shapes_of(blobs):
    return describe(*sample_blobs(blobs))


def track_of(shapes):
    tracks = np.zeros(1, TRACK)
    initiation.start(tracks, shapes, 36.0)
    tracks["id"] = 1
    return tracks


@given(seeds)
def test_features_are_those_of_table_5_1_over_the_pixels(seed):
    rng, mask = np.random.default_rng(seed), np.zeros((160, 160), np.uint8)
    axes = int(rng.integers(40, 70)), int(rng.integers(10, 25))
    cv2.ellipse(mask, (80, 80), axes, rng.uniform(0, 180), 0, 360, 255, -1)
    ramp = 120 + np.outer(np.arange(-80, 80), rng.uniform(0.5, 1.4, 3) * rng.choice([-1, 1], 3))
    image = np.repeat(ramp[:, None], 160, axis=1).round().astype(np.uint8)
    samples, groups, _ = sample_blobs(find_blobs(mask, image, 0.0))
    (shape,) = describe(samples, np.zeros_like(groups), 1)

    y, x = np.nonzero(mask)
    assert shape["mass"] == pytest.approx(len(x), rel=0.02)
    assert (*shape["low"], *shape["high"]) == pytest.approx(
        (x.min(), y.min(), x.max() + 1, y.max() + 1), abs=1
    )
    spread, directions = np.linalg.eigh(np.cov(x, y))
    assert shape["ratio"] == pytest.approx(np.sqrt(spread[1] / spread[0]), rel=0.03)
    assert abs(shape["axis"] @ directions[:, 1]) == pytest.approx(1, abs=1e-3)
    dominant = np.linalg.eigh(np.cov(image[y, x].T))[1][:, 2]
    assert abs(shape["dominant"] @ dominant) == pytest.approx(1, abs=0.01)
    bands = ((y + 0.5 - y.min()) / (np.ptp(y) + 1) * BANDS).astype(int)
    means = [image[y, x][bands == band].mean(axis=0) for band in range(BANDS)]
    np.testing.assert_allclose(shape["bands"], means, atol=3)


def test_distance_5_9_scales_each_feature_by_its_variance_and_ignores_signs():
    shapes = shapes_of(blobs_of([(100, 200, RED)], 0.0))
    tracks, costs = track_of(shapes), np.zeros((1, 1))
    appearance.adapt(tracks, shapes, 0.1, True, 36.0)
    tracks["axis"], tracks["dominant"] = (0, 1), (0, 0, 1)
    tracks["feature_var"] = variances = (0.1, 0.2, 0.3, 0.4, 0.5, 50)
    shapes["mass"] *= 1.3
    shapes["ratio"] *= 0.8
    shapes["axis"] = np.sin(0.2), -np.cos(0.2)
    shapes["dominant"] = 0, np.sin(0.5), -np.cos(0.5)
    shapes["bands"] += (6, -6, 0)
    shapes["band_mass"] *= 1.3
    appearance.add_feature_costs(costs, tracks, shapes, True)
    errors = np.array([np.log(1.3) ** 2, np.log(0.8) ** 2, 0.2**2, 0.5**2, 0, 72])
    assert costs[0, 0] == pytest.approx(np.sum(errors / variances))


@pytest.mark.parametrize("fps", [5, 25, 60])
def test_variances_grow_by_5_10_while_lost(fps):
    shapes = shapes_of(blobs_of([(100, 200, RED)], 0.0))
    tracks = track_of(shapes)
    tracks["seen"], tracks["feature_var"] = False, 0.001
    for _ in range(fps):
        appearance.adapt(tracks, shapes, 1 / fps, True, 36.0)
    assert tracks["feature_var"][0] == pytest.approx(0.001 * 1.05**25)


@given(seeds)
def test_any_blobs_give_finite_tracks_with_distinct_ids(seed):
    tracker, rng, found = BlobTracker(), np.random.default_rng(seed), 0
    places, steps = rng.uniform(0, (640, 360), (12, 2)), rng.normal(0, 8, (12, 2))
    for time_s in times(3):
        places += steps
        figures = [(x, y, RED) for x, y in places if rng.random() < 0.9]
        tracks = tracker.update(blobs_of(figures, time_s), time_s)
        assert [track.id for track in tracks] == sorted({track.id for track in tracks})
        assert all(np.isfinite(track.box).all() and min(track.box[2:]) > 0 for track in tracks)
        found += len(tracks)
    assert found > 30
