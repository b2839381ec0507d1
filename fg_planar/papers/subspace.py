"""Many small eigenspaces that are learned one observation at a time (Rymel et al. §2).

For B blocks of N values, `mean` is (B, N), `basis` (B, M, N) and `eigenvalues` (B, M), in falling
order. Rows of the basis that are not yet in use are zero.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_planar.tuning import TUNING

_LEAST_EIGENVALUE = 1e-6


def fit(
    mean: Array,
    basis: Array,
    eigenvalues: Array,
    values: Array,
    picks: Array,
    trust: Array | None = None,
) -> Array:
    """(B, M) coefficients from the (B, S) `picks` of `values` alone (equation 2).

    Each is then held within three standard deviations, so that the hypothesis stays plausible.
    (B, N) `trust` weights the values; what they then leave open is drawn towards the mean.
    """
    rows = np.take_along_axis(basis, picks[:, None], axis=2).astype(np.float64)
    offsets = np.take_along_axis(values, picks, axis=1) - np.take_along_axis(mean, picks, axis=1)
    weighted, ridge = rows, np.full(eigenvalues.shape, 1e-12)
    if trust is not None:
        weighted = rows * np.take_along_axis(trust, picks, axis=1)[:, None]
        ridge = TUNING.eigen_noise_variance / (eigenvalues + _LEAST_EIGENVALUE)
    normal = weighted @ rows.transpose(0, 2, 1) + ridge[..., None] * np.eye(basis.shape[1])
    coefficients = np.linalg.solve(normal, weighted @ offsets[..., None])[..., 0]
    limit = TUNING.plausible_deviations * np.sqrt(eigenvalues)
    return np.clip(coefficients, -limit, limit).astype(np.float32)


def update(mean: Array, basis: Array, eigenvalues: Array, values: Array, tau: float) -> None:
    """Take in (B, N) float32 `values`, which are overwritten, against `tau` earlier observations.

    This is equations 3 to 6 with two corrections, which make it equal to batch PCA. The residual
    comes from the full projection, as that from a subsample is not orthogonal to the basis. And
    the new observation's term has a further factor τ / (τ + 1), as the mean moves towards it.
    """
    count = basis.shape[1]
    observed = _take_residual(mean, basis, values, 1 / (tau + 1))
    covariance = observed[:, :, None] * observed[:, None] / (tau + 1)
    covariance[:, range(count), range(count)] += eigenvalues
    spectrum, rotation = np.linalg.eigh(covariance * (tau / (tau + 1)))
    kept = spectrum[:, :0:-1] > _LEAST_EIGENVALUE
    eigenvalues[:] = spectrum[:, :0:-1] * kept
    _rotate(basis, values, np.ascontiguousarray(rotation[:, :, :0:-1] * kept[:, None], np.float32))


@kernel
def project(mean: Array, basis: Array, values: Array) -> Array:
    """(B, M) coefficients from all of `values` (equation 1)."""
    coefficients = np.empty(basis.shape[:2], np.float32)
    for b, m in np.ndindex(basis.shape[:2]):
        vector, value, centre = basis[b, m], values[b], mean[b]
        total = np.float32(0)
        for n in range(len(vector)):
            total += vector[n] * (np.float32(value[n]) - centre[n])
        coefficients[b, m] = total
    return coefficients


@kernel
def compose(mean: Array, basis: Array, coefficients: Array) -> Array:
    """(B, N) uint8 values with these coefficients (equation 1)."""
    values = np.empty(mean.shape, np.uint8)
    total = np.empty(mean.shape[1], np.float32)
    for b in range(len(mean)):
        for n in range(len(total)):
            total[n] = mean[b, n] + np.float32(0.5)
        for m in range(basis.shape[1]):
            _add_scaled(total, basis[b, m], coefficients[b, m])
        for n in range(len(total)):
            values[b, n] = np.int32(min(max(total[n], np.float32(0)), np.float32(255)))
    return values


@kernel
def spread(basis: Array, eigenvalues: Array) -> Array:
    """(B, N) the variance that the model gives each value."""
    variances = np.zeros((basis.shape[0], basis.shape[2]), np.float32)
    for b, m in np.ndindex(basis.shape[:2]):
        vector, variance, eigenvalue = basis[b, m], variances[b], np.float32(eigenvalues[b, m])
        for n in range(len(vector)):
            variance[n] += eigenvalue * vector[n] * vector[n]
    return variances


@kernel
def _add_scaled(total: Array, vector: Array, factor: np.float32) -> None:
    for n in range(len(total)):
        total[n] += factor * vector[n]


@kernel
def _dot(a: Array, b: Array) -> np.float32:
    total = np.float32(0)
    for n in range(len(a)):
        total += a[n] * b[n]
    return total


@kernel
def _take_residual(mean: Array, basis: Array, values: Array, rate: float) -> Array:
    """Move the mean, turn `values` into unit residuals, and return (B, M + 1): b and λ."""
    count = basis.shape[1]
    observed = np.zeros((len(mean), count + 1))
    for b in range(len(mean)):
        residual = values[b]
        _add_scaled(residual, mean[b], np.float32(-1))
        _add_scaled(mean[b], residual, np.float32(rate))
        # Projecting twice keeps rounding errors from adding up over weeks of updates.
        for step in range(2 * count):
            vector = basis[b, step % count]
            along = _dot(vector, residual)
            _add_scaled(residual, vector, -along)
            observed[b, step % count] += along
        length = np.sqrt(_dot(residual, residual))
        usable = length > 1e-2
        observed[b, count] = length * usable
        residual *= np.float32(1 / length if usable else 0)
    return observed


@kernel
def _rotate(basis: Array, residuals: Array, rotation: Array) -> None:
    """Equation 6, truncated, and then made orthonormal again against rounding."""
    count, size = basis.shape[1:]
    turned = np.empty((count, size), np.float32)
    for b in range(len(basis)):
        for m in range(count):
            vector, residual, factor = turned[m], residuals[b], rotation[b, count, m]
            for n in range(size):
                vector[n] = factor * residual[n]
            for k in range(count):
                _add_scaled(vector, basis[b, k], rotation[b, k, m])
        for m in range(count):
            vector, target = turned[m], basis[b, m]
            for k in range(m):
                _add_scaled(vector, basis[b, k], -_dot(basis[b, k], vector))
            length = np.sqrt(_dot(vector, vector))
            factor = np.float32(1 / length if length > 0.5 else 0)
            for n in range(size):
                target[n] = factor * vector[n]
