"""Is this rig sound? The findings of `fg3d check`."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.calibration.conventions import likely_up
from fg_core.camera import Camera
from fg_core.placement import share_seen
from fg_core.rig import Rig
from fg_core.robots import Robots
from fg_setup.agreement import coarse, measure_agreement
from fg_setup.coherence import Diagnosis, diagnose
from fg_setup.estimate import Estimate
from fg_setup.marks import mark_errors
from fg_setup.tuning import TUNING
from fg_setup.watching import Watched, clips_of, given_estimate
from fg_tracking import RoomMonitor
from fg_volumetric import count_views

_REPAIR = "`fg3d calibrate` repairs that"


@dataclass
class Findings:
    """A problem makes results wrong. A note is what could not be checked, or looks odd."""

    known_fraction: float = 0.0
    cameras: dict[str, dict[str, Any]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    suspects: list[str] = field(default_factory=list)
    """The cameras that the problems name."""


def check(rig: Rig, watched: Sequence[Watched], marks: Mapping[str, Array]) -> Findings:
    """Check a calibrated rig, against what its cameras showed if they were watched.

    `marks` has (N, 5) rows of x, y, z, column and row for the cameras that were placed by marks.
    """
    RoomMonitor(rig.grid, rig.zones, rig.lines, rig.occluders)  # Refuses zones that cannot work.
    Robots(rig.robots, rig.world_frame)  # Refuses a URDF or states that cannot be read.
    cameras = [camera.calibrated() for camera in rig.cameras]
    views = count_views(coarse(rig.grid, TUNING.coverage_voxels), cameras, rig.occluders)
    findings = Findings(round(float(np.mean(views >= rig.settings.fusion.min_views)), 4))
    _check_geometry(rig, cameras, findings)
    for camera in cameras:
        if camera.name in marks:
            _check_marks(camera, marks[camera.name], findings)
    for each in watched:
        name = each.camera.name
        if each.stale_background:
            findings.suspects.append(name)
            findings.problems.append(
                f"{name} has moved since its background was recorded: record the empty room again"
            )
        if each.clip is None:
            findings.suspects.append(name)
            findings.problems.append(f"{name} saw nothing: is it covered, dark or frozen?")
    seeing = [each for each in watched if each.clip is not None]
    if not watched:
        findings.notes.append(
            "the cameras were not compared: give --bag with someone walking about"
        )
    elif len(seeing) < 2 or not _compare(rig, seeing, findings):
        findings.notes.append(
            "no two cameras saw foreground at one time, so they were not compared: have someone "
            "walk through the volume, or raise --duration"
        )
    return findings


def _check_geometry(rig: Rig, cameras: list[Camera], findings: Findings) -> None:
    for camera in cameras:
        findings.cameras[camera.name] = {
            "position": camera.pose.position.round(3).tolist(),
            "sees": round(share_seen(camera, rig.grid, 32), 3),
            "disagreement": None,
        }
    least = rig.settings.fusion.min_views
    if not findings.known_fraction:
        findings.problems.append(
            f"no part of the volume is seen by {least} cameras, so all is unknown"
        )
    elif findings.known_fraction < 0.5:
        findings.notes.append(
            f"most of the volume is seen by fewer than {least} cameras: see coverage.png"
        )
    for one, other in itertools.combinations(cameras, 2):
        if np.allclose(one.pose.R, other.pose.R) and np.allclose(one.pose.t, other.pose.t):
            findings.problems.append(
                f"{one.name} and {other.name} have the same pose: was one copied?"
            )
    if len(cameras) > 2 and (up := likely_up([camera.pose for camera in cameras])) != "z":
        findings.notes.append(
            f"the cameras are mounted as if {up} were up. If the floor grid does not lie on the "
            "floor in the overlays, set `up` under `calibration`"
        )


def _check_marks(camera: Camera, marks: Array, findings: Findings) -> None:
    residuals_px, error_m = mark_errors(camera, marks)
    findings.cameras[camera.name]["mark_residuals_px"] = residuals_px.round(2).tolist()
    if error_m > TUNING.max_marks_error_m:
        findings.notes.append(
            f"the marks fix {camera.name} only to about {100 * error_m:.0f} cm: spread them over "
            "its whole view, or refine the rig with `fg3d calibrate`"
        )


def _compare(rig: Rig, watched: Sequence[Watched], findings: Findings) -> bool:
    """Add what the silhouettes show to `findings`. False if there was nothing to compare."""
    clips, given = clips_of(watched), given_estimate(watched)
    names = [each.camera.name for each in watched]
    agreement = measure_agreement(rig.grid, clips, given, rig.occluders)
    diagnosis = diagnose(clips, given, rig.grid)
    for name, share in zip(names, agreement.disagreement if agreement else (), strict=False):
        findings.cameras[name]["disagreement"] = round(share, 3)
    if diagnosis.repairs:
        agreement = measure_agreement(rig.grid, clips, diagnosis.estimate, rig.occluders)
    if agreement is None:
        return False
    # A repair that leaves a camera at odds with the rest has not found what is wrong with it.
    hopeless = agreement.explained < TUNING.min_explained
    if not hopeless:
        _name_faults(names, given, diagnosis, agreement.outliers, findings)
    for camera in agreement.outliers:
        findings.suspects.append(names[camera])
        findings.problems.append(
            f"{names[camera]} disagrees with the rest: it misses "
            f"{agreement.disagreement[camera]:.0%} of what they agree on. Check its calibration, "
            "that its footage is its own, and that furniture which hides its view is under "
            "`occluders`"
        )
    for name, share in zip(names, agreement.disagreement, strict=True):
        if TUNING.max_disagreement / 2 < share <= TUNING.max_disagreement:
            findings.notes.append(
                f"{name} misses {share:.0%} of what the others agree on. If furniture hides its "
                "view, list that under `occluders`"
            )
    if hopeless:
        findings.problems.append(
            f"only {agreement.explained:.0%} of the silhouettes fit one shape in the volume. Check "
            "the overlays, that the footage is in step, and that the volume holds what moves"
        )
    return True


def _name_faults(
    names: list[str], given: Estimate, diagnosis: Diagnosis, outliers: list[int], findings: Findings
) -> None:
    """A problem for each fault that the repairs show, with its size; a note if it is slight."""

    def add(serious: bool, text: str, *suspects: str) -> None:
        (findings.problems if serious else findings.notes).append(text)
        findings.suspects += suspects * bool(serious)

    found, gains = diagnosis.estimate, np.zeros(len(names))
    metres, degrees = found.distances(given)
    late_s, zoom = found.offsets_s - given.offsets_s, given.focal_px / found.focal_px - 1
    for repair in diagnosis.pose_repairs:
        gains[repair.cameras] += repair.gain
    serious = (gains > TUNING.serious_gain) | (degrees > TUNING.serious_turn_deg)
    together = any(each.fault == "all poses" or len(names) < 3 for each in diagnosis.pose_repairs)
    if together:
        add(
            bool(serious.any()),
            f"the poses do not fit each other: they seem up to {100 * metres.max():.0f} cm and "
            f"{degrees.max():.1f}° off. {_REPAIR}, best from one person's walk",
        )
    for camera, name in enumerate(names):
        if camera in outliers:
            continue
        if not together and degrees[camera] > TUNING.least_turn_deg:
            centimetres = round(100 * metres[camera])
            moved = f", and to stand {centimetres} cm from it" if centimetres else ""
            add(
                serious[camera],
                f"{name} disagrees with the rest: it seems to point {degrees[camera]:.1f}° away "
                f"from its calibration{moved}. {_REPAIR}",
                name,
            )
        if abs(late_s[camera]) > TUNING.min_offset_s:
            add(
                abs(late_s[camera]) > TUNING.serious_offset_s,
                f"{name} is out of step: its footage starts {abs(late_s[camera]):.2f} s "
                f"{'late' if late_s[camera] > 0 else 'early'}, or its clock is off by that. Set "
                f"its time_offset_s to {found.offsets_s[camera]:.2f}; `fg3d calibrate` does so",
                name,
            )
        if abs(zoom[camera]) > TUNING.min_focal_error:
            add(
                True,
                f"{name} has a wrong focal length: it seems {abs(zoom[camera]):.0%} too "
                f"{'long' if zoom[camera] > 0 else 'short'}. Was it zoomed, or calibrated in "
                "another mode? Calibrate it with `fg3d lens`",
                name,
            )
