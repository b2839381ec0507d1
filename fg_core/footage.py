"""What the name of a source stands for: a device, a stream, a video or image files."""

import glob
import logging
import os
import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from fg_core.documents import user_path
from fg_core.errors import InputError
from fg_core.redaction import URL_START, redacted_address

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".pbm"}
_DIGITS = re.compile(r"([0-9]+)")
_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")

log = logging.getLogger(__name__)


def is_url(source: str) -> bool:
    """Whether `source` starts with a scheme and two slashes."""
    return bool(re.match("[a-zA-Z][a-zA-Z0-9+]+://", source))


def is_live(source: str) -> bool:
    """Whether `source` is a device number, a device file or a stream's URL."""
    return is_url(source) or bool(re.fullmatch("[0-9]{1,2}|/dev/(video|v4l/).*", source))


def check_not_url(name: str, folder: Path) -> None:
    """Refuse a `name` that is no file in `folder`, and looks like a URL, even a mistyped one."""
    shown = redacted_address(name)
    if (URL_START.search(name) or shown != name) and not _any_file_matches(folder, name):
        if is_url(name):
            raise InputError(f"{shown} is a URL: give a file")
        raise InputError(f"{shown} is neither a file nor a URL, which starts as rtsp://camera does")


def _any_file_matches(folder: Path, name: str) -> bool:
    """Whether a file name or glob, relative to `folder`, stands for anything."""
    name = str(user_path(name))
    return os.path.lexists(folder / name) or any(glob.iglob(name, root_dir=folder))  # noqa: PTH207


def recorded_size(path: Path) -> tuple[int, int] | None:
    """The width and height of a recording's first frame, if it can be read."""
    import cv2

    first = list_files(path)[0]
    if is_image(first):
        image = cv2.imread(str(first))
    else:
        video = cv2.VideoCapture(str(first))
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # The default differs between releases.
        image = video.read()[1]
    return None if image is None else (image.shape[1], image.shape[0])


def is_image(path: Path) -> bool:
    """Judged by the name."""
    return path.suffix.lower() in SUFFIXES


def list_files(path: Path) -> list[Path]:
    """A file, or the images of a folder or glob in natural order."""
    if path.is_file():
        return [path]
    if path.is_dir():
        found = _without_strays(path, [p for p in path.iterdir() if is_frame(p)])
    elif glob.has_magic(str(path)):
        # A folder that exists is meant as written, even with brackets in its name.
        root = next(parent for parent in path.parents if parent.is_dir())
        found = [p for p in root.glob(str(path.relative_to(root))) if is_frame(p)]
    else:
        raise InputError(f"{path}: no such file or folder")
    if not found:
        raise InputError(f"{path} holds no images ({', '.join(sorted(SUFFIXES))})")
    return sorted(found, key=natural_order)


def is_frame(path: Path) -> bool:
    """An image file that is not hidden."""
    return is_image(path) and not path.name.startswith(".") and not path.is_dir()


def natural_order(path: Path) -> tuple[list[int | str], Path]:
    """A sort key that puts frame2 before frame10, and 1.25 before 1.5."""
    name = re.sub(
        r"(?<![0-9.])([0-9]+\.)([0-9]{1,9})$",
        lambda decimal: decimal[1] + decimal[2].ljust(9, "0"),
        str(path.with_suffix("")).lower(),
    )
    return [int(part) if i % 2 else part for i, part in enumerate(_DIGITS.split(name))], path


def _without_strays(folder: Path, paths: list[Path]) -> list[Path]:
    """The numbered series that fills a folder, without the odd preview or copy beside it."""
    series = defaultdict(list)
    for path in sorted(paths):
        series[_NUMBER.sub("*", path.stem.lower())].append(path)
    frames, *others = sorted(series.values(), key=len, reverse=True) or [[]]
    twins = [stem for stem, count in Counter(p.stem for p in frames).items() if count > 1]
    if twins:
        others = [[p] * len(frames) for p in frames if p.stem == twins[0]][1:]
    elif len(frames) < 2:
        return paths
    if others and len(others[0]) > max(1, len(frames) // 4):
        example = _NUMBER.sub("*", frames[0].name)
        raise InputError(
            f"{folder} holds several series of images, such as {frames[0].name} and "
            f"{others[0][0].name}: choose one with a glob, as in '{folder / example}'"
        )
    if others:
        strays = len(paths) - len(frames)
        _warn_once(f"{folder}: left out {strays} stray image(s), such as {others[0][0].name}")
    return frames


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)
