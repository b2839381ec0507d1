"""`fg3d calibrate`: from what the cameras showed to poses in the user's frame, with their errors.

One person's walk needs no poses and is the most exact, so it is tried first. If the footage is
no such walk and every pose is given, the poses are repaired by silhouette coherence instead.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.camera import Camera, Pose
from fg_core.errors import InputError
from fg_core.grid import Grid
from fg_core.rig import RigDraft
from fg_setup.agreement import measure_agreement
from fg_setup.coherence import diagnose
from fg_setup.coherence.offsets import kept_in_step
from fg_setup.estimate import Estimate, Similarity, rms
from fg_setup.references import References, Tie
from fg_setup.silhouettes import Clip
from fg_setup.tuning import TUNING
from fg_setup.volume import as_grid, frame_for_walk, guess_volume, holds_walk, walked_volume
from fg_setup.walk import WalkSolution, solve_walk
from fg_setup.watching import Watched, clips_of, given_estimate, lens_of
from fg_setup.world_frame import agreeing, by_rough_poses

Placing = Callable[[Estimate], Estimate]


@dataclass(frozen=True, eq=False)
class Calibration:
    """C cameras in the user's frame."""

    estimate: Estimate
    samples: list[Estimate]
    """Other answers that the footage allows."""
    kept: Array
    """(C,) the pose is the given one, unchanged."""
    new_lenses: Array
    """(C,) the lens was estimated, or its focal length corrected."""
    method: str
    volume: dict[str, Any] | None = None
    """A proposal, if the rig has no volume that serves."""
    notes: list[str] = field(default_factory=list)

    def errors(self) -> tuple[Array, Array]:
        """(C,) metres and (C,) degrees: each camera's expected error, as a root mean square."""
        metres, degrees = rms(np.array([each.distances(self.estimate) for each in self.samples]))
        return metres, degrees


def check_input(rig: RigDraft, references: References, poses_may_come: bool) -> None:
    """Refuse what cannot work before any footage is read. A bag may still bring poses."""
    references.check(rig)
    if len(rig.cameras) < 2:
        raise InputError("calibration compares cameras, so the rig needs two or more")
    posed = poses_may_come or any(camera.pose for camera in rig.cameras)
    _check_scale(references, posed)


def calibrate(
    rig: RigDraft,
    watched: Sequence[Watched],
    references: References,
    progress: Callable[[float], object] = float,
) -> Calibration:
    """Find what is missing and refine what is given, or raise `InputError` with what to do.

    `progress` is told the share of the work that is done.
    """
    clips, lenses = clips_of(watched), [lens_of(each) for each in watched]
    names = [each.camera.name for each in watched]
    poses = [None if references.ties_frame else _given_pose(each) for each in watched]
    _check_scale(references, any(poses))
    tie = Tie(references, rig, watched)
    try:
        height_m = references.height_m or TUNING.usual_height_m
        walk = solve_walk(names, clips, lenses, height_m, progress)
        found = _from_walk(rig, walk, poses, references, tie)
        _check_errors(names, found, any(lens is None for lens in lenses))
    except InputError as refusal:
        if not all(poses) or not all(lenses):
            raise
        return _from_coherence(rig, watched, clips, str(refusal))
    new = [ours is not given for ours, given in zip(found.estimate.lenses, lenses, strict=True)]
    given_s = np.array([each.camera.time_offset_s for each in watched])
    offsets_s = kept_in_step(walk.estimate.offsets_s, given_s, TUNING.same_offset_s)
    estimate = replace(found.estimate, offsets_s=offsets_s)
    return replace(found, estimate=estimate, new_lenses=np.array(new))


def _given_pose(watched: Watched) -> Pose | None:
    camera = watched.camera
    return camera.calibrated().pose if camera.pose and camera.intrinsics else camera.pose


def _check_scale(references: References, posed: bool) -> None:
    if not (references.gives_scale or (posed and not references.ties_frame)):
        raise InputError(
            "nothing gives the scale: add the walker's height with shoes, as in --height 1.78, "
            "or the distance between two cameras, as in --distance cam1 cam2 4.35"
        )


def _from_walk(
    rig: RigDraft,
    walk: WalkSolution,
    poses: Sequence[Pose | None],
    references: References,
    tie: Tie,
) -> Calibration:
    """Place the walk's cameras, and each of its samples in the same way."""
    posed = [camera for camera, pose in enumerate(poses) if pose]
    grid, notes = _own_grid(rig), []
    kept, random = np.zeros(len(poses), bool), np.random.default_rng(0)

    def scaled(estimate: Estimate) -> Estimate:
        return estimate.transformed(tie.scale(estimate))

    if references.ties_frame:
        estimate = scaled(walk.estimate).transformed(tie.frame(scaled(walk.estimate)))
        tie.check_marks(estimate)
        samples = [each.transformed(tie.frame(each, random)) for each in map(scaled, walk.samples)]
    elif posed:
        lenses = walk.estimate.lenses
        cameras = [Camera("", lenses[camera], pose) for camera, pose in enumerate(poses) if pose]
        given = Estimate.of(cameras, np.zeros(len(posed)))
        place, limits = _onto_given(walk, posed, given, not references.gives_scale)
        estimate, *samples = (place(scaled(each)) for each in (walk.estimate, *walk.samples))
        kept[posed] = np.less(estimate.subset(posed).distances(given), limits).all(axis=0)
    else:
        estimate = scaled(walk.estimate)
        points = tie.scale(walk.estimate).apply(walk.points)
        if grid and not holds_walk(grid, points):
            grid = None
            notes.append("the rig's volume is too small for the walk, and is replaced")
        estimate = estimate.transformed(frame_for_walk(estimate, points, grid))
        samples = [
            each.transformed(Similarity.level_fit(each.positions, estimate.positions))
            for each in map(scaled, walk.samples)
        ]
        if any(
            rig.document.get(key) for key in ("zones", "lines", "occluders", "priors", "robots")
        ):
            notes.append(
                "nothing ties the new frame to the one that the rig's zones and boxes were "
                "measured in: check them in the overlays, or calibrate with --mark or --tag"
            )
    frame = Similarity.between(walk.estimate, estimate, scaled=True)
    _check_height(references, frame.scale, bool(posed), notes)
    if kept.any():
        rotations, positions = estimate.rotations.copy(), estimate.positions.copy()
        rotations[kept], positions[kept] = (
            given.rotations[kept[posed]],
            given.positions[kept[posed]],
        )
        estimate = replace(estimate, rotations=rotations, positions=positions)
    volume = None if grid else walked_volume(estimate, frame.apply(walk.points))
    return Calibration(estimate, samples, kept, ~kept, "one person's walk", volume, notes)


def _onto_given(
    walk: WalkSolution, posed: list[int], given: Estimate, scaled: bool
) -> tuple[Placing, tuple[Array, Array]]:
    """How to place an estimate on given poses, and the metres and degrees that count as equal."""
    found = walk.estimate
    aligned = [each.transformed(Similarity.between(each, found, True)) for each in walk.samples]
    metres, degrees = 3 * rms(np.array([each.distances(found) for each in aligned]))[:, posed]
    # Real lenses and outlines have errors that no bootstrap shows, and those grow with the misses.
    angles = (TUNING.same_pose_misses * walk.misses_px / found.focal_px)[posed]
    ranges_m = np.linalg.norm(found.positions[posed] - walk.points.mean(axis=0), axis=1)
    limits = np.maximum(metres, angles * ranges_m), np.maximum(degrees, np.degrees(angles))
    sound = agreeing(found.subset(posed), given, limits)

    def place(estimate: Estimate) -> Estimate:
        own = estimate.subset(posed)
        if 2 * len(sound) >= len(posed):
            frame = Similarity.between(own.subset(sound), given.subset(sound), scaled=True)
        else:
            frame = by_rough_poses(own, given, scaled)
        return estimate.transformed(frame)

    return place, limits


def _check_height(references: References, scale: float, posed: bool, notes: list[str]) -> None:
    """The walker's height under the final scale must be believable, and agree with `--height`."""
    height_m = scale * (references.height_m or TUNING.usual_height_m)
    source = "the given poses" if posed else "the marks" if references.marks else "the distance"
    if not 0.8 <= height_m <= 2.5:
        raise InputError(
            f"by {source}, the walker is {height_m:.2f} m tall: are all lengths metres?"
        )
    if references.height_m and abs(scale - 1) > TUNING.max_scale_conflict:
        problem = f"by {source}, the walker is {height_m:.2f} m tall, not {references.height_m:g} m"
        if not posed:
            raise InputError(f"{problem}: measure again, or give only one of them")
        notes.append(f"{problem}; the poses' scale is kept")


def _check_errors(names: Sequence[str], found: Calibration, lenses_unknown: bool) -> None:
    metres, degrees = found.errors()
    worst = int(np.maximum(metres / TUNING.max_error_m, degrees / TUNING.max_error_deg).argmax())
    if not (metres[worst] <= TUNING.max_error_m and degrees[worst] <= TUNING.max_error_deg):
        raise InputError(
            f"the walk fixes {names[worst]} only to {100 * metres[worst]:.0f} cm and "
            f"{degrees[worst]:.1f}°. Walk for longer, in loops through all of its view"
            + ", or calibrate the lenses with `fg3d lens`"
            * lenses_unknown
        )


def _from_coherence(
    rig: RigDraft, watched: Sequence[Watched], clips: Sequence[Clip], why_no_walk: str
) -> Calibration:
    given, names = given_estimate(watched), [each.camera.name for each in watched]
    volume = None if (grid := _own_grid(rig)) else guess_volume(given.cameras(names))
    grid = grid or as_grid(volume or {})
    for name, clip in zip(names, clips, strict=True):
        if not any(clip.outlines):
            raise InputError(f"{name} saw nobody: record people who move in every camera's view")
    diagnosis = diagnose(clips, given, grid, errors=True)
    posed = [camera for repair in diagnosis.pose_repairs for camera in repair.cameras]
    if posed and len(names) < 3:
        raise InputError(
            f"{' and '.join(names)} disagree, and of two cameras either may be wrong. One person's "
            f"walk can tell, but {why_no_walk}"
        )
    agreement = measure_agreement(grid, clips, diagnosis.estimate, rig.file.occluders)
    if agreement is None or agreement.outliers or agreement.explained < TUNING.min_explained:
        wrong = ", ".join(names[camera] for camera in agreement.outliers) if agreement else ""
        raise InputError(
            f"{wrong or 'the cameras'} could not be brought to agree, starting from the given "
            f"poses. One person's walk needs none, but {why_no_walk}"
        )
    estimate = diagnosis.estimate
    kept = ~np.isin(np.arange(len(names)), posed)
    new = np.array([a is not b for a, b in zip(estimate.lenses, given.lenses, strict=True)])
    method = "the silhouettes' coherence, since the footage is no usable walk of one person"
    return Calibration(estimate, diagnosis.samples, kept, new, method, volume)


def _own_grid(rig: RigDraft) -> Grid | None:
    """The rig's volume, unless that is the placeholder of `fg3d init`."""
    return None if rig.grid == as_grid(guess_volume([])) else rig.grid
