"""The features of a group of samples (thesis table 5.1, with height and colour by height)."""

import math
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import inline, kernel
from fg_tracking.blobs.tuning import TUNING

BANDS = 6
_PIXEL_VAR = 1 / 12
"""Of a uniform spread over one pixel or grey level. It gives a flat colour a principal axis."""

SHAPE = np.dtype(
    [
        ("mass", "f8"),  # pixels
        ("centre", "f8", 2),  # x of the thick part, and y half way down
        ("low", "f8", 2),
        ("high", "f8", 2),
        ("ratio", "f8"),  # the major axis of the best-fit ellipse over the minor
        ("axis", "f8", 2),  # the major axis; its sign is arbitrary
        ("dominant", "f8", 3),  # the principal axis of the colours; its sign is arbitrary
        ("bands", "f8", (BANDS, 3)),  # mean colour, from the top down
        ("band_mass", "f8", BANDS),
        ("band_spread", "f8", BANDS),  # variance of a channel
    ],
    align=True,
)


@inline
def colour_gap(bands: Array, band: int, others: Array, other: int) -> float:
    """The squared distance between two BGR rows, in which brightness counts for less than hue."""
    grey = squares = 0.0
    for channel in range(3):
        step = bands[band, channel] - others[other, channel]
        grey += step / 3
        squares += step**2
    return squares - TUNING.brightness_discount * grey**2


@kernel
def _principal(moments: Array, axis: Array) -> None:
    """Write to `axis` the main eigenvector of the (3, 3) covariance in the upper half."""
    xx, yy, zz = moments[0, 0], moments[1, 1], moments[2, 2]
    xy, xz, yz = moments[0, 1], moments[0, 2], moments[1, 2]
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


@inline
def _fit_ellipse(shape: Any, xx: float, xy: float, yy: float) -> None:
    """Set a shape's `ratio` and `axis` from the covariance of its pixels."""
    mean, half_gap = (xx + yy) / 2, math.sqrt(((xx - yy) / 2) ** 2 + xy**2)
    shape.ratio = math.sqrt((mean + half_gap) / max(mean - half_gap, _PIXEL_VAR))
    angle = math.atan2(2 * xy, xx - yy) / 2
    shape.axis[0], shape.axis[1] = math.cos(angle), math.sin(angle)


@kernel
def describe(samples: Array, groups: Array, count: int) -> Array:
    """The SHAPE of each of `count` groups. Group −1 is left out; an empty group has no mass."""
    shapes: Array = np.zeros(count, SHAPE)
    weights = np.zeros(count)
    # Sums of x, y, xx, xy and yy; of the colours; and of their products.
    places, colours, products = np.zeros((count, 5)), np.zeros((count, 3)), np.zeros((count, 3, 3))
    for index, sample in enumerate(samples):
        group = groups[index]
        if group < 0:
            continue
        shape, mass, first = shapes[group], float(sample.mass), shapes[group].mass == 0
        x, y = float(sample.centre[0]), float(sample.centre[1])
        for axis in range(2):
            low, high = sample.low[axis], sample.high[axis]
            shape.low[axis] = low if first else min(shape.low[axis], low)
            shape.high[axis] = high if first else max(shape.high[axis], high)
            places[group, 2 + 2 * axis] += mass * (high - low) ** 2 * _PIXEL_VAR
        for term, value in enumerate((x, y, x * x, x * y, y * y)):
            places[group, term] += mass * value
        for i in range(3):
            colours[group, i] += mass * sample.colour[i]
            for j in range(i, 3):
                products[group, i, j] += mass * sample.colour[i] * sample.colour[j]
        # Weighting by thickness keeps arms and shadows from pulling the centre.
        shape.centre[0] += mass * sample.thickness * x
        weights[group] += mass * sample.thickness
        shape.mass += mass

    for group, shape in enumerate(shapes):
        if shape.mass == 0:
            continue
        shape.centre[0] /= weights[group]
        shape.centre[1] = (shape.low[1] + shape.high[1]) / 2
        x, y = places[group, 0] / shape.mass, places[group, 1] / shape.mass
        xx, yy = places[group, 2] / shape.mass - x * x, places[group, 4] / shape.mass - y * y
        _fit_ellipse(shape, xx + _PIXEL_VAR, places[group, 3] / shape.mass - x * y, yy + _PIXEL_VAR)
        for i in range(3):
            for j in range(i, 3):
                centred = products[group, i, j] - colours[group, i] * colours[group, j] / shape.mass
                products[group, i, j] = centred / shape.mass
            products[group, i, i] = max(products[group, i, i], 0) + _PIXEL_VAR
        _principal(products[group], shape.dominant)
    _measure_bands(samples, groups, shapes)
    return shapes


@kernel
def _measure_bands(samples: Array, groups: Array, shapes: Array) -> None:
    for index, sample in enumerate(samples):
        if groups[index] >= 0:
            shape = shapes[groups[index]]
            band = int(BANDS * (sample.centre[1] - shape.low[1]) / (shape.high[1] - shape.low[1]))
            band, mass = min(max(band, 0), BANDS - 1), float(sample.mass)
            shape.band_mass[band] += mass
            for i in range(3):
                shape.bands[band, i] += mass * sample.colour[i]
                shape.band_spread[band] += mass * float(sample.colour[i]) ** 2 / 3
    for shape in shapes:
        for band in range(BANDS if shape.mass else 0):
            mass = max(shape.band_mass[band], 1e-9)
            shape.band_spread[band] /= mass
            for i in range(3):
                shape.bands[band, i] /= mass
                shape.band_spread[band] -= shape.bands[band, i] ** 2 / 3
        # A low object has fewer rows than bands, so an empty band takes the nearest one's colour.
        for band in range(BANDS if shape.mass else 0):
            source = band
            for step in range(1, BANDS):
                if shape.band_mass[source] == 0:
                    above = max(band - step, 0)
                    source = above if shape.band_mass[above] else min(band + step, BANDS - 1)
            shape.band_spread[band] = shape.band_spread[source]
            for i in range(3):
                shape.bands[band, i] = shape.bands[source, i]


@kernel
def reuse(shapes: Array, detections: Array, sources: Array) -> None:
    """Copy into each shape the detection that `sources` names, unless that is -1."""
    for index in range(len(shapes)):
        if sources[index] >= 0:
            shapes[index] = detections[sources[index]]
