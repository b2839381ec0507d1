"""The cameras that calibration files describe, as entries of a first rig file."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fg_core.calibration.checked import make_intrinsics, make_pose, numbers
from fg_core.calibration.conventions import Units, converted, likely_up
from fg_core.calibration.files import CalibrationRecord, read_calibration
from fg_core.camera import Camera, Intrinsics, Pose
from fg_core.errors import InputError
from fg_core.rig.entries import safe_name
from fg_core.rig.schema import MISSING
from fg_core.validation import within
from fg_setup.drafting.proposal import Proposal, relative_name

MAX_DISTANCE_M = 100
"""A camera that is further than this from the origin has its pose in millimetres."""
AT_ORIGIN_SHARE = 0.15
"""A camera that is nearer the origin than this share of the furthest is taken to define it."""


@dataclass(eq=False)
class CalibratedCamera:
    """One camera of the calibration files: its lens and pose may be in two."""

    name: str
    lens: CalibrationRecord
    lens_file: Path
    pose: CalibrationRecord | None = None
    pose_file: Path | None = None

    @property
    def names(self) -> list[str]:
        """Its name in the rig, and those in its file."""
        return [self.name, *self.lens.names]

    def keys(self, folder: Path, default_pose: str = MISSING) -> dict[str, Any]:
        """`intrinsics` and `pose`, as references to the files from a rig in `folder`."""
        keys = {"intrinsics": _reference(self.lens, self.lens_file, folder), "pose": default_pose}
        if self.pose and self.pose_file:
            keys["pose"] = _reference(self.pose, self.pose_file, folder)
        return keys


def calibrated_cameras(paths: list[Path], proposal: Proposal) -> list[CalibratedCamera]:
    """The files' cameras or, if some have a pose, only those."""
    cameras = _cameras(paths)
    for camera in cameras:
        with within(camera.lens_file):
            _lens(camera.lens)
    posed = [camera for camera in cameras if camera.pose]
    if posed and (others := [camera.name for camera in cameras if not camera.pose]):
        proposal.notes.append(f"Left out, having no pose: {', '.join(others)}.")
    return posed or cameras


def add_poses(cameras: list[CalibratedCamera], proposal: Proposal) -> None:
    """State the poses' units and up axis in the rig, and a volume in their view."""
    poses = []
    for camera in cameras:
        if camera.pose:
            with within(camera.pose_file):
                poses.append(make_pose(camera.pose.rotation, camera.pose.translation))
    placed = zip(cameras, _in_our_world(poses, proposal), strict=False)
    proposal.add_volume([Camera(each.name, _lens(each.lens), pose) for each, pose in placed])


def _cameras(paths: list[Path]) -> list[CalibratedCamera]:
    """Named as in the file or, where that is not distinct, after the file or its folder."""
    records = [(record, path) for path in paths for record in read_calibration(path)]
    lenses = [(record, path) for record, path in records if record.K is not None]
    if not lenses:
        raise InputError("these files hold poses but no intrinsics: add the file that has them")
    for names in (
        [record.names[0] if record.names else "" for record, _ in lenses],
        [path.stem for _, path in lenses],
        [path.absolute().parent.name for _, path in lenses],
        [str(number + 1) for number in range(len(lenses))],
    ):
        if all(names) and max(Counter(safe_name(name).lower() for name in names).values()) == 1:
            break
    found = []
    for name, (lens, path) in zip(names, lenses, strict=True):
        found.append(each := CalibratedCamera(safe_name(name), lens, path))
        apart = [
            (record, other)
            for record, other in records
            if record.K is None
            and record.names == lens.names
            and (lens.names or other.parent == path.parent)
        ]
        if lens.translation is not None:
            each.pose, each.pose_file = lens, path
        elif len(apart) == 1:
            each.pose, each.pose_file = apart[0]
    return found


def _lens(record: CalibrationRecord) -> Intrinsics:
    """Good enough to guess a volume with, even if the file holds no image size."""
    about = (2 * numbers(record.K, "K", 3, 3)[:2, 2] + 1).round()
    return make_intrinsics(record.size or about, record.K, record.model, record.D)


def _in_our_world(poses: list[Pose], proposal: Proposal) -> list[Pose]:
    """Guess the units and the up axis, and state them in the rig."""
    if not poses:
        return []
    distances = [float(np.linalg.norm(pose.t)) for pose in poses]
    units: Units = "mm" if max(distances) > MAX_DISTANCE_M else "m"
    up = likely_up(poses)
    proposal.data["calibration"] = {"units": units, "up": up}
    proposal.notes.append(
        f"The poses look as if they are in {units}, with {up} up. If not, change `calibration`."
    )
    if min(distances) < AT_ORIGIN_SHARE * max(distances):
        proposal.notes.append(
            "The origin is at a camera. Tracking needs poses in a world with a level floor."
        )
    return [converted(pose, units, up) for pose in poses]


def _reference(record: CalibrationRecord, path: Path, folder: Path) -> Any:
    name = relative_name(path, folder)
    return {"file": name, "camera": record.names[0]} if len(read_calibration(path)) > 1 else name
