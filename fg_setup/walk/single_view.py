"""One camera's tilt, roll and height, from a walker who is taken for an upright pole."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from fg_core.arrays import Array
from fg_core.camera import Intrinsics
from fg_setup.estimate import cauchy_weights, on_floor, upright_turn
from fg_setup.lenses import back_project, zoomed
from fg_setup.silhouettes import Clip
from fg_setup.tuning import TUNING
from fg_setup.walk.walker import Walker

_SEARCH_FRAMES = 80


@dataclass(frozen=True, eq=False)
class FloorView:
    """A camera above the origin of a floor of its own, and the walk as it sees it."""

    clip: Clip
    lens: Intrinsics
    rotation: Array
    """(3, 3) camera from floor."""
    height_m: float
    path: Array
    """(T,) the walker's x + iy in metres; NaN where it is not known."""
    bearings: Array
    """(T,) the walker's direction as a complex number of length 1, also where `path` is unknown."""
    sure_of_range: bool
    """The distances in `path` do not depend on seeing the feet."""


def floor_view(walker: Walker, lens: Intrinsics, height_m: float, find_focal: bool) -> FloorView:
    """Search all directions for up, so that the camera may be mounted in any way, then refine.

    Seen from below the waist, a walker fits as well upside down. The camera is taken to be above.
    """
    pixels = walker.ends[walker.whole]
    if find_focal:
        wide = zoomed(lens, TUNING.overhead_focal / TUNING.first_focal)
        if -_search_up(pixels, wide)[0][2] > np.sin(np.radians(TUNING.overhead_dip_deg)):
            return floor_view(walker, wide, height_m, find_focal=False)
    up, first_height = _search_up(pixels, lens)
    start = upright_turn(up).T

    def unpacked(x: Array) -> tuple[Array, Array, Intrinsics]:
        rotation = start @ Rotation.from_rotvec([*x[:2], 0]).as_matrix()
        return rotation, 0.5 + np.exp(x[2:3]), zoomed(lens, np.exp(x[3])) if find_focal else lens

    def residuals(x: Array) -> Array:
        rotation, height, trial = unpacked(x)
        misfit = _misfits(back_project(trial, pixels), rotation[None, :, 2], height)
        return np.append(misfit / TUNING.pole_misfit, x[3] / TUNING.first_focal_spread)

    first = [0, 0, np.log(max(first_height - 0.5, 0.01)), 0]
    limits = np.array([np.inf, np.inf, np.inf, np.log(TUNING.max_zoom)])
    fit = least_squares(residuals, first, bounds=(-limits, limits), loss="cauchy", max_nfev=30)
    rotation, height, lens = unpacked(fit.x)
    hull_rays = back_project(lens, walker.hulls) @ rotation
    if high := bool(height[0] > TUNING.high_camera):
        path = _path_of_head(hull_rays, walker.visible, height[0])
        bearings = np.exp(1j * np.angle(path))
    else:
        rays, path = back_project(lens, pixels), np.full(len(walker.whole), np.nan, complex)
        misfit = np.linalg.norm(_misfits(rays, rotation[None, :, 2], height)[0], axis=-1)
        upright = misfit < TUNING.max_pole_misfit
        path[walker.whole] = np.where(upright, _places(rays @ rotation, height[0]), np.nan)
        middles = np.angle(on_floor(back_project(lens, walker.ends.mean(axis=1)) @ rotation))
        bearings = np.where(walker.visible.any(axis=1), np.exp(1j * middles), np.nan)
    camera_m = height_m * float(height[0])
    return FloorView(walker.clip, lens, rotation, camera_m, height_m * path, bearings, high)


def _search_up(pixels: Array, lens: Intrinsics) -> tuple[Array, float]:
    """(3,) up in the camera's axes, and its height in walkers, from (N, 2, 2) ends of poles."""
    rays = back_project(lens, pixels[:: max(1, len(pixels) // _SEARCH_FRAMES)])
    ups = _directions(TUNING.up_directions)
    heights = _camera_heights(rays, ups)
    misfits = np.linalg.norm(_misfits(rays, ups, heights), axis=-1)
    best = cauchy_weights(misfits, 2 * TUNING.pole_misfit).sum(axis=1).argmax()
    return ups[best], float(heights[best])


def _path_of_head(hull_rays: Array, visible: Array, height: float) -> Array:
    """(T,) where the highest of (T, V, 3) rays meets the plane of the head; no table hides it."""
    highest = np.arange(len(hull_rays)), hull_rays[..., 2].argmax(axis=1)
    drop = -hull_rays[highest][:, 2]
    seen = visible[highest] & (drop > np.sin(np.radians(TUNING.min_dip_deg)))
    return np.where(seen, on_floor(hull_rays[highest]) * (height - 1) / drop, np.nan)


def _directions(count: int) -> Array:
    """(N, 3) unit vectors, evenly spread: a Fibonacci lattice."""
    z = 1 - (2 * np.arange(count) + 1) / count
    around = np.sqrt(1 - z * z) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * np.arange(count))
    return np.stack([around.real, around.imag, z], axis=1)


def _dips(rays: Array, ups: Array) -> tuple[Array, Array]:
    """(U, N) radians below the horizon of the feet and of the head, for (N, 2, 3) ends."""
    dips = -np.arcsin(np.clip(np.einsum("nek,uk->eun", rays, ups), -1, 1))
    return dips.max(axis=0), dips.min(axis=0)


def _camera_heights(rays: Array, ups: Array) -> Array:
    """(U,) for each up, the median height of the camera, in heights of the walker."""
    feet, head = map(np.tan, _dips(rays, ups))
    return np.maximum(np.median(feet / np.maximum(feet - head, 1e-9), axis=1), 0.5)


def _misfits(rays: Array, ups: Array, heights: Array) -> Array:
    """(U, N, 2) how far each pole leans, and how wrong its length is, as shares of that length."""
    normals = np.cross(rays[:, 0], rays[:, 1])
    length = np.maximum(np.linalg.norm(normals, axis=1), 1e-9)
    feet, head = _dips(rays, ups)
    expected = np.arctan2((heights[:, None] - 1) * np.sin(feet), heights[:, None] * np.cos(feet))
    lean = ups @ normals.T / length / np.maximum(np.cos((feet + head) / 2), 1e-3)
    return np.stack([lean, (head - expected) / length], axis=-1)


def _places(rays: Array, height: float) -> Array:
    """(N,) x + iy of poles of height 1 whose ends lie on (N, 2, 3) rays in the floor's axes."""
    feet, head = (np.tan(dip[0]) for dip in _dips(rays, np.array([[0.0, 0, 1]])))
    distance = (height * feet + (height - 1) * head) / (feet**2 + head**2)
    return distance * np.exp(1j * np.angle(on_floor(rays).sum(axis=1)))
