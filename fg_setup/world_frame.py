"""From a walk's own frame to the user's: by marks, a tag, a measured distance or given poses.

Each function returns the change of frame for any estimate. Applied to a walk's samples too, it
carries their errors into the user's frame.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_setup.estimate import Estimate, Similarity, on_floor, turn_about_z
from fg_setup.lenses import back_project
from fg_setup.tuning import TUNING


class Mark(NamedTuple):
    """A measured point, and where one camera sees it."""

    camera: int
    pixel: Array
    """(2,) for that camera's lens in the estimate."""
    point: Array
    """(3,) metres in the user's frame, whose floor is at z = 0."""


class TagSighting(NamedTuple):
    """The printed tag in one camera."""

    camera: int
    corners: Array
    """(4, 2) pixels as for `Mark`: its top left as printed, then clockwise."""


def by_distance(estimate: Estimate, one: int, other: int, metres: float) -> Similarity:
    """The scale under which two cameras are `metres` apart."""
    apart = np.linalg.norm(estimate.positions[one] - estimate.positions[other])
    return Similarity.level(metres / float(apart), 0)


def by_marks(estimate: Estimate, marks: Sequence[Mark]) -> Similarity:
    """The turn, slide and scale that bring the marks onto their rays."""
    origins, rays = _lines(estimate, marks)
    points = np.array([mark.point for mark in marks])
    first = Similarity.level_fit(_at_height(origins, rays, points[:, 2]), points)
    turn = first.R[0, 0] + 1j * first.R[1, 0]

    def frame(x: Array) -> Similarity:
        return Similarity.level(turn * np.exp(x[0] + 1j * x[1]), complex(*x[2:]))

    def misses(x: Array) -> Array:
        towards = points - frame(x).apply(origins)
        return (towards / np.linalg.norm(towards, axis=1)[:, None] - rays @ frame(x).R.T).ravel()

    return frame(least_squares(misses, [0, 0, *first.t[:2]]).x)


def mark_misses_m(estimate: Estimate, marks: Sequence[Mark]) -> Array:
    """(N,) the distance of each mark from its ray, for an estimate in the user's frame."""
    origins, rays = _lines(estimate, marks)
    return np.linalg.norm(np.cross([mark.point for mark in marks] - origins, rays), axis=1)


def by_tag(
    estimate: Estimate, sightings: Sequence[TagSighting], centre: Array, heading: complex
) -> Similarity:
    """The turn and slide that bring the level tag to (3,) `centre`, with its x along `heading`.

    Its size does not matter. Cameras count by the area that it has in their images.
    """
    centres, headings, weights = [], [], []
    for camera, pixels in sightings:
        rays = back_project(estimate.lenses[camera], pixels) @ estimate.rotations[camera]
        corners = on_floor(_at_height(estimate.positions[camera], rays, centre[2]))
        # Seen from above, the corners of a tag whose x is along 1 lie at these places.
        product = np.vdot([-1 + 1j, 1 + 1j, 1 - 1j, -1 - 1j], corners)
        centres.append(corners.mean())
        headings.append(product / abs(product))
        weights.append(abs(np.linalg.det(pixels[2:] - pixels[:2])))
    middle = np.average(centres, weights=weights)
    if np.abs(np.array(centres) - middle).max() > TUNING.max_tag_spread_m:
        raise InputError(
            "the cameras see the tag in different places: lay only one, and if it is not on the "
            "floor, give its height with --tag-at"
        )
    turn = heading * np.exp(-1j * np.angle(np.dot(weights, headings)))
    return Similarity.level(turn, complex(on_floor(centre)) - turn * middle)


def agreeing(found: Estimate, given: Estimate, limits: tuple[Array, Array]) -> list[int]:
    """The largest set of cameras that stand as given, once one change of frame is made.

    `limits` are (C,) metres and (C,) degrees. The set is empty if no two agree.
    """
    best: list[int] = []
    for pair in itertools.combinations(range(len(found)), 2):
        inliers = list(pair)
        for _ in range(2):
            frame = Similarity.between(found.subset(inliers), given.subset(inliers), scaled=True)
            within = np.less(found.transformed(frame).distances(given), limits).all(axis=0)
            if len(inliers := np.flatnonzero(within).tolist()) < 2:
                break
        else:
            best = max(best, inliers, key=len)
    return best


def by_rough_poses(found: Estimate, given: Estimate, scaled: bool) -> Similarity:
    """Onto poses that are all in doubt, keeping the walk's floor if theirs is near it."""
    whole = Similarity.between(found, given, scaled=scaled and len(found) > 1)
    if len(found) > 1:
        level = Similarity.level_fit(found.positions, given.positions, scaled)
    else:
        turn = turn_about_z(whole.R) * (given.positions[0, 2] / found.positions[0, 2]) ** scaled
        shift = on_floor(given.positions[0]) - turn * on_floor(found.positions[0])
        level = Similarity.level(turn, complex(shift))
    lift_m = np.median((given.positions - level.apply(found.positions))[:, 2])
    tilted = whole.R[2, 2] < np.cos(np.radians(TUNING.max_floor_tilt_deg))
    return whole if tilted or abs(lift_m) > TUNING.max_floor_gap_m else level


def _lines(estimate: Estimate, marks: Sequence[Mark]) -> tuple[Array, Array]:
    """(N, 3) origins and (N, 3) unit directions of the marks' rays."""
    rays = [
        back_project(estimate.lenses[c], pixel) @ estimate.rotations[c] for c, pixel, _ in marks
    ]
    return estimate.positions[[mark.camera for mark in marks]], np.array(rays)


def _at_height(origins: Array, rays: Array, z: Array | float) -> Array:
    """(N, 3) where rays reach `z`. One that is nearly level, or leads away, ends at 3 m."""
    with np.errstate(divide="ignore", invalid="ignore"):
        reach = (z - origins[..., 2]) / rays[:, 2]
    sound = (reach > 0) & (np.abs(rays[:, 2]) > np.sin(np.radians(TUNING.min_dip_deg)))
    return origins + np.where(sound, reach, 3.0)[:, None] * rays
