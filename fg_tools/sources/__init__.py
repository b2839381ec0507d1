"""Frames from videos, images, folders, globs, devices and streams."""

from fg_tools.sources.base import DEFAULT_FPS, Source
from fg_tools.sources.cameras import open_camera, open_cameras, open_source, read_frames
from fg_tools.sources.images import read_image

__all__ = [
    "DEFAULT_FPS",
    "Source",
    "open_camera",
    "open_cameras",
    "open_source",
    "read_frames",
    "read_image",
]
