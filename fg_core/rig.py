"""The rig file: one site, for offline runs and ROS alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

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

    def calibrated(self) -> Camera:
        """The camera model, if the rig file holds all of it."""
        if self.intrinsics is None or self.pose is None:
            raise InputError(f"{self.name} takes its calibration from ROS: give a bag or run live")
        return Camera(self.name, self.intrinsics, self.pose)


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
