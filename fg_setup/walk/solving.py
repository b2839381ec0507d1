"""From each camera's silhouettes to poses, time offsets and their errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from fg_core.arrays import Array
from fg_core.camera import Intrinsics
from fg_core.errors import InputError
from fg_setup.estimate import FOCAL, Estimate, Similarity, rms
from fg_setup.lenses import simple_lens
from fg_setup.silhouettes import Clip
from fg_setup.tuning import TUNING
from fg_setup.walk.bundle import Bundle, adjust, narrowing
from fg_setup.walk.chain import chain_views
from fg_setup.walk.floor import levelling, upright_slopes
from fg_setup.walk.links import walked
from fg_setup.walk.single_view import FloorView, floor_view
from fg_setup.walk.walker import Walker, find_walker


@dataclass(frozen=True, eq=False)
class WalkSolution:
    """Cameras in a frame with the floor at z = 0. Its origin and its turn about z are arbitrary."""

    estimate: Estimate
    samples: list[Estimate]
    """Other answers that the walk allows, in about the same frame. Their spread is the error."""
    points: Array
    """(N, 3) points of the walker's surface, from all along the walk."""
    misses_px: Array
    """(C,) the root mean square error of each camera's fitting tangents."""
    fitting: Array
    """(C,) the share of each camera's tangents that fit."""


def solve_walk(
    names: Sequence[str],
    clips: Sequence[Clip],
    lenses: Sequence[Intrinsics | None],
    height_m: float,
    progress: Callable[[float], object] = float,
) -> WalkSolution:
    """Calibrate from a lone walker of `height_m`, or raise `InputError` with what to do.

    `lenses` are for the size of the clips; those that are None are estimated too, as is a
    focal length that the walk clearly contradicts. `progress` is told the share that is done.
    """
    walkers = [find_walker(clip) for clip in clips]
    _check_walkers(names, walkers)
    progress(0.25)
    unknown = np.array([lens is None for lens in lenses])
    views = [
        floor_view(walker, lens or _first_lens(walker.clip), height_m, find_focal=lens is None)
        for walker, lens in zip(walkers, lenses, strict=True)
    ]
    _check_length(views)
    estimate = chain_views(names, walkers, views, height_m, unknown)
    progress(0.5)
    widths = narrowing(TUNING.first_loss_width, TUNING.bundle_steps)
    bundle = adjust(walkers, estimate, height_m, unknown, widths)
    widths = narrowing(TUNING.second_loss_width, TUNING.bundle_steps)
    zoomed = adjust(walkers, bundle.estimate, height_m, unknown, widths, doubted_lenses=True)
    doubted = _contradicted(bundle.estimate, zoomed) & ~unknown
    bundle = zoomed if (doubted | unknown).any() else bundle
    estimate = bundle.estimate.transformed(_level_frame(names, walkers, bundle, height_m))
    progress(0.85)
    trusted = [
        lens if lens and not doubt else found
        for lens, doubt, found in zip(lenses, doubted, estimate.lenses, strict=True)
    ]
    bundle = adjust(walkers, replace(estimate, lenses=trusted), height_m, unknown, widths, doubted)
    frame = _level_frame(names, walkers, bundle, height_m)
    estimate = bundle.estimate.transformed(frame)
    frontier = bundle.frontier
    points = frame.apply(
        frontier.points[bundle.fitting & (frontier.crossing > TUNING.min_crossing)]
    )
    _check_spread(points[points[:, 2] > height_m - 2 * TUNING.head_radius_m])
    seen = [bundle.seen_by(camera) for camera in range(len(names))]
    return WalkSolution(
        estimate,
        _samples(bundle, frame, points),
        points,
        np.array([np.std(frontier.misses_px[own & bundle.fitting]) for own in seen]),
        np.array([bundle.fitting[own].mean() for own in seen]),
    )


def _first_lens(clip: Clip) -> Intrinsics:
    return simple_lens(clip.size, TUNING.first_focal * max(clip.size), TUNING.first_k1)


def _contradicted(given: Estimate, zoomed: Bundle) -> Array:
    """(C,) which focal lengths, once set free, move by much more than their error."""
    change = np.abs(np.log(zoomed.estimate.focal_px / given.focal_px))
    return change > np.maximum(TUNING.min_focal_error, 3 * rms(zoomed.system.samples()[..., FOCAL]))


def _check_walkers(names: Sequence[str], walkers: Sequence[Walker]) -> None:
    present = sum(walker.visible.any(axis=1).sum() for walker in walkers)
    if sum(walker.company.sum() for walker in walkers) > TUNING.max_company * present:
        raise InputError("several people move in the footage: record one person who walks alone")
    for name, walker in zip(names, walkers, strict=True):
        if walker.visible.any(axis=1).sum() < TUNING.min_whole_frames:
            raise InputError(
                f"{name} saw nobody walk. Walk through its view for ten seconds or more, "
                "or take it out of the rig"
            )
        if walker.whole.sum() < TUNING.min_whole_frames:
            raise InputError(
                f"{name} hardly saw the walker from head to foot. Walk alone for ten seconds "
                "where it sees all of you, and not only right below it"
            )


def _check_length(views: Sequence[FloorView]) -> None:
    longest_m = max(walked(view.clip, view.path).sum() for view in views)
    if longest_m < TUNING.min_walk_m:
        raise InputError(
            f"the walk is too short: no camera saw more than {longest_m:.1f} m of it. Walk "
            "through the whole room for half a minute"
        )


def _level_frame(
    names: Sequence[str], walkers: Sequence[Walker], bundle: Bundle, height_m: float
) -> Similarity:
    if wrong := [
        name for camera, name in enumerate(names) if bundle.support(camera) < TUNING.min_support
    ]:
        raise InputError(
            f"no pose of {', '.join(wrong)} fits the walk. Check the intrinsics and `fps`, that "
            "no camera moved, and that you were alone, in clothes unlike the walls and the floor"
        )
    upright = upright_slopes(walkers, bundle.estimate)
    frame = levelling(bundle.frontier, bundle.fitting, upright, height_m)
    if frame is None:
        raise InputError(
            "the floor was not found. Walk where two cameras see both your head and your shoes, "
            "and off the line between those cameras"
        )
    return frame


def _check_spread(points: Array) -> None:
    """Refuse (N, 3) points of the head on a line: the room could lean to either side of it."""
    places = points[:, :2] - np.median(points[:, :2], axis=0)
    across = places @ np.linalg.svd(places, full_matrices=False)[2][1]
    if np.ptp(np.percentile(across, [5, 95])) < TUNING.min_walk_width_m:
        raise InputError(
            "the walk is a straight line, which cannot level the floor. Walk in loops or a figure "
            "of eight, through the whole room"
        )


def _samples(bundle: Bundle, frame: Similarity, points: Array) -> list[Estimate]:
    """The bundle's own errors, and on top those of the body model, which no residual shows.

    The bundle does not know that the walker is upright, so the tilts of its samples are shrunk.
    """
    random, estimate = np.random.default_rng(0), bundle.estimate.transformed(frame)
    samples = [bundle.estimate.changed(each).transformed(frame) for each in bundle.system.samples()]
    backs = [Similarity.between(each, estimate, scaled=False).R for each in samples]
    tilts = Rotation.from_matrix(backs).as_rotvec() * (1, 1, 0)
    upright = np.radians(TUNING.upright_deg)
    tilts *= 1 - upright / np.hypot(upright, rms(tilts))
    middle = points.mean(axis=0) * (1, 1, 0)
    for index, R in enumerate(Rotation.from_rotvec(tilts).as_matrix()):
        scale, lift_m = random.normal((1, 0), (TUNING.scale_error, TUNING.floor_error_m))
        shift = middle - scale * R @ middle + (0, 0, lift_m)
        samples[index] = samples[index].transformed(Similarity(R, shift, scale))
    return samples
