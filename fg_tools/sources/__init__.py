"""Frames from videos, images, folders, globs, devices and streams."""

from collections.abc import Iterator
from pathlib import Path

from fg_core.arrays import Image
from fg_core.errors import InputError
from fg_core.footage import is_image, is_live, list_files
from fg_tools.sources.base import DEFAULT_FPS, Source
from fg_tools.sources.images import ImageFiles, read_image
from fg_tools.sources.stream import Stream
from fg_tools.sources.video import Video

__all__ = ["DEFAULT_FPS", "Source", "open_source", "read_frames", "read_image"]


def open_source(spec: str | Path, fps: float | None = None, grey: bool = False) -> Source:
    """Open a source, or raise `InputError`. `fps` replaces the rate that a recording states."""
    path = Path(spec)
    if fps is not None and not 0 < fps < float("inf"):
        raise InputError(f"fps must be above 0, not {fps}")
    if is_live(str(spec)) and not (path.is_dir() or path.is_file()):
        return Stream(str(spec), grey)
    if path.is_file() and not is_image(path):
        return Video(path, fps, grey)
    return ImageFiles(list_files(path), fps, grey)


def read_frames(
    spec: str | Path, fps: float | None = None, grey: bool = False
) -> Iterator[tuple[float, Image]]:
    """(seconds, image) for each readable frame: BGR, or one channel if `grey`."""
    source = open_source(spec, fps, grey)
    return ((time_s, image) for time_s, image in source if image is not None)
