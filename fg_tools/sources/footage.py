"""What a run reads: sets of frames, whether from files, cameras or a bag."""

import logging
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

from fg_core.sync import FrameSet

from fg_core.arrays import Image
from fg_core.errors import InputError
from fg_core.rig import Rig

MAX_ASPECT_ERROR = 0.02

log = logging.getLogger(__name__)


class Shot(NamedTuple):
    """One camera's frame."""

    number: int
    """Its place in that camera's input, from 0."""
    stamp_ns: int
    image: Image


Shots = FrameSet[Shot]


@dataclass(frozen=True)
class Footage:
    """A rig's input, to be read once."""

    rig: Rig
    """With every calibration that the input supplied."""
    sets: Generator[Shots, None, None]
    fps: float
    """Of the fastest camera."""
    count: int | None
    """About how many sets there are; None if live."""
    live: bool = False


def fitting(rig: Rig, sets: Generator[Shots, None, None]) -> Generator[Shots, None, None]:
    """`sets` without the images that are not the calibrated view, at some size.

    A camera that starts with such an image is set up wrongly, and is refused.
    """
    started, warned = set(), set()
    with closing(sets):
        for shots in sets:
            for index, (camera, shot) in enumerate(zip(rig.cameras, shots.items, strict=True)):
                if shot is None or (lens := camera.intrinsics) is None:
                    continue
                height, width = shot.image.shape[:2]
                if abs(width * lens.height / (height * lens.width) - 1) <= MAX_ASPECT_ERROR:
                    started.add(index)
                    continue
                problem = (
                    f"{camera.name} has {width}×{height} images but was calibrated at "
                    f"{lens.width}×{lens.height}, which is another shape"
                )
                if index not in started:
                    raise InputError(f"{problem}: calibrate it in the mode that it records in")
                if index not in warned:
                    log.warning("%s; leaving such frames out", problem)
                    warned.add(index)
                shots.items[index], shots.fresh[index] = None, False
            yield shots
