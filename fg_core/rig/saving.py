"""A rig as the data of a rig file that needs no calibration files."""

import os
from typing import Any

from fg_core.calibration.checked import compose
from fg_core.redaction import redacted_address
from fg_core.rig.robot_entry import RobotEntry
from fg_core.rig.schema import VERSION
from fg_core.rig.site import Rig, RigCamera

_TEXT_KEYS = (
    "source",
    "masks",
    "topic",
    "camera_info",
    "background",
    "roi",
    "model",
    "frame",
    "host",
)


def rig_document(rig: Rig) -> dict[str, Any]:
    """Plain data that `load_rig` reads as `rig`, with every setting, but with no passwords."""
    shared = rig.settings.camera.model_dump(mode="json")
    return {
        "version": VERSION,
        "volume": {
            "min": [float(value) for value in rig.grid.origin],
            "max": rig.grid.end.round(9).tolist(),
            "voxel_size": rig.grid.voxel_size,
        },
        "fps": rig.fps,
        "starts_empty": rig.starts_empty,
        "world_frame": rig.world_frame,
        "settings": rig.settings.model_dump(mode="json"),
        "cameras": [_camera_entry(camera, shared) for camera in rig.cameras],
        "occluders": [box.model_dump(mode="json") for box in rig.occluders],
        "priors": rig.priors.model_dump(mode="json"),
        "zones": [zone.model_dump(mode="json", exclude_none=True) for zone in rig.zones],
        "lines": [line.model_dump(mode="json", by_alias=True) for line in rig.lines],
        "robots": [_robot_entry(robot) for robot in rig.robots],
    }


def _without_password(name: str) -> str:
    return name if os.path.lexists(name) else redacted_address(name)


def _robot_entry(robot: RobotEntry) -> dict[str, Any]:
    return robot.with_paths(redacted_address).model_dump(mode="json", exclude_none=True)


def _camera_entry(camera: RigCamera, shared: dict[str, Any]) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": camera.name}
    entry |= {
        key: _without_password(value) for key in _TEXT_KEYS if (value := getattr(camera, key))
    }
    if capture := camera.capture.model_dump(exclude_none=True):
        entry["capture"] = capture
    if camera.autorotate is not None:
        entry["autorotate"] = camera.autorotate
    if camera.time_offset_s:
        entry["time_offset_s"] = camera.time_offset_s
    if lens := camera.intrinsics:
        entry["intrinsics"] = {
            "width": lens.width,
            "height": lens.height,
            "K": lens.K.tolist(),
            "model": lens.model,
            "D": lens.D.tolist(),
        }
    else:
        entry["rectified"] = camera.rectified
    if pose := camera.pose:
        pose = compose(camera.rectification, pose) if camera.rectification else pose
        entry["pose"] = {"R": pose.R.tolist(), "t": pose.t.tolist(), "axes": "optical"}
    else:
        entry["pose"] = {"tf": True, "axes": camera.axes}
    own = camera.settings.model_dump(mode="json")
    if differing := {key: value for key, value in own.items() if value != shared[key]}:
        entry["settings"] = differing
    return entry
