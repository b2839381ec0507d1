"""The features of a group of samples (thesis table 5.1, with height and colour by height)."""

import math

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel

BANDS = 6

SHAPE = np.dtype(
    [
        ("mass", "f8"),
        ("centre", "f8", 3),  # of the thick part over the floor, and half way up
        ("low", "f8", 3),
        ("high", "f8", 3),
        ("ratio", "f8"),  # the major axis of the best-fit ellipse over the minor
        ("axis", "f8", 3),  # the major axis; its sign is arbitrary
        ("dominant", "f8", 3),  # the principal axis of the colours; its sign is arbitrary
        ("bands", "f8", (BANDS, 3)),  # mean colour, from the bottom up
        ("band_mass", "f8", BANDS),
        ("band_spread", "f8", BANDS),  # variance of a channel
    ],
    align=True,
)


@inline
def colour_gap(bands: Array, band: int, others: Array, other: int) -> float:
    """Squared. Brightness changes from place to place, and counts for less than hue."""
    grey = squares = 0.0
    for channel in range(3):
        step = bands[band, channel] - others[other, channel]
        grey += step / 3
        squares += step**2
    return squares - 2.75 * grey**2


@kernel
def _principal(moments: Array, axis: Array) -> float:
    """Write the main eigenvector of a covariance to `axis`; return its share of the variance."""
    xx, yy, zz = moments[0, 0], moments[1, 1], moments[2, 2]
    xy, xz, yz = moments[0, 1], moments[0, 2], moments[1, 2]
    total = xx + yy + zz
    # Squaring eight times leaves only the largest eigenvalue.
    for _ in range(8):
        k = 1 / (xx + yy + zz) ** 2
        xx, yy, zz, xy, xz, yz = (
            k * (xx * xx + xy * xy + xz * xz),
            k * (xy * xy + yy * yy + yz * yz),
            k * (xz * xz + yz * yz + zz * zz),
            k * (xx * xy + xy * yy + xz * yz),
            k * (xx * xz + xy * yz + xz * zz),
            k * (xy * xz + yy * yz + yz * zz),
        )
    x, y, z = (xx, xy, xz) if xx >= max(yy, zz) else (xy, yy, yz) if yy >= zz else (xz, yz, zz)
    length = math.sqrt(x * x + y * y + z * z)
    axis[0], axis[1], axis[2] = x / length, y / length, z / length
    variance = 0.0
    for i in range(3):
        for j in range(i, 3):
            variance += (1 if i == j else 2) * axis[i] * moments[i, j] * axis[j]
    return variance / total


@kernel
def _triple(values: Array) -> tuple[float, float, float]:
    return float(values[0]), float(values[1]), float(values[2])


@kernel
def describe(samples: Array, groups: Array, count: int, flat: bool) -> Array:
    """The `SHAPE` of each group. Group -1 is left out; an empty group has no mass."""
    shapes = np.zeros(count, SHAPE)
    means = np.zeros((count, 2, 3))
    moments = np.zeros((count, 2, 3, 3))
    core_mass = np.zeros(count)
    for index in range(len(samples)):
        group, sample = groups[index], samples[index]
        if group < 0:
            continue
        shape, mass = shapes[group], float(sample.mass)
        # Reading everything first lets the sums below go on side by side.
        centre, colour = _triple(sample.centre), _triple(sample.colour)
        low, high = _triple(sample.low), _triple(sample.high)
        # Weighting by thickness keeps arms, shadows and ghosts from pulling the centre.
        core = mass * sample.thickness
        if shape.mass == 0:
            for i in range(3):
                shape.low[i], shape.high[i] = low[i], high[i]
        for i in range(3):
            shape.low[i], shape.high[i] = min(shape.low[i], low[i]), max(shape.high[i], high[i])
            shape.centre[i] += core * centre[i]
            means[group, 0, i] += mass * centre[i]
            means[group, 1, i] += mass * colour[i]
            moments[group, 0, i, i] += mass * (high[i] - low[i]) ** 2 / 12
            for j in range(i, 3):
                moments[group, 0, i, j] += mass * centre[i] * centre[j]
                moments[group, 1, i, j] += mass * colour[i] * colour[j]
        shape.mass += mass
        core_mass[group] += core

    for index in range(len(samples)):
        if groups[index] >= 0:
            sample, shape = samples[index], shapes[groups[index]]
            band = int(BANDS * (sample.centre[2] - shape.low[2]) / (shape.high[2] - shape.low[2]))
            band = min(max(band, 0), BANDS - 1)
            mass, colour = float(sample.mass), _triple(sample.colour)
            shape.band_mass[band] += mass
            shape.band_spread[band] += mass * (colour[0] ** 2 + colour[1] ** 2 + colour[2] ** 2) / 3
            for i in range(3):
                shape.bands[band, i] += mass * colour[i]

    for group in range(count):
        shape = shapes[group]
        if shape.mass == 0:
            continue
        for kind in range(2):
            for i in range(3):
                for j in range(i, 3):
                    product = means[group, kind, i] * means[group, kind, j] / shape.mass
                    moments[group, kind, i, j] = (moments[group, kind, i, j] - product) / shape.mass
                # A flat colour must still have a principal axis.
                moments[group, kind, i, i] = max(moments[group, kind, i, i], 0) + 1 / 12
        share = _principal(moments[group, 0], shape.axis)
        shape.ratio = math.sqrt(share / (1 - share) * (1 if flat else 2))
        _principal(moments[group, 1], shape.dominant)
        shape.centre[0] /= core_mass[group]
        shape.centre[1] /= core_mass[group]
        shape.centre[2] = (shape.low[2] + shape.high[2]) / 2
        for band in range(BANDS):
            mass = max(shape.band_mass[band], 1e-9)
            shape.band_spread[band] /= mass
            for i in range(3):
                shape.bands[band, i] /= mass
                shape.band_spread[band] -= shape.bands[band, i] ** 2 / 3
        # A low object has fewer layers of samples than bands, so a gap takes the nearest band's.
        for band in range(BANDS):
            source = band
            for step in range(1, BANDS):
                if shape.band_mass[source] == 0:
                    above = min(band + step, BANDS - 1)
                    source = above if shape.band_mass[above] else max(band - step, 0)
            shape.band_spread[band] = shape.band_spread[source]
            for i in range(3):
                shape.bands[band, i] = shape.bands[source, i]
    return shapes


@kernel
def reuse(shapes: Array, candidates: Array, sources: Array) -> None:
    """Copy into each shape the candidate that `sources` names, unless that is -1."""
    for index in range(len(shapes)):
        if sources[index] >= 0:
            shapes[index] = candidates[sources[index]]
