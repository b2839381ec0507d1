"""From a camera's `intrinsics` and `pose` keys to checked numbers."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fg_core.calibration.checked import make_intrinsics, make_pose, numbers, pose_at
from fg_core.calibration.conventions import converted
from fg_core.calibration.files import CalibrationRecord, choose, read_calibration
from fg_core.calibration.marks import pose_from_marks
from fg_core.calibration.ros import intrinsics_from_info, rectification
from fg_core.calibration.tuning import TUNING
from fg_core.camera import Intrinsics, Pose
from fg_core.documents import user_path
from fg_core.errors import InputError
from fg_core.footage import check_not_url, is_live, recorded_size
from fg_core.rig.schema import CameraEntry, Conventions, IntrinsicsEntry, PoseEntry
from fg_core.validation import quoted, within


def located(name: str, folder: Path) -> Path:
    """A file that a rig in `folder` names, also if it was typed on Windows."""
    return folder / user_path(name.replace("\\", "/"))


def is_rectified(camera: CameraEntry) -> bool:
    """As stated, or as image_proc's topic names say."""
    if camera.rectified is None:
        return "/image_rect" in (camera.topic or "")
    return camera.rectified


class Calibrations:
    """Resolves the cameras of one rig, reading each calibration file once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read = cache(read_calibration)

    def lens(self, camera: CameraEntry) -> tuple[Intrinsics | None, Pose | None]:
        """The intrinsics, and the rectifying rotation if they are those of rectified images."""
        entry = camera.intrinsics
        if entry is None:
            return None, None
        with within("intrinsics"):
            record = self._record(camera, entry)
        stated = entry.model_dump(include={"K", "model", "D"}, exclude_none=True)
        record = replace(record, **stated)
        with within(f"intrinsics ({entry.file})" if entry.file else "intrinsics"):
            turn = None
            if is_rectified(camera) and record.info is not None:
                return intrinsics_from_info(record.info, True), rectification(record.info.r)
            if is_rectified(camera) and record.P is not None:
                record = replace(record, K=numbers(record.P, "P", 3, 4)[:, :3], model=None, D=None)
                turn = None if record.rectification is None else rectification(record.rectification)
            elif camera.rectified and record.D is not None and numbers(record.D, "D").any():
                raise InputError(
                    "rectified images need a projection_matrix, or their own K and no D"
                )
            size = self._size(camera, entry, record)
            return make_intrinsics(size, record.K, record.model, record.D), turn

    def pose(
        self, camera: CameraEntry, conventions: Conventions, lens: Intrinsics | None
    ) -> Pose | None:
        """In metres, for the optical frame, with z up. None for `tf` or no pose."""
        entry = camera.pose
        if entry is None or entry.tf:
            return None
        with within("pose"):
            record = self._record(camera, entry)
        with within(f"pose ({entry.file})" if entry.file else "pose"):
            if entry.file and record.translation is None:
                raise InputError("the file holds no pose")
            if entry.file:
                pose = make_pose(record.rotation, record.translation)
            elif entry.marks is not None:
                if lens is None:
                    raise InputError("marks need the camera's `intrinsics` in the rig file")
                return converted(
                    pose_from_marks(entry.marks, lens), conventions.units, conventions.up
                )
            elif entry.R is not None:
                pose = make_pose(entry.R, entry.t)
            else:
                pose = pose_at(_listed(entry.position, "xyz"), _listed(entry.orientation, "xyzw"))
        return converted(pose, conventions.units, conventions.up, conventions.axes)

    def autorotate(self, camera: CameraEntry) -> bool | None:
        """As stated, or as the tool that calibrated the camera read its videos."""
        if camera.autorotate is not None or camera.intrinsics is None:
            return camera.autorotate
        return self._record(camera, camera.intrinsics).autorotate

    def _record(self, camera: CameraEntry, entry: IntrinsicsEntry | PoseEntry) -> CalibrationRecord:
        if entry.file is None:
            return CalibrationRecord()
        check_not_url(entry.file, self._folder)
        path = located(entry.file, self._folder)
        records = self._read(path)
        with within(path):
            return choose(records, camera.name, camera.topic, entry.camera)

    def _size(self, camera: CameraEntry, entry: IntrinsicsEntry, record: CalibrationRecord) -> Any:
        """The size of the calibrated images: as stated, in the file, or that of the footage."""
        if entry.width is not None and entry.height is not None:
            size = [entry.width, entry.height]
            if record.size is not None and list(numbers(record.size, "size")) != size:
                raise InputError("the file states another size: leave out width and height")
            return size
        if record.size is not None:
            return record.size
        centre = numbers(record.K, "K", 3, 3)[:2, 2]
        for name in (camera.source, camera.masks, camera.background):
            if name and not is_live(name) and (seen := recorded_size(located(name, self._folder))):
                offset = centre / seen - 0.5
                central = np.abs(offset).min() < TUNING.centre_offset_share
                if not centre.any() or central or offset.prod() < 0:
                    return seen
        raise InputError("state the width and height of the images that were calibrated")


def _listed(value: Any, keys: str) -> Any:
    """A list, from one or from a message's named fields."""
    if not isinstance(value, Mapping):
        return value
    if set(value) != set(keys):
        raise InputError(f"{quoted(dict(value))} should have the keys {', '.join(keys)}")
    return [value[key] for key in keys]
