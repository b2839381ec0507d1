"""Each kernel of the tracker against a plain reference."""

import itertools
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core.dispatcher import Dispatcher
from scipy import ndimage
from tracking.scenes import GRID, RED, SEEN, Body, blobs_of, times, volume_of

import fg_tracking
from fg_core.volume import Volume
from fg_core.zone import Zone
from fg_tracking import BlobTracker, VolumeTracker, appearance, initiation, matching, motion
from fg_tracking.samples import TALL, scene_of_blobs, scene_of_volume
from fg_tracking.shapes import BANDS, describe
from fg_tracking.templates import TRACK
from fg_tracking.watershed import find_hills

seeds = st.integers(0, 1000)


def random_volume(seed, time_s=0.0):
    rng = np.random.default_rng(seed)
    clouds = [
        rng.normal(rng.uniform(0, GRID.shape), rng.uniform(0.5, 6, 3), (rng.integers(1, 900), 3))
        for _ in range(rng.integers(1, 6))
    ]
    indices = np.unique(
        np.clip(np.vstack(clouds), 0, np.subtract(GRID.shape, 1)).astype("i2"), axis=0
    )
    colours = rng.integers(0, (60, 256, 120), (len(indices), 3), np.uint8)
    return Volume(
        time_s, GRID, rng.permutation(indices), np.zeros(len(indices), "i4"), colours, SEEN
    )


def shape_of(scene):
    return describe(scene.samples, *find_hills(scene.samples, scene.floor_shape), scene.space.flat)


def track_of(scene):
    tracks = np.zeros(1, TRACK)
    initiation.start(tracks, shape_of(scene), scene.space.min_scale)
    tracks["id"] = 1
    return tracks


@given(seeds)
def test_samples_hold_the_count_corners_and_colour_of_their_voxels(seed):
    volume, cell = random_volume(seed), (2, 2, 2 * TALL)
    samples = scene_of_volume(volume, 1).samples
    assert samples["mass"].sum() == len(volume.indices)
    for sample in samples[:: len(samples) // 10 + 1]:
        within = (volume.indices // cell == sample["low"] // cell).all(axis=1)
        assert sample["mass"] == within.sum()
        assert np.array_equal(sample["low"], volume.indices[within].min(axis=0))
        assert np.array_equal(sample["high"], volume.indices[within].max(axis=0) + 1)
        assert sample["colour"] == pytest.approx(volume.colours[within].mean(axis=0), abs=1e-3)


def test_the_samples_of_a_blob_have_its_box_and_area():
    blobs = blobs_of([(100, 200, RED)], 0.0)
    (shape,), (left, top, width, height) = shape_of(scene_of_blobs(blobs, 0)), blobs.boxes[0]
    assert shape["low"] == pytest.approx((left, 0, -top - height), abs=1)
    assert shape["high"] == pytest.approx((left + width, 1, -top), abs=1)
    assert shape["mass"] == pytest.approx(blobs.areas[0], rel=0.03)


@given(seeds)
def test_a_hill_is_connected_and_its_thickness_is_the_smoothed_floor_map(seed):
    samples, floor_shape, _ = scene_of_volume(random_volume(seed), 1)
    hills, count = find_hills(samples, floor_shape)
    floor = np.bincount(samples["column"], samples["mass"], np.prod(floor_shape))
    smooth = ndimage.convolve(floor.reshape(floor_shape), np.outer([1, 2, 1], [1, 2, 1]))
    assert np.array_equal(samples["thickness"], smooth.flat[samples["column"]])
    for hill in range(count):
        footprint = np.zeros(floor_shape, bool)
        footprint.flat[samples["column"][hills == hill]] = True
        assert ndimage.label(footprint, np.ones((3, 3)))[1] == 1


@pytest.mark.parametrize(
    ("other", "count"),
    [(Body(2.44), 2), (Body(2.1), 1), (Body(2.33, height=0.8), 1), (Body(2.7, height=0.3), 2)],
)
def test_touching_people_are_two_hills_and_a_person_with_knees_is_one(other, count):
    assert len(shape_of(scene_of_volume(volume_of([Body(2), other], 0), 1))) == count


@given(seeds)
def test_features_are_those_of_table_5_1(seed):
    samples, floor_shape, _ = scene_of_volume(random_volume(seed), 1)
    find_hills(samples, floor_shape)
    (shape,) = describe(samples, np.zeros(len(samples), np.int32), 1, False)
    mass, centres, colours = (samples[name].astype(float) for name in ("mass", "centre", "colour"))
    own = np.average((samples["high"] - samples["low"]) ** 2 / 12, 0, mass) + 1 / 12
    spread, axes = np.linalg.eigh(np.cov(centres.T, aweights=mass, bias=True) + np.diag(own))
    assert shape["ratio"] == pytest.approx(np.sqrt(spread[2] / spread[:2].mean()), rel=1e-3)
    assert abs(shape["axis"] @ axes[:, 2]) == pytest.approx(1, abs=1e-3)
    dominant = np.linalg.eigh(np.cov(colours.T, aweights=mass, bias=True))[1][:, 2]
    assert abs(shape["dominant"] @ dominant) == pytest.approx(1, abs=1e-3)
    core = np.average(centres, 0, mass * samples["thickness"])
    assert shape["centre"][:2] == pytest.approx(core[:2])
    up = (centres[:, 2] - shape["low"][2]) / (shape["high"][2] - shape["low"][2])
    bands = (up * BANDS + 1e-9).astype(int)
    for band in np.unique(bands):
        mean = np.average(colours, 0, mass * (bands == band))
        assert shape["bands"][band] == pytest.approx(mean, rel=1e-4)


def test_the_filter_is_kalmans():
    scene = scene_of_volume(volume_of([Body(2)], 0), 1)
    tracks, shapes, rng = track_of(scene), shape_of(scene), np.random.default_rng(0)
    scale = tracks["scale"][0]
    state = np.array([tracks["position"][0, 0], 0])
    doubt = np.diag([motion.JITTER * scale, motion.FIRST_SPEED * scale]) ** 2
    for dt in rng.uniform(0.02, 0.3, 20):
        shapes["centre"][0, 0] += 20 * dt + rng.normal()
        motion.predict(tracks, dt, False)
        motion.correct(tracks, shapes, dt, scene.space)
        step = np.array([[1, dt], [0, 1]])
        wander = (motion.AGILITY[0] * scale) ** 2 * np.array(
            [[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]]
        )
        state, doubt = step @ state, step @ doubt @ step.T + wander
        gain = doubt[:, 0] / (doubt[0, 0] + (motion.JITTER * scale) ** 2)
        state = state + gain * (shapes["centre"][0, 0] - state[0])
        doubt = doubt - np.outer(gain, doubt[0])
    assert (tracks["position"][0, 0], tracks["velocity"][0, 0]) == pytest.approx(state)
    found = [tracks[name][0, 0] for name in ("position_var", "cross_var", "velocity_var")]
    assert found == pytest.approx(doubt[np.triu_indices(2)])


def test_distance_5_9_scales_each_feature_by_its_variance_and_ignores_signs():
    scene = scene_of_volume(volume_of([Body(2, colour=RED)], 0), 1)
    tracks, shapes, costs = track_of(scene), shape_of(scene), np.zeros((1, 1))
    appearance.adapt(tracks, shapes, 0.1, scene.space)
    tracks["axis"] = tracks["dominant"] = (0, 0, 1)
    tracks["feature_var"] = variances = (0.1, 0.2, 0.3, 0.4, 0.5, 50)
    shapes["mass"] *= 1.3
    shapes["ratio"] *= 0.8
    shapes["axis"], shapes["dominant"] = (
        (np.sin(0.2), 0, -np.cos(0.2)),
        (0, np.sin(0.5), -np.cos(0.5)),
    )
    shapes["bands"] += (6, -6, 0)
    shapes["band_mass"] *= 1.3
    appearance.add_feature_costs(costs, tracks, shapes, True)
    errors = np.array([np.log(1.3) ** 2, np.log(0.8) ** 2, 0.2**2, 0.5**2, 0, 72])
    assert costs[0, 0] == pytest.approx(np.sum(errors / variances))


@pytest.mark.parametrize("fps", [5, 25, 60])
def test_variances_grow_by_5_10_while_lost(fps):
    scene = scene_of_volume(volume_of([Body(2)], 0), 1)
    tracks = track_of(scene)
    tracks["seen"], tracks["feature_var"] = False, 0.001
    for _ in range(fps):
        appearance.adapt(tracks, shape_of(scene), 1 / fps, scene.space)
    assert tracks["feature_var"][0] == pytest.approx(0.001 * 1.05**25)


def test_lowest_first_takes_the_best_pair_whatever_it_costs_the_rest():
    costs = np.array([[1.0, 2, 200], [2, 30, 200], [101, np.inf, 101]])
    assert matching.lowest_first(costs).tolist() == [0, 1, -1]
    assert matching.optimal(costs).tolist() == [1, 0, -1]


@given(seeds)
def test_optimal_assignment_is_the_best_of_all_permutations(seed):
    costs = np.random.default_rng(seed).uniform(0, 40, (4, 5))
    least = min(costs[range(4), order].sum() for order in itertools.permutations(range(5), 4))
    assert costs[range(4), matching.optimal(costs)].sum() == pytest.approx(least)


@given(seeds)
def test_any_volumes_give_finite_tracks_with_distinct_ids_and_are_left_untouched(seed):
    tracker, rng = VolumeTracker(), np.random.default_rng(seed)
    for time_s in np.cumsum(rng.choice([0, 0.04, 0.2, 0.2, 0.2, 5, -2], 30)):
        volume = random_volume(seed + int(rng.random() < 0.3), time_s)
        before = volume.indices.copy()
        tracks = tracker.update(volume, time_s)
        assert np.array_equal(volume.indices, before)
        assert [track.id for track in tracks] == sorted({track.id for track in tracks})
        for track in tracks:
            assert np.isfinite([track.position, track.velocity, track.extent]).all()
            assert (np.diag(track.covariance) > 0).all() and track.age_s >= track.still_s >= 0


@given(seeds)
def test_any_blobs_give_finite_tracks_with_distinct_ids(seed):
    tracker, rng = BlobTracker(), np.random.default_rng(seed)
    places, steps = rng.uniform(0, (640, 360), (12, 2)), rng.normal(0, 8, (12, 2))
    for time_s in times(3):
        places += steps
        figures = [(x, y, RED) for x, y in places if rng.random() < 0.9]
        tracks = tracker.update(blobs_of(figures, time_s), time_s)
        assert [track.id for track in tracks] == sorted({track.id for track in tracks})
        assert all(np.isfinite(track.box).all() and min(track.box[2:]) > 0 for track in tracks)


def test_nothing_is_left_to_compile_after_warming_up():
    modules = [module for name, module in sys.modules.items() if name.startswith("fg_tracking.")]
    kernels = {
        value for m in modules for value in vars(m).values() if isinstance(value, Dispatcher)
    }
    fg_tracking.warm_up()
    volumes, blobs = VolumeTracker(), BlobTracker()
    zones = fg_tracking.Zones([Zone(name="a", polygon=((0, 0), (3, 0), (3, 3)))], GRID)
    for time_s in range(8):
        volume = random_volume(time_s // 4, time_s)
        volume.indices.flags.writeable = volume.colours.flags.writeable = False
        zones.update(volume, volumes.update(volume, time_s))
        blobs.update(blobs_of([(100, 100, RED)] * (time_s % 4), time_s), np.float32(time_s))
    assert [kernel for kernel in kernels if len(kernel.signatures) > 1] == []
