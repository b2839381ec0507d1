"""Chapter 7's projection tests and thresholds against listings of every case."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from fg_core.evidence import Evidence
from fg_volumetric import Fusion
from fg_volumetric.classification import sfis
from fg_volumetric.classification.projection_tests import (
    VoteErrors,
    best_count,
    error_rates,
    sample_offsets,
)
from fg_volumetric.geometry.blocks import Blocks, Voxels
from fg_volumetric.geometry.projector import VoxelProjector

from . import scenes
from .scenes import PERSON, PLAIN, assert_same_voxels, dense, evidence, looked_up, ring, silhouettes


def listed(rates):
    mass = np.zeros(len(rates) + 1)
    for errs in product([0, 1], repeat=len(rates)):
        mass[sum(errs)] += np.prod(np.where(errs, rates, 1 - np.array(rates)))
    return mass


def errors(misses, false_alarms, occluded, prior):
    """(7.19) and (7.21) for T = 1 .. C − O."""
    free = len(misses) - 1 - occluded
    return [
        prior * misses[max(free - t + 1, 1) : free].sum() + (1 - prior) * false_alarms[t:free].sum()
        for t in range(1, free + 1)
    ]


@cache
def least_error_count(miss, false_alarm, pixels, cameras, prior):
    def error(n):
        missed = binom.sf(pixels - n, pixels, miss)
        alarm = binom.sf(n - 1, pixels, false_alarm)
        return (1 - prior) * alarm**cameras + prior * -np.expm1(cameras * np.log1p(-missed))

    return min(range(1, pixels + 1), key=error)


@given(st.lists(st.floats(0.001, 0.6), min_size=1, max_size=7))
def test_unequal_rates_need_no_subsets(rates):
    mass = np.empty(len(rates) + 1)
    sfis.count_distribution(np.array(rates), len(rates), mass)
    np.testing.assert_allclose(mass, listed(rates))


def test_thresholds_for_five_cameras():
    mass = listed([0.1] * 5)
    for search in (sfis.exhaustive_threshold, sfis.bisected_threshold):
        assert [search(mass, mass, 5 - o, 0.01) for o in range(5)] == [4, 4, 3, 2, 1]


@pytest.mark.parametrize("cameras", [2, 3, 6, 12, 32])
def test_both_searches_find_the_least_error(cameras):
    rng = np.random.default_rng(cameras)
    for _ in range(60):
        rates = 10 ** rng.uniform(-4, np.log10(1 / (cameras + 1)), 2)
        misses, alarms = (binom.pmf(np.arange(cameras + 1), cameras, rate) for rate in rates)
        prior, occluded = 10 ** rng.uniform(-4, -0.3), int(rng.integers(cameras))
        expected = errors(misses, alarms, occluded, prior)
        for search in (sfis.exhaustive_threshold, sfis.bisected_threshold):
            found = expected[search(misses, alarms, cameras - occluded, prior) - 1]
            assert found == pytest.approx(min(expected), rel=1e-9, abs=0)


@pytest.mark.parametrize("pixels", [1, 7, 55])
def test_error_rates_and_best_count_follow_table_7_1(pixels):
    miss, false_alarm = error_rates(VoteErrors(0.2, 0.05), pixels)
    n = np.arange(pixels + 1)
    np.testing.assert_allclose(miss, binom.sf(pixels - n, pixels, 0.2))
    np.testing.assert_allclose(false_alarm, binom.sf(n - 1, pixels, 0.05))
    assert best_count(VoteErrors(0.2, 0.05), pixels, 5, 0.01) == least_error_count(
        0.2, 0.05, pixels, 5, 0.01
    )


def splat_counts(entry, mask, grid):
    """Foreground pixels and all pixels in the disc of (7.5), for every voxel."""
    camera, centres = entry.calibrated(), scenes.all_centres(grid).reshape(-1, 3)
    radius = entry.intrinsics.K[0, 0] * np.sqrt(3) / 2 * grid.voxel_size
    radii = radius / camera.pose.to_camera(centres)[:, 2]
    pixels = camera.project(centres)
    found, total = np.zeros((2, len(centres)), int)
    reach = int(radii.max()) + 2
    for offset in product(range(-reach, reach + 1), repeat=2):
        near = np.floor(pixels + 0.5) + offset
        within = entry.intrinsics.contains(near) & (np.hypot(*(near - pixels).T) <= radii)
        u, v = near[within].astype(int).T
        total[within] += 1
        found[within] += mask[v, u] > 0
    return found.reshape(grid.shape), total.reshape(grid.shape)


@pytest.mark.parametrize("test", ["complete", "sampled", "incomplete"])
def test_projection_test_counts_the_pixels_of_each_voxel(test):
    given = {"miss_rate": 0.1, "false_alarm_rate": 0.05, "shape_prior": 0.01}
    rig = ring(3, 0.1, (160, 120), **PLAIN, **given, projection_test=test)
    flips = np.random.default_rng(1).random((3, 120, 160)) < 0.02
    body = ((-0.4, -0.4, 0), (0.4, 0.4, 1.6))
    masks = list(np.array(silhouettes(rig, body)) ^ flips * np.uint8(255))
    seen = looked_up(rig, masks) >= 0
    if test == "sampled":
        corners = scenes.all_centres(rig.grid) - 0.05
        found = sum(looked_up(rig, masks, corners + 0.1 * p) > 0 for p in sample_offsets(20))
        total = np.full_like(found, 20)
    else:
        counts = [splat_counts(*pair, rig.grid) for pair in zip(rig.cameras, masks, strict=True)]
        found, total = np.array(counts).swapaxes(0, 1)
    best = np.vectorize(lambda pixels: least_error_count(0.1, 0.05, max(pixels, 1), 3, 0.01))
    passed = found >= (total if test == "complete" else best(total))
    expected = (passed | ~seen).all(axis=0) & (seen.sum(axis=0) >= 2)
    assert_same_voxels(dense(Fusion(rig).step(evidence(masks), 0).volume), expected)


@pytest.mark.parametrize("misses", [[0.05] * 5, [0.3, 0.02, 0.1, 0.02, 0.05]])
def test_unbiased_hull_follows_algorithms_4_to_6(misses):
    settings = PLAIN | {"recovery": "sfis", "error_rates": "model", "shape_prior": 0.02}
    rig = ring(voxel=0.07, **settings)
    masks = silhouettes(rig, PERSON, scenes.moved(PERSON, 0.8, 0.3))
    masks[0][135:] = 0
    values = looked_up(rig, masks)
    seen = values >= 0
    hull = (values != 0).all(axis=0) & (seen.sum(axis=0) >= 2)

    layout = Blocks(rig.grid)
    codes = np.flatnonzero(layout.by_block(hull)).astype(np.int32)
    projections = [np.zeros_like(mask) for mask in masks]
    for entry, image in zip(rig.cameras, projections, strict=True):
        VoxelProjector(entry.calibrated(), layout, (320, 240), pixel_cells=True).paint(
            Voxels.of(codes), image
        )
    explained = looked_up(rig, projections) > 0
    occluded = ((values > 0) & explained).sum(axis=0)
    inconsistent = ((values > 0) & ~explained).sum(axis=0)

    @cache
    def threshold(views, occluded):
        rates = np.array(misses)[list(views)]
        each = errors(listed(rates), listed([0.01] * len(views)), occluded, 0.02)
        return len(each) - np.argmin(each[::-1])

    expected = hull.copy()
    for voxel in zip(*np.nonzero((inconsistent > 0) & (seen.sum(axis=0) >= 2)), strict=True):
        views = tuple(np.flatnonzero(seen[(slice(None), *voxel)]))
        expected[voxel] |= inconsistent[voxel] >= threshold(views, occluded[voxel])

    claims = [Evidence(m, miss_rate=r) for m, r in zip(masks, misses, strict=True)]
    volume = Fusion(rig).step(claims, 0).volume
    assert_same_voxels(dense(volume), expected)
    assert scenes.recall(volume, PERSON) > hull[scenes.inside(rig.grid, PERSON)].mean() + 0.1


@pytest.mark.parametrize("test", ["sampled", "incomplete"])
def test_sfis_wins_back_hidden_legs_with_any_test(test):
    settings = PLAIN | {"projection_test": test}
    rigs = [ring(voxel=0.1, **settings | {"recovery": kind}) for kind in ("none", "sfis")]
    masks = silhouettes(rigs[0], PERSON)
    masks[0][125:] = 0
    plain, unbiased = (Fusion(rig).step(evidence(masks), 0).volume for rig in rigs)
    assert scenes.recall(unbiased, PERSON) > scenes.recall(plain, PERSON) + 0.1


def test_thesis_feedback_is_the_highest_root_posterior():
    rig = ring(**PLAIN, feedback="thesis", outlier_rate=0.5, shape_prior=0.01)
    masks = silhouettes(rig, PERSON)
    masks[0][10:30, 150:170] = 255
    feedback = Fusion(rig).step(evidence(masks), 0).feedback[0]
    background = 0.5 * 0.01 ** (1 / 5)
    assert feedback[120, 160] == round(255 * (background + 0.5))
    assert feedback[230, 20] == round(255 * background)
    assert feedback[230, 20] < feedback[120, 140] < feedback[120, 160]
