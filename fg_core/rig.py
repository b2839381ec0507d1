"""The rig file: one site, for offline runs and ROS alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from fg_core.calibration.checked import compose
from fg_core.calibration.ros import intrinsics_from_info, pose_from_transform, rectification
from fg_core.camera import Camera, Intrinsics, Pose
from fg_core.errors import InputError
from fg_core.grid import Grid
from fg_core.regions import Box, Priors
from fg_core.settings import CameraSettings, Settings
from fg_core.validation import validate
from fg_core.zone import Zone


@dataclass(frozen=True, eq=False)
class RigCamera:
    """One entry of `cameras`. File names are absolute; devices and streams are as written."""

    name: str
    settings: CameraSettings
    """The rig's camera settings, with this camera's own on top."""
    intrinsics: Intrinsics | None
    """None if CameraInfo supplies them."""
    pose: Pose | None
    """None if TF supplies it."""
    source: str | None = None
    masks: str | None = None
    topic: str | None = None
    background: str | None = None
    roi: str | None = None
    """An image that is black where the camera is to be ignored."""
    model: str | None = None
    """Where the background model is saved, and loaded from at start-up if it exists."""
    frame: str | None = None
    """The optical frame in TF; by default that of the image's header."""
    host: str | None = None
    camera_info: str | None = None
    """The CameraInfo topic; by default the one beside `topic`."""
    rectified: bool = False

    def calibrated(self, info: Any = None, transform: Any = None) -> Camera:
        """The camera model. What the rig file leaves out comes from a CameraInfo message, and
        from the Transform of the optical frame in the world frame."""
        intrinsics, pose = self.intrinsics, self.pose
        if (intrinsics is None and info is None) or (pose is None and transform is None):
            raise InputError(f"{self.name} takes its calibration from ROS: give a bag or run live")
        pose = pose or pose_from_transform(transform)
        if intrinsics is None:
            intrinsics = intrinsics_from_info(info, self.rectified)
            if self.rectified:
                pose = compose(rectification(info.r), pose)
        return Camera(self.name, intrinsics, pose)


@dataclass(frozen=True, eq=False)
class Rig:
    """A checked rig file."""

    grid: Grid
    cameras: tuple[RigCamera, ...]
    settings: Settings = field(default_factory=Settings)
    fps: float | None = None
    world_frame: str = "world"
    occluders: tuple[Box, ...] = ()
    priors: Priors = field(default_factory=Priors)
    zones: tuple[Zone, ...] = ()


def load_rig(path: str | Path, overrides: Mapping[str, Any] | None = None) -> Rig:
    """Read a rig file. `overrides` maps keys such as `fusion.min_views` to values."""
    path = Path(path).absolute()
    data = YAML(typ="safe").load(path)
    settings = validate(Settings, data.get("settings", {}), overrides)
    volume = data["volume"]
    cameras = []
    for entry in data["cameras"]:
        lens, pose = entry["intrinsics"], entry["pose"]
        files = {
            k: str(path.parent / entry[k]) for k in ("source", "masks", "background") if k in entry
        }
        intrinsics = Intrinsics(
            lens["width"], lens["height"], np.array(lens["K"]), lens["model"], np.array(lens["D"])
        )
        placed = Pose(np.array(pose["R"]), np.array(pose["t"]))
        cameras.append(RigCamera(entry["name"], settings.camera, intrinsics, placed, **files))
    return Rig(
        Grid.spanning(tuple(volume["min"]), tuple(volume["max"]), volume["voxel_size"]),
        tuple(cameras),
        settings,
        data.get("fps"),
        occluders=tuple(validate(Box, box) for box in data.get("occluders", ())),
        priors=validate(Priors, data.get("priors", {})),
        zones=tuple(validate(Zone, zone) for zone in data.get("zones", ())),
    )
