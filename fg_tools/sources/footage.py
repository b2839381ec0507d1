"""What a run reads: sets of frames, whether from files, cameras or a bag."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from fg_core.arrays import Image
from fg_core.encoded import InputImage, decoded
from fg_core.errors import InputError
from fg_core.footage import is_live, is_url
from fg_core.rig import Rig, RigCamera
from fg_core.sync import FrameSet

T = TypeVar("T")


log = logging.getLogger(__name__)


class Shot(NamedTuple):
    """One camera's frame."""

    number: int
    """Its place in that camera's input, from 0."""
    stamp_ns: int
    """With the camera's `time_offset_s` added."""
    frame: InputImage
    """What the camera stage is given."""

    @property
    def image(self) -> Image:
        """The frame at its full size, which may have to be decoded first."""
        return decoded(self.frame)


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

    def in_full(self) -> "Footage":
        """The same with every image decoded at its full size, as a copy of it would be read."""

        def sets() -> Generator[Shots, None, None]:
            with closing(self.sets):
                for shots in self.sets:
                    shots.items[:] = [s and s._replace(frame=s.image) for s in shots.items]
                    yield shots

        return replace(self, sets=sets())

    def until(self, duration_s: float | None) -> Generator[Shots, None, None]:
        """The sets of the first `duration_s` seconds, or all. The input is closed after them."""
        with closing(self.sets):
            yield from first_seconds(self.sets, duration_s, lambda shots: shots.time_s)


def offsets_ns(cameras: Iterable[RigCamera]) -> list[int]:
    """Each camera's `time_offset_s`, to add to its stamps."""
    return [camera.time_offset_ns for camera in cameras]


def first_seconds(
    items: Iterable[T], duration_s: float | None, time_s: Callable[[T], float]
) -> Iterator[T]:
    """The items within `duration_s` of the first, or all."""
    start_s = None
    for item in items:
        start_s = time_s(item) if start_s is None else start_s
        if duration_s is not None and time_s(item) - start_s > duration_s - 1e-6:
            return
        yield item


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
                height, width = shot.frame.shape[:2]
                if lens.fits(width, height):
                    started.add(index)
                    continue
                problem = (
                    f"{camera.name} has {width}×{height} images but was calibrated at "
                    f"{lens.width}×{lens.height}, which is another shape"
                )
                if index not in started:
                    raise InputError(
                        f"{problem}: {_shape_advice(camera, lens.fits(height, width))}"
                    )
                if index not in warned:
                    log.warning("%s; leaving such frames out", problem)
                    warned.add(index)
                shots.items[index], shots.fresh[index] = None, False
            yield shots


def _shape_advice(camera: RigCamera, turned: bool) -> str:
    if turned:
        return "it is turned by 90°. Calibrate the images as they come, whichever way is up"
    if is_live(source := camera.source or "") and not is_url(source):
        return "set a size of that shape under `capture`, or calibrate it in this mode"
    return "calibrate it in the mode that it records in"
