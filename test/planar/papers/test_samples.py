"""Kernel density, median and average against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from planar.papers.models import STEP_S, build, footage, gaussian, restless

from fg_planar.median import medians

channels = pytest.mark.parametrize("channels", [1, 3])


@given(arrays(np.uint8, st.tuples(st.just(2), st.integers(2, 40), st.just(3), st.integers(1, 70))))
def test_medians_equal_those_of_a_sort(samples):
    steps = np.abs(np.diff(samples.astype(int), axis=1))
    for values, of_steps in ((samples, False), (steps, True)):
        expected = np.sort(values, axis=1)[:, values.shape[1] // 2]
        np.testing.assert_array_equal(medians(samples, of_steps), expected)


@channels
@pytest.mark.parametrize("classifier", ["map", "exception"])
def test_kernel_density_is_equation_2_9(channels, classifier):
    shape = (6, 37, channels)
    frames, image = footage(shape, 12, sigma=8), restless(shape, 1, seed=1)[0]
    model = build("kernel_density", shape, samples=12, min_sigma=1, classifier=classifier)
    model.train(frames)
    samples = np.array(frames, float)
    sigma = np.median(np.abs(np.diff(samples, axis=0)), axis=0) / (0.6745 * np.sqrt(2))
    density = gaussian(image, samples, sigma**2).mean(axis=0)
    expected = 255 / (1 + 9 * density * 256**channels)
    if classifier == "exception":
        expected = 255 * (np.abs(image - samples) > 2.5 * sigma).any(axis=3).all(axis=0)
    found = model.classify(image).probability
    assert sigma.mean() == pytest.approx(8, rel=0.1)
    np.testing.assert_allclose(found[expected > 16], expected[expected > 16], atol=0.6)
    assert not found[expected < 15].any()


@channels
@pytest.mark.parametrize("fps", [5, 25])
def test_median_is_that_of_samples_spread_over_the_memory(channels, fps):
    shape = (4, 37, channels)
    model = build("median", shape, samples=5, memory_s=2)
    model.train(footage(shape, 1))
    frames = restless(shape, 4 * fps)
    for frame in frames:
        model.learn(model.classify(frame), None, 1 / fps)
    median = np.median(frames[:: -2 * fps // 5][:5], axis=0)
    np.testing.assert_array_equal(model.reference(), median)
    differing = (np.abs(frames[0] - median) > 30).any(axis=2)
    np.testing.assert_array_equal(model.classify(frames[0]).probability, 255 * differing)


@channels
def test_average_is_an_exponential_mean(channels):
    shape = (4, 37, channels)
    frames, model = restless(shape, 30), build("average", shape, memory_s=0.5)
    model.train(frames[:10])
    mean = np.mean(frames[:10], axis=0)
    for frame in frames[10:]:
        model.learn(model.classify(frame), None, STEP_S)
        mean += (1 - np.exp(-STEP_S / 0.5)) * (frame - mean)
    np.testing.assert_allclose(model.reference(), mean, atol=0.501)
