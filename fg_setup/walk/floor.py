"""The floor and the scale, from the frontier points on the walker's head and shoes.

Epipolar geometry fixes neither. The crown rises to the walker's full height once in each step,
and the lower shoe is mostly on the floor, so they bound two parallel planes.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from fg_core.arrays import Array
from fg_setup.estimate import Estimate, Similarity, cauchy_weights, upright_turn
from fg_setup.lenses import back_project
from fg_setup.tuning import TUNING
from fg_setup.walk.tangents import Frontier
from fg_setup.walk.walker import Walker

_BIN_M = 0.01
_SLOPES = 25
_ROUNDS = 60


def extreme_heights(frontier: Frontier) -> tuple[Array, Array, Array]:
    """(N,) z of the crown or sole beside each point, and which may be crowns, and which soles.

    A tilted plane touches a round head below its crown, and a round shoe above its sole.
    """
    sound = frontier.crossing > TUNING.min_crossing
    heads, feet = (sound & (side * frontier.rise > TUNING.min_rise) for side in (1, -1))
    radius_m = np.where(frontier.rise > 0, TUNING.head_radius_m, -TUNING.shoe_radius_m)
    return frontier.points[:, 2] + radius_m * (1 - np.abs(frontier.rise)), heads, feet


def upright_slopes(walkers: Sequence[Walker], estimate: Estimate) -> Array:
    """(2,) the slopes in x and y of the floor on which the walker's main axis is upright."""
    ends = [
        back_project(lens, walker.ends[walker.whole]) @ rotation
        for walker, lens, rotation in zip(walkers, estimate.lenses, estimate.rotations, strict=True)
    ]
    # Up lies in every plane through a camera and the axis that it sees.
    normals = np.cross(*np.concatenate(ends).transpose(1, 0, 2))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    slopes = np.zeros(2)
    for scale in np.radians(np.geomspace(TUNING.max_floor_tilt_deg, TUNING.sway_deg, 12)):
        weights = np.sqrt(cauchy_weights(normals[:, 2] - normals[:, :2] @ slopes, scale))
        slopes = _weighted_fit(normals[:, :2], normals[:, 2], weights)
    return slopes


def levelling(
    frontier: Frontier, fitting: Array, upright: Array, height_m: float
) -> Similarity | None:
    """The change of frame that puts the soles at z = 0 and the crown at `height_m`.

    The present frame must be within some degrees of that. `fitting` is (N,) bool, and `upright`
    is from `upright_slopes`. Returns None if too few points lie on the head or on the shoes.
    """
    z, heads, feet = extreme_heights(frontier)
    expected = heads * height_m
    used = fitting & (heads | feet) & (np.abs(z - expected) < TUNING.level_reach * height_m)
    if min(np.sum(used & heads), np.sum(used & feet)) < TUNING.min_plane_points:
        return None
    middle = frontier.points[used].mean(axis=0) * (1, 1, 0)
    places, z, heads = (frontier.points[used] - middle)[:, :2], z[used], heads[used]
    # A steep plane touches hands and shoulders too, and places even a shoe less surely.
    trust = frontier.rise[used] ** 2
    design = np.column_stack([places, ~heads, heads])
    planes = _densest_planes(places, z, heads, trust)
    planes = _quantile_fit(design, z, heads, trust, planes)

    # Across a narrow walk the planes tell little, and the walker's uprightness tells more.
    error_m = np.hypot(TUNING.plane_error_m, TUNING.height_spread_m / np.sqrt(len(z)))
    of_planes, of_upright = np.cov(places.T) / error_m**2, np.radians(TUNING.upright_deg) ** -2
    planes[:2] = np.linalg.solve(
        of_planes + of_upright * np.eye(2), of_planes @ planes[:2] + of_upright * upright
    )
    planes[2:] = _quantile_fit(design[:, 2:], z - places @ planes[:2], heads, trust, planes[2:])
    up = np.array([-planes[0], -planes[1], 1]) / np.hypot(np.hypot(*planes[:2]), 1)
    R = upright_turn(up)
    scale = height_m / ((planes[3] - planes[2]) * up[2])
    return Similarity(R, middle - scale * R @ (*middle[:2], planes[2]), float(scale))


def _quantile_fit(design: Array, z: Array, heads: Array, trust: Array, start: Array) -> Array:
    """Quantile regression by reweighting, of the points that lie near the planes of `start`."""
    quantiles, planes = np.where(heads, TUNING.crown_quantile, TUNING.sole_quantile), start
    for _ in range(_ROUNDS):
        above = z - design @ planes
        weights = np.where(above > 0, quantiles, 1 - quantiles) / np.hypot(above, _BIN_M / 4)
        near = cauchy_weights(above, TUNING.plane_band_m)
        planes = _weighted_fit(design, z, np.sqrt(weights * trust) * near)
    return planes


def _weighted_fit(design: Array, values: Array, weights: Array) -> Array:
    return np.linalg.lstsq(design * weights[:, None], values * weights, rcond=None)[0]


def _densest_planes(places: Array, z: Array, heads: Array, weights: Array) -> Array:
    """The slopes in x and y, and the heights of floor and crown, that gather the most points."""
    steps = np.linspace(-1, 1, _SLOPES) * np.tan(np.radians(TUNING.max_floor_tilt_deg))
    slopes = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    heights, support = [], np.ones(len(slopes))
    for own in (~heads, heads):
        levelled = z[own] - slopes @ places[own].T
        bins = ((levelled - levelled.min()) / _BIN_M).astype(int)
        shape = len(slopes), bins.max() + 1
        cells = (bins + shape[1] * np.arange(len(slopes))[:, None]).ravel()
        counts = np.bincount(cells, np.tile(weights[own], len(slopes)), shape[0] * shape[1])
        density = ndimage.gaussian_filter1d(
            counts.reshape(shape), TUNING.height_spread_m / _BIN_M, mode="constant"
        )
        heights.append(levelled.min() + (density.argmax(axis=1) + 0.5) * _BIN_M)
        support *= density.max(axis=1)
    return np.column_stack([slopes, *heights])[support.argmax()]
