"""Is this rig sound? The findings and pictures of `fg3d check`."""

import itertools
import math
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from fg_core.arrays import Image
from fg_core.calibration.conventions import likely_up
from fg_core.camera import Camera
from fg_core.placement import share_seen
from fg_core.rig import Rig
from fg_setup.agreement import MIN_EXPLAINED, Agreement, Verdict, coarse
from fg_setup.pictures import coverage, overlay
from fg_tools.cameras import open_stage
from fg_tools.sources import read_frames
from fg_tools.sources.footage import Footage
from fg_tools.writers.folder import Folder, write_png
from fg_tracking import Zones
from fg_view.pictures import drawing
from fg_volumetric import count_views

SAMPLE_EVERY_S = 0.4
ENOUGH_INSTANTS = 40
OVERLAY_WIDTH = 960
SHEET_WIDTH = 1600


@dataclass
class Findings:
    """A problem makes results wrong. A note is what could not be checked, or looks odd."""

    known_fraction: float = 0.0
    cameras: dict[str, dict[str, Any]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check(rig: Rig, footage: Footage | None, duration_s: float, folder: Folder) -> Findings:
    """Check a calibrated rig, against its footage if there is any, and draw it into `folder`."""
    Zones(rig.zones, rig.grid, rig.occluders)
    cameras = [camera.calibrated() for camera in rig.cameras]
    grid = coarse(rig.grid, 2_000_000)
    views = count_views(grid, cameras, rig.occluders)
    findings = Findings(round(float(np.mean(views >= rig.settings.fusion.min_views)), 4))
    _check_geometry(rig, cameras, findings)

    images: list[Image | None] = [
        next(read_frames(camera.background), (0, None))[1] if camera.background else None
        for camera in rig.cameras
    ]
    masks: list[Image | None] = [None] * len(cameras)
    verdict = _watch(footage, cameras, duration_s, images, masks) if footage else None
    if verdict:
        _report_agreement(verdict, findings)
    elif footage:
        findings.notes.append(
            f"no two cameras saw foreground within {duration_s:g} s, so they were not compared: "
            "have someone walk through the volume, or raise --duration"
        )
    else:
        findings.notes.append(
            "the cameras were not compared: give --bag with someone walking about"
        )

    folder.open()
    write_png(
        folder.claim("coverage.png"),
        coverage(rig, grid, views, verdict.disagreeing if verdict else ()),
    )
    _write_overlays(rig, cameras, images, masks, folder)
    folder.summarise({"status": "complete", **vars(findings)})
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


def _watch(
    footage: Footage,
    cameras: list[Camera],
    duration_s: float,
    images: list[Image | None],
    masks: list[Image | None],
) -> Verdict | None:
    """Compare the cameras. `images` and `masks` get each one's frame with the most foreground."""
    rig = footage.rig
    stages = [open_stage(camera) for camera in rig.cameras]
    agreement = Agreement(rig.grid, cameras, rig.occluders)
    sampled_s, most = -math.inf, [-1] * len(cameras)
    with closing(footage.until(duration_s)) as sets:
        for shots in sets:
            seen = [
                stage.classify(shot.image, shots.time_s) if shot else None
                for stage, shot in zip(stages, shots.items, strict=True)
            ]
            views = [
                stage.finish(each, None) if each else None
                for stage, each in zip(stages, seen, strict=True)
            ]
            if abs(shots.time_s - sampled_s) < SAMPLE_EVERY_S:
                continue
            sampled_s = shots.time_s
            agreement.add([each.evidence if each else None for each in seen])
            for index, (shot, view) in enumerate(zip(shots.items, views, strict=True)):
                if shot and view and (area := cv2.countNonZero(view.mask)) > most[index]:
                    most[index], images[index], masks[index] = area, shot.image, view.mask
            if len(agreement) >= ENOUGH_INSTANTS:
                break
    return agreement.verdict() if len(agreement) else None


def _report_agreement(verdict: Verdict, findings: Findings) -> None:
    for name, loss in verdict.losses.items():
        findings.cameras[name]["disagreement"] = round(loss, 3)
        if name in verdict.disagreeing:
            degrees = verdict.disagreeing[name]
            advice = (
                f"It seems to point {degrees:.1f}° away from its calibration: find its pose again"
                if degrees
                else "Check its calibration, that its footage is its own and in step, and that "
                "furniture which hides its view is under `occluders`"
            )
            findings.problems.append(
                f"{name} disagrees with the rest: it misses {loss:.0%} of what they agree on. "
                f"{advice}"
            )
    if verdict.explained < MIN_EXPLAINED:
        findings.problems.append(
            f"only {verdict.explained:.0%} of the silhouettes fit one shape in the volume. Check "
            "the overlays, that the footage is in step, and that the volume holds what moves"
        )


def _write_overlays(
    rig: Rig,
    cameras: list[Camera],
    images: list[Image | None],
    masks: list[Image | None],
    folder: Folder,
) -> None:
    folder.claim("overlays").mkdir()
    columns = math.ceil(math.sqrt(len(cameras)))
    width, tiles = SHEET_WIDTH // columns - drawing.GAP, []
    for camera, image, mask in zip(cameras, images, masks, strict=True):
        write_png(
            folder.path / "overlays" / f"{camera.name}.png",
            overlay(rig, camera, image, mask, OVERLAY_WIDTH),
        )
        tiles.append(overlay(rig, camera, image, mask, width))
    caption = "the blue grid should lie on the floor, and on the same spots in every view"
    write_png(
        folder.claim("overview.png"),
        drawing.page("Overlays", caption, [drawing.tiled(tiles, columns)]),
    )
