"""Image files: one, a folder or a glob."""

import logging
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from fg_core.arrays import Image
from fg_core.decoding import ImageDecoder
from fg_core.documents import user_path
from fg_core.errors import InputError
from fg_tools.sources.base import DEFAULT_FPS, Frame
from fg_tools.sources.tuning import TUNING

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
        return (decoder or ImageDecoder()).decode_file(
            np.fromfile(user_path(path), np.uint8), flags
        )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _ticks(paths: list[Path]) -> list[int]:
    """Each file's place in time. A gap in regular numbering is a lost frame.

    Closing the gap would put this camera out of step with the others from there on.
    """
    last_numbers = [re.findall("[0-9]+", path.stem)[-1:] for path in paths]
    numbers = [int(number[0]) for number in last_numbers if number]
    steps = [b - a for a, b in pairwise(numbers)]
    if len(numbers) == len(paths) and steps and (step := min(steps)) > 0:
        span = (numbers[-1] - numbers[0]) // step
        if all(each % step == 0 for each in steps) and span <= TUNING.numbering_span_ratio * len(
            paths
        ):
            return [(number - numbers[0]) // step for number in numbers]
    return list(range(len(paths)))
