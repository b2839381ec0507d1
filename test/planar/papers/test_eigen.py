"""Eigen-backgrounds against batch PCA."""

import numpy as np
import pytest
from planar.papers.models import STEP_S, build, footage

from fg_planar.papers import subspace


def learned(values, count):
    """The eigenspaces of (T, B, N) values, from an empty start."""
    mean = values[0].astype(np.float32)
    basis = np.zeros((len(mean), count, mean.shape[1]), np.float32)
    eigenvalues = np.zeros(basis.shape[:2])
    for tau, value in enumerate(values[1:], start=1):
        subspace.update(mean, basis, eigenvalues, value.astype(np.float32), tau)
    return mean, basis, eigenvalues


def lit(frames, amplitude=0.25):
    """A light on the left that swells and fades."""
    reach = np.linspace(1, 0.2, frames[0].shape[1])[:, None]
    return [
        (frame * (1 + amplitude * np.sin(n / 4) * reach)).astype(np.uint8)
        for n, frame in enumerate(frames)
    ]


def test_growing_basis_equals_batch_pca():
    values = np.random.default_rng(0).uniform(0, 255, (7, 3, 40))
    mean, basis, eigenvalues = learned(values, 8)
    np.testing.assert_allclose(mean, values.mean(axis=0), atol=1e-3)
    for block in range(3):
        covariance = basis[block].T * eigenvalues[block] @ basis[block]
        np.testing.assert_allclose(covariance, np.cov(values[:, block].T, bias=True), atol=0.05)
    assert (np.count_nonzero(eigenvalues, axis=1) == 6).all()


def test_truncated_basis_keeps_the_strongest_directions_and_stays_orthonormal():
    random = np.random.default_rng(0)
    directions = np.linalg.qr(random.normal(size=(60, 2)))[0].T
    values = (
        100 + random.normal(0, (80, 30), (2000, 2)) @ directions + random.normal(size=(2000, 60))
    )
    _, (basis,), (eigenvalues,) = learned(values[:, None], 3)
    spectrum = np.linalg.eigvalsh(np.cov(values.T, bias=True))[::-1]
    np.testing.assert_allclose(eigenvalues[:2], spectrum[:2], rtol=0.01)
    np.testing.assert_allclose(np.abs(basis[:2] @ directions.T), np.eye(2), atol=0.03)
    np.testing.assert_allclose(basis @ basis.T, np.eye(3), atol=1e-5)


def test_hypothesis_is_the_least_squares_fit_to_the_subsample():
    random = np.random.default_rng(0)
    mean, basis, eigenvalues = learned(random.uniform(0, 255, (9, 4, 50)), 3)
    values, picks = random.integers(0, 256, (4, 50), np.uint8), random.integers(50, size=(4, 12))
    found = subspace.fit(mean, basis, eigenvalues, values, picks)
    for block, chosen in enumerate(picks):
        fit = np.linalg.lstsq(basis[block].T[chosen], (values - mean)[block, chosen], rcond=None)[0]
        limit = 3 * np.sqrt(eigenvalues[block])
        np.testing.assert_allclose(found[block], np.clip(fit, -limit, limit), atol=0.01)
    composed = np.clip(mean + np.einsum("bm,bmn->bn", found, basis), 0, 255)
    np.testing.assert_allclose(subspace.compose(mean, basis, found), composed, atol=0.501)
    variances = np.einsum("bm,bmn->bn", eigenvalues, basis**2)
    np.testing.assert_allclose(subspace.spread(basis, eigenvalues), variances, rtol=1e-4)


def test_a_new_model_has_one_flat_eigenvector():
    model = build("eigen", (8, 8, 1), block_px=4, min_sigma=2)
    model.train(footage((8, 8, 1), 1))
    assert (model.basis[:, 0] == 0.25).all()
    assert not model.basis[:, 1:].any()
    assert model.eigenvalues.tolist() == [[4, 0, 0]] * 4


def test_frame_differences_measure_the_noise():
    model = build("eigen", (16, 16, 3))
    model.train(footage((16, 16, 3), 200, sigma=9))
    assert np.sqrt(model.variance.mean()) == pytest.approx(9, rel=0.03)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("method", "variance"),
    [("eigen", "global"), ("eigen", "differences"), ("eigen", "model"), ("static_eigen", "global")],
)
def test_known_light_is_background_and_an_object_is_not(channels, method, variance):
    shape = (70, 90, channels)
    frames = lit(footage(shape, 60, sigma=1.5), 0.4)
    model = build(method, shape, eigen_variance=variance, difference=15)
    model.train(frames[:50])
    average = build("average", shape, difference=15)
    average.train(frames[:50])
    for frame in frames[50:57]:
        model.learn(model.classify(frame), None, STEP_S)
    image = frames[57]
    assert (average.classify(image).probability > 0).mean() > 0.5
    assert (model.classify(image).probability > 0).mean() < 0.01
    image[40:46, 40:46] = 10
    assert (model.classify(image).probability[40:46, 40:46] > 0).mean() > 0.85


def test_static_basis_is_that_of_batch_pca():
    shape = (150, 160, 3)
    frames = lit(footage(shape, 12))
    model = build("static_eigen", shape, eigenvectors=2)
    model.train(frames)
    values = np.array(frames, float).reshape(12, -1)
    directions = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)[2][:2]
    np.testing.assert_allclose(np.abs(model.basis[0] @ directions.T), np.eye(2), atol=2e-3)
    projected = values.mean(axis=0) + directions.T @ (
        directions @ (values[3] - values.mean(axis=0))
    )
    np.testing.assert_allclose(model.classify(frames[3]).details.ravel(), projected, atol=0.55)
