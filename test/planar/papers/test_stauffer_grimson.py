"""Stauffer-Grimson against thesis 2.13, 2.18 and 2.19 written out for one pixel."""

import numpy as np
import pytest
from planar.papers.models import STEP_S, build, gaussian, pixel_modes, restless


def reference(value, weights, means, variances, by_likelihood):
    """Update the arrays in place, and tell whether `value` was foreground."""
    alpha, rho, channels = 1 - np.exp(-STEP_S), 1 - np.exp(-5 * STEP_S), len(value)
    order = np.argsort(-weights / np.sqrt(variances[:, 0]), kind="stable")
    background = order[: 1 + np.argmax(np.cumsum(weights[order]) > 0.73)]
    distances = np.linalg.norm(value - means, axis=1)
    matches = [k for k in order if weights[k] > 0 and distances[k] <= 2.5 * variances[k, 0] ** 0.5]
    weights *= 1 - alpha
    if not matches:
        k = np.argmin(weights)
        weights[k] = 0
        weights *= (1 - alpha) / weights.sum()
        weights[k], means[k], variances[k] = alpha, value, channels * 15**2
        return True
    k = matches[0]
    if by_likelihood:
        rho *= gaussian(value, means[k], variances[k] / channels) / gaussian(value, value, 9.0)
    weights[k] += alpha
    variances[k] = max((1 - rho) * variances[k] + rho * distances[k] ** 2, channels * 9)
    means[k] = (1 - rho) * means[k] + rho * value
    return k not in background


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("mode_rate", ["constant", "likelihood"])
def test_classification_and_update_follow_the_equations(channels, mode_rate):
    shape = (3, 37, channels)
    model = build(
        "stauffer_grimson",
        shape,
        memory_s=1,
        min_sigma=3,
        mode_rate=mode_rate,
        background_share=0.73,
    )
    model.train(restless(shape, 10))
    decisions = set()
    for image in restless(shape, 4, seed=1):
        expected = {at: pixel_modes(model, *at) for at in np.ndindex(shape[:2])}
        classification = model.classify(image)
        model.learn(classification, None, STEP_S)
        for at, modes in expected.items():
            foreground = reference(image[at].astype(float), *modes, mode_rate == "likelihood")
            decisions.add(foreground)
            assert classification.probability[at] == 255 * foreground
            for found, wanted in zip(pixel_modes(model, *at), modes, strict=True):
                np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-5)
    assert decisions == {False, True}
