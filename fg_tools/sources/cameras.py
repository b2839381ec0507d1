"""The sources of a rig's cameras, each on its own clock."""

import logging
from collections.abc import Iterator
from pathlib import Path

from fg_core.arrays import Image
from fg_core.capture import CaptureMode
from fg_core.documents import user_path
from fg_core.errors import InputError
from fg_core.footage import check_not_url, is_image, is_live, is_url, list_files
from fg_core.rig import Rig, RigCamera, RigDraft
from fg_core.validation import within
from fg_tools.sources.base import Source
from fg_tools.sources.device import Device
from fg_tools.sources.images import ImageFiles
from fg_tools.sources.video import Video

log = logging.getLogger(__name__)


def open_source(
    spec: str | Path, fps: float | None = None, grey: bool = False, camera: RigCamera | None = None
) -> Source:
    """Open a source, or raise `InputError`. `fps` replaces the rate that a recording states.

    `camera` is the rig's entry that it belongs to, for a device's mode and a video's orientation.
    """
    path, name = user_path(spec), str(spec)
    if fps is not None and not 0 < fps < float("inf"):
        raise InputError(f"fps must be above 0, not {fps}")
    lens = camera.intrinsics if camera else None
    if is_url(name):
        from fg_tools.sources.stream import Stream

        return Stream(name, grey)
    if is_live(name) and not (path.is_dir() or path.is_file()):
        mode = camera.capture if camera else CaptureMode()
        device = Device(name, grey, mode, (lens.width, lens.height) if lens else None)
        if lens and device.size != (lens.width, lens.height):
            log.warning(
                "%s runs at %s, but was calibrated at %d×%d. Some cameras crop their view in other "
                "modes, and then need calibrating again.",
                *(device.name, device, lens.width, lens.height),
            )
        return device
    check_not_url(name, Path())
    if path.is_file() and not is_image(path):
        return Video(path, fps, grey, camera.autorotate if camera else None, lens)
    return ImageFiles(list_files(path), fps, grey)


def read_frames(
    spec: str | Path, fps: float | None = None, grey: bool = False, camera: RigCamera | None = None
) -> Iterator[tuple[float, Image]]:
    """(seconds, image) for each readable frame: BGR, or one channel if `grey`."""
    source = open_source(spec, fps, grey, camera)
    return ((time_s, image) for time_s, image in source if image is not None)


def open_camera(camera: RigCamera, fps: float | None = None) -> Source:
    """A camera's `source` or `masks`. Its `time_offset_s` is not applied."""
    if not (spec := camera.source or camera.masks):
        raise InputError(f"{camera.name} has only a topic: give --bag, or use `fg3d live`")
    with within(camera.name):
        return open_source(spec, fps, camera.masks is not None, camera)


def open_cameras(
    rig: Rig | RigDraft, bag: str | None = None
) -> tuple[tuple[RigCamera, ...], list[Source]]:
    """The cameras, with whatever calibration `bag` adds, and a source for each.

    The sources are not synchronised, and `time_offset_s` is not applied.
    """
    if bag is not None:
        from fg_tools.bags.topics import bag_cameras

        return bag_cameras(rig, bag)
    return rig.cameras, [open_camera(camera, rig.fps) for camera in rig.cameras]
