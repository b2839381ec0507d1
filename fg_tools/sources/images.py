"""Image files: one, a folder or a glob."""

import glob
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from fg_core.arrays import Image
from fg_core.decoding import ImageDecoder
from fg_core.errors import InputError
from fg_tools.sources.base import DEFAULT_FPS, Frame

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".pbm"}
_DIGITS = re.compile(r"([0-9]+)")

log = logging.getLogger(__name__)


class ImageFiles:
    """Image files as a recording."""

    live = False

    def __init__(self, paths: list[Path], fps: float | None, grey: bool) -> None:
        self.fps = fps or DEFAULT_FPS
        self.count: int | None = len(paths)
        self._paths, self._grey = paths, grey

    def __iter__(self) -> Iterator[Frame]:
        decoder = ImageDecoder()
        for tick, path in zip(_ticks(self._paths), self._paths, strict=True):
            try:
                image = read_image(path, self._grey, decoder)
            except InputError as error:
                if self.count == 1:
                    raise
                log.warning("%s; going on without it", error)
                image = None
            yield tick / self.fps, image


def read_image(path: str | Path, grey: bool = False, decoder: ImageDecoder | None = None) -> Image:
    """An image file as uint8 BGR, or as one channel if `grey`."""
    flags = cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR
    try:
        return (decoder or ImageDecoder()).decode_file(np.fromfile(path, np.uint8), flags)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def is_image(path: Path) -> bool:
    """Judged by the name."""
    return path.suffix.lower() in SUFFIXES


def list_images(path: Path) -> list[Path]:
    """The frames that a file name, folder or glob stands for, in natural order."""
    if path.is_file():
        return [path]
    if path.is_dir():
        found = _without_strays(path, [p for p in path.iterdir() if _is_frame(p)])
    elif glob.has_magic(str(path)):
        # A folder that exists is meant as written, even with brackets in its name.
        root = next(parent for parent in path.parents if parent.is_dir())
        found = [p for p in root.glob(str(path.relative_to(root))) if _is_frame(p)]
    else:
        raise InputError(f"{path}: no such file or folder")
    if not found:
        raise InputError(f"{path} holds no images ({', '.join(sorted(SUFFIXES))})")
    return sorted(found, key=_natural)


def _is_frame(path: Path) -> bool:
    return is_image(path) and not path.name.startswith(".") and not path.is_dir()


def _natural(path: Path) -> tuple[list[int | str], Path]:
    """frame2 before frame10, and 1.25 before 1.5."""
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
        series[_DIGITS.sub("*", path.stem.lower())].append(path)
    frames, *others = sorted(series.values(), key=len, reverse=True) or [[]]
    twins = [stem for stem, count in Counter(p.stem for p in frames).items() if count > 1]
    if twins:
        others = [[p] * len(frames) for p in frames if p.stem == twins[0]][1:]
    elif len(frames) < 2:
        return paths
    if others and len(others[0]) > max(1, len(frames) // 4):
        example = _DIGITS.sub("*", frames[0].name)
        raise InputError(
            f"{folder} holds several series of images, such as {frames[0].name} and "
            f"{others[0][0].name}: choose one with a glob, as in '{folder / example}'"
        )
    if others:
        strays = len(paths) - len(frames)
        log.warning("%s: left out %d stray image(s), such as %s", folder, strays, others[0][0].name)
    return frames


def _ticks(paths: list[Path]) -> list[int]:
    """Each file's place in time. A gap in regular numbering is a lost frame.

    Closing the gap would put this camera out of step with the others from there on.
    """
    last_numbers = [_DIGITS.findall(path.stem)[-1:] for path in paths]
    numbers = [int(number[0]) for number in last_numbers if number]
    steps = [b - a for a, b in pairwise(numbers)]
    if len(numbers) == len(paths) and steps and (step := min(steps)) > 0:
        span = (numbers[-1] - numbers[0]) // step
        if all(each % step == 0 for each in steps) and span <= 1.25 * len(paths):
            return [(number - numbers[0]) // step for number in numbers]
    return list(range(len(paths)))
