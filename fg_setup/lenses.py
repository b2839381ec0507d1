"""Rays through pixels, and the lens with two unknowns that a walk can estimate."""

from dataclasses import replace

import numpy as np

from fg_core.arrays import Array
from fg_core.camera import Intrinsics

_TABLE_STEPS = 1024
_TANGENTIAL_ROUNDS = 3


def back_project(lens: Intrinsics, pixels: Array) -> Array:
    """(..., 2) pixels to (..., 3) unit rays in the optical frame: the inverse of `lens.project`."""
    radial = lens.D.astype(float)
    if lens.model != "equidistant":
        radial[2:4] = 0
    angles = np.linspace(0, 0.999 * lens.max_angle, _TABLE_STEPS)
    probes = np.stack([np.sin(angles), 0 * angles, np.cos(angles)], axis=-1)
    radii = replace(lens, K=np.eye(3), D=radial).project(probes)[:, 0]
    inverse = np.linalg.inv(lens.K)

    def radial_rays(at: Array) -> Array:
        plane = at @ inverse[:2, :2].T + inverse[:2, 2]
        radius = np.maximum(np.hypot(plane[..., :1], plane[..., 1:]), 1e-12)
        angle = np.interp(radius, radii, angles)
        return np.concatenate([plane / radius * np.sin(angle), np.cos(angle)], axis=-1)

    aim = np.asarray(pixels, float)
    rays = radial_rays(aim)
    for _ in range(0 if np.array_equal(radial, lens.D) else _TANGENTIAL_ROUNDS):
        aim = aim + np.nan_to_num(pixels - lens.project(rays))
        rays = radial_rays(aim)
    return rays


def simple_lens(size: tuple[int, int], focal_px: float, k1: float) -> Intrinsics:
    """A centred lens whose one term runs from a fisheye, at 0, to a pinhole, at 1/3.

    The radius is tan(a θ) / a, with k1 = a² / 3, as the series that `equidistant` takes. Unlike
    `plumb_bob` with k1 alone, it does not fold back in the corners of a wide view.
    """
    width, height = size
    K = np.array([[focal_px, 0, (width - 1) / 2], [0, focal_px, (height - 1) / 2], [0, 0, 1]])
    D = np.array([k1, 6 / 5 * k1**2, 51 / 35 * k1**3, 62 / 35 * k1**4])
    return Intrinsics(width, height, K, "equidistant", D)


def zoomed(lens: Intrinsics, factor: float) -> Intrinsics:
    """The lens with its focal lengths multiplied by `factor`."""
    return replace(lens, K=lens.K * (factor, factor, 1))
