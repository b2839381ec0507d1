"""A rig as the rest of the program sees it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fg_core.calibration.checked import compose
from fg_core.calibration.conventions import Axes, converted
from fg_core.calibration.ros import intrinsics_from_info, pose_from_transform, rectification
from fg_core.camera import Camera, Intrinsics, Pose
from fg_core.capture import CaptureMode
from fg_core.errors import InputError
from fg_core.footage import is_live, list_files
from fg_core.grid import Grid
from fg_core.placement import check_placement
from fg_core.regions import Box, Priors
from fg_core.rig.robot_entry import RobotEntry
from fg_core.settings import CameraSettings, Settings
from fg_core.validation import within
from fg_core.zone import Line, Zone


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
    # A stream's URL may hold a password.
    source: str | None = field(default=None, repr=False)
    masks: str | None = field(default=None, repr=False)
    topic: str | None = None
    background: str | None = field(default=None, repr=False)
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
    rectification: Pose | None = None
    """From the optical frame to that of the rectified images, if a calibration file gave it."""
    axes: Axes | None = None
    """The axes of the camera's frame, if the rig file states them. `pose` is always optical."""
    time_offset_s: float = 0.0
    """Added to the camera's stamps, to put them on the clock that all cameras share."""
    capture: CaptureMode = field(default_factory=CaptureMode)
    """How to open `source` or `masks`, if it is a device."""
    autorotate: bool | None = None
    """Whether videos are turned as their rotation metadata says. None: unless only the unturned
    frames have the calibrated shape."""

    @property
    def time_offset_ns(self) -> int:
        return round(self.time_offset_s * 1e9)

    def check_files(self) -> None:
        """Raise `InputError` unless its recordings are on this machine."""
        for key in ("source", "masks", "background", "roi"):
            if (address := getattr(self, key)) and not is_live(address):
                with within(f"{self.name}: {key}"):
                    list_files(Path(address))

    def calibrated(
        self, info: Any = None, transform: Any = None, grid: Grid | None = None
    ) -> Camera:
        """The camera model, checked against `grid` if there is one.

        What the rig file leaves out comes from a CameraInfo message, and from the Transform of
        the camera's frame in the world frame.
        """
        intrinsics, pose, turn = self.intrinsics, self.pose, self.rectification
        if (intrinsics is None and info is None) or (pose is None and transform is None):
            raise InputError(f"{self.name} takes its calibration from ROS: give a bag or run live")
        with within(self.name):
            pose = pose or converted(pose_from_transform(transform), axes=self.axes)
            if intrinsics is None:
                intrinsics = intrinsics_from_info(info, self.rectified)
                turn = rectification(info.r) if self.rectified else None
        camera = Camera(self.name, intrinsics, compose(turn, pose) if turn else pose)
        if grid:
            check_placement(camera, grid, axes_stated=self.axes is not None)
        return camera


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
    lines: tuple[Line, ...] = ()
    starts_empty: bool = False
    """The user vouches that recordings begin with nobody in the room. Never true of live input."""
    robots: tuple[RobotEntry, ...] = ()
    """File names are absolute."""

    def files(self) -> list[str]:
        """Everything that the cameras and the robots read."""
        robots = [name for robot in self.robots for name in robot.files.values()]
        return files_of(self.cameras) + robots


def files_of(cameras: Iterable[RigCamera]) -> list[str]:
    """The recordings, devices, streams, ROI images and saved models that cameras read."""
    names = [(c.source, c.masks, c.background, c.roi, c.model) for c in cameras]
    return [name for row in names for name in row if name]
