"""What both trackers use: the Kalman filter, matching, and warming up."""

import itertools
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core.dispatcher import Dispatcher
from tracking.scenes import RED, Body, blobs_of, times, volume_of

import fg_tracking
from fg_tracking import BlobTracker, VolumeTracker, kalman, matching


def test_the_filter_is_kalmans():
    rng, track = np.random.default_rng(0), np.zeros(1, (np.record, kalman.motion_fields(1)))[0]
    state, doubt, wander, error = np.zeros(2), np.diag([0.1, 2.0]), 0.7, 0.01
    track.position_var[0], track.velocity_var[0] = np.diag(doubt)
    for dt, measured in zip(rng.uniform(0.02, 0.3, 20), rng.normal(0, 1, 20), strict=True):
        kalman.predict_axis.py_func(track, 0, dt, wander * dt)
        kalman.correct_axis.py_func(track, 0, measured - track.position[0], error)
        step = np.array([[1, dt], [0, 1]])
        noise = wander * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
        state, doubt = step @ state, step @ doubt @ step.T + noise
        gain = doubt[:, 0] / (doubt[0, 0] + error)
        state, doubt = state + gain * (measured - state[0]), doubt - np.outer(gain, doubt[0])
    assert (track.position[0], track.velocity[0]) == pytest.approx(state)
    found = [track.position_var[0], track.cross_var[0], track.velocity_var[0]]
    assert found == pytest.approx(doubt[np.triu_indices(2)])


def test_lowest_first_takes_the_best_pair_whatever_it_costs_the_rest():
    costs = np.array([[1.0, 2, 200], [2, 30, 200], [101, np.inf, 101]])
    assert matching.lowest_first(costs).tolist() == [0, 1, -1]
    assert matching.optimal(costs).tolist() == [1, 0, -1]


@given(st.integers(0, 1000))
def test_optimal_assignment_is_the_best_of_all_permutations(seed):
    costs = np.random.default_rng(seed).uniform(-10, 40, (4, 5))
    least = min(costs[range(4), order].sum() for order in itertools.permutations(range(5), 4))
    assert costs[range(4), matching.optimal(costs)].sum() == pytest.approx(least)


def test_nothing_is_left_to_compile_after_warming_up():
    def compiled():
        modules = [m for name, m in sys.modules.items() if name.startswith("fg_tracking.")]
        kernels = (k for m in modules for k in vars(m).values() if isinstance(k, Dispatcher))
        return {kernel: len(kernel.signatures) for kernel in kernels}

    fg_tracking.warm_up()
    before, volumes, blobs = compiled(), VolumeTracker(), BlobTracker()
    for t in times(4):
        away = abs(t - 2)
        volume = volume_of([Body(3 - away), Body(3 + away)] * (t % 3 < 2.5), t, coloured=t < 3)
        volume.indices.flags.writeable = False
        volumes.update(volume, t)
        blobs.update(blobs_of([(300 + 50 * away, 100, RED), (300, 100, RED)], t), np.float32(t))
    assert compiled() == before
