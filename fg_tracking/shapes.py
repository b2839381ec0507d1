"""The features of a group of samples (thesis table 5.1, with height and colour by height)."""

import math

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel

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
        shape = shapes[group]
        # Weighting by thickness keeps arms, shadows and ghosts from pulling the centre.
        core = sample.mass * sample.thickness
        for i in range(3):
            if shape.mass == 0 or sample.low[i] < shape.low[i]:
                shape.low[i] = sample.low[i]
            if shape.mass == 0 or sample.high[i] > shape.high[i]:
                shape.high[i] = sample.high[i]
            shape.centre[i] += core * sample.centre[i]
            place, colour = float(sample.mass) * sample.centre[i], sample.mass * sample.colour[i]
            means[group, 0, i] += place
            means[group, 1, i] += colour
            for j in range(i, 3):
                moments[group, 0, i, j] += place * sample.centre[j]
                moments[group, 1, i, j] += colour * sample.colour[j]
        shape.mass += sample.mass
        core_mass[group] += core

    for index in range(len(samples)):
        if groups[index] >= 0:
            sample, shape = samples[index], shapes[groups[index]]
            band = int(BANDS * (sample.centre[2] - shape.low[2]) / (shape.high[2] - shape.low[2]))
            band = min(max(band, 0), BANDS - 1)
            shape.band_mass[band] += sample.mass
            for i in range(3):
                shape.bands[band, i] += sample.mass * sample.colour[i]
                shape.band_spread[band] += sample.mass * sample.colour[i] ** 2 / 3

    for group in range(count):
        shape = shapes[group]
        if shape.mass == 0:
            continue
        for kind in range(2):
            for i in range(3):
                for j in range(i, 3):
                    product = means[group, kind, i] * means[group, kind, j] / shape.mass
                    moments[group, kind, i, j] = (moments[group, kind, i, j] - product) / shape.mass
                # A pixel, a voxel and a grey level have a width.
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
    return shapes
