"""Online EM and its classifiers, against the thesis's equations written out for one pixel."""

import cv2
import numpy as np
import pytest
from planar.papers.models import STEP_S, build, footage, gaussian, pixel_modes, restless

pytestmark = pytest.mark.parametrize("channels", [1, 3])


def trained(method, channels, **options):
    shape = (5, 37, channels)
    model = build(method, shape, min_sigma=3, memory_s=1, **options)
    model.train(restless(shape, 30))
    return model, restless(shape, 1, seed=1)[0]


@pytest.mark.parametrize("classifier", ["map", "ml", "threshold", "exception"])
def test_classifiers_follow_their_equations(channels, classifier):
    model, image = trained("mixture", channels, classifier=classifier)
    found = model.classify(image).probability
    assert 0 < (found >= 128).mean() < 0.6
    for y, x in np.ndindex(found.shape):
        weights, means, variances = pixel_modes(model, y, x)
        density, uniform = weights @ gaussian(image[y, x], means, variances), 256.0**-channels
        near = (np.abs(image[y, x] - means) <= 2.5 * np.sqrt(variances)).all(axis=1)
        expected = (
            255
            * {
                "map": 0.1 * uniform / (0.1 * uniform + 0.9 * density),
                "ml": uniform / (uniform + density),
                "threshold": density < 0.002**channels,
                "exception": not near[weights > 0].any(),
            }[classifier]
        )
        assert found[y, x] == pytest.approx(expected, abs=0.6) or found[y, x] == 0 < 16 - expected


def test_mixture_update_is_equation_4_66(channels):
    model, image = trained("mixture", channels)
    before = {at: pixel_modes(model, *at) for at in np.ndindex(image.shape[:2])}
    model.learn(model.classify(image), None, STEP_S)
    alpha = 1 - np.exp(-STEP_S)
    for at, (weights, means, variances) in before.items():
        priors = 0.9 * weights
        joint = priors * gaussian(image[at], means, variances)
        posteriors = joint / (joint.sum() + 0.1 / 256**channels)
        priors += alpha * (posteriors - priors)
        priors *= 0.9 / priors.sum()
        rates = (alpha * posteriors / np.maximum(priors, 1e-30))[:, None]
        errors = image[at] - means
        expected = (
            priors / 0.9,
            means + rates * errors,
            np.maximum(variances + rates * (errors**2 - variances), 9),
        )
        for found, wanted in zip(pixel_modes(model, *at), expected, strict=True):
            np.testing.assert_allclose(found, wanted, rtol=2e-3, atol=2e-4)


@pytest.mark.parametrize("smoothing_px", [0, 1.5])
def test_single_gaussian_update_is_equation_4_67(channels, smoothing_px):
    model, image = trained("gaussian", channels, rate_smoothing_px=smoothing_px)
    state = model.modes[:, 0].transpose(0, 2, 1).astype(float)
    mean, variance = state[..., 1 : 1 + channels], state[..., 1 + channels :]
    joint = 0.9 * gaussian(image, mean, variance)
    background = joint / (joint + 0.1 / 256**channels)
    if smoothing_px:
        background = cv2.GaussianBlur(background, (0, 0), smoothing_px)
    rate = ((1 - np.exp(-STEP_S)) * background / 0.9)[..., None]
    model.learn(model.classify(image), None, STEP_S)
    state = model.modes[:, 0].transpose(0, 2, 1)
    spread = np.maximum(variance + rate * ((image - mean) ** 2 - variance), 9)
    np.testing.assert_allclose(
        state[..., 1 : 1 + channels], mean + rate * (image - mean), atol=0.01
    )
    np.testing.assert_allclose(state[..., 1 + channels :], spread, rtol=2e-3)


def test_training_finds_the_two_colours_of_a_flickering_pixel(channels):
    shape, random = (8, 16, channels), np.random.default_rng(0)
    levels = np.where(random.random((200, 8, 16, 1)) < 0.7, 60, 180)
    model = build("mixture", shape, min_sigma=1)
    model.train(list((levels + random.normal(0.5, 4, (200, *shape))).astype(np.uint8)))
    weights, means = model.modes[:, :, 0], model.modes[:, :, 1]
    np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-3)
    assert (weights * (np.abs(means - 180) < 10)).sum(axis=1).mean() == pytest.approx(0.3, abs=0.04)
    assert np.abs(model.reference().astype(int) - 60).max() <= 3
    assert model.classify(np.full(shape, 120, np.uint8)).probability.min() >= 128


@pytest.mark.parametrize("method", ["mixture", "kernel_density"])
@pytest.mark.parametrize("renew", [False, True])
def test_only_a_renewing_model_absorbs_what_stays(channels, method, renew):
    shape = (8, 16, channels)
    model = build(method, shape, renew=renew)
    model.train(footage(shape, 25))
    shares = []
    for frame in footage(shape, 150, seed=1):
        classification = model.classify(frame + 100)
        model.learn(classification, None, STEP_S)
        shares.append((classification.probability >= 128).mean())
    assert min(shares[:15]) == 1
    assert shares[-1] == (0 if renew else 1)
