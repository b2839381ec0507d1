"""One camera's silhouettes through a recording, kept as outlines to save memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_planar import CameraStage, MaskStage
from fg_setup.tuning import TUNING


@dataclass(frozen=True, eq=False)
class Clip:
    """The frames in which a camera could vote. Pixels are those of the masks, not of the input."""

    size: tuple[int, int]
    """Width and height of the masks."""
    times_s: Array
    """(T,) rising, on the camera's own clock."""
    outlines: Sequence[Sequence[Array]]
    """For each frame, the (N, 1, 2) contours of its foreground, holes included."""
    ignored: Image | None = None
    """(H, W) non-zero outside the region of interest."""

    def __len__(self) -> int:
        return len(self.times_s)

    @cached_property
    def period_s(self) -> float:
        """The usual time between frames; a second for a single image."""
        return float(np.median(np.diff(self.times_s))) if len(self) > 1 else 1.0

    def mask(self, frame: int) -> Image:
        """(H, W) 0/255."""
        mask = np.zeros(self.size[::-1], np.uint8)
        return cv2.drawContours(mask, self.outlines[frame], -1, (255,), cv2.FILLED)

    def between(self, times_s: Array) -> tuple[Array, Array, Array]:
        """For (N,) times: the frames before and after, or -1 in a gap, and the way between, 0 to 1.

        A time just outside the recording takes its first or last frame.
        """
        place = np.interp(times_s, self.times_s, np.arange(len(self)))
        before = np.minimum(place.astype(int), max(len(self) - 2, 0))
        after = np.minimum(before + 1, len(self) - 1)
        nearest_s = np.abs(self.times_s[place.round().astype(int)] - times_s)
        inside = (times_s >= self.times_s[0]) & (times_s <= self.times_s[-1])
        known = nearest_s <= self.period_s * np.where(inside, 0.75, 0.1)
        return np.where(known, before, -1), np.where(known, after, -1), place - before

    def nearest(self, times_s: Array) -> Array:
        """The frames nearest to (N,) times, or -1 in a gap."""
        before, after, way = self.between(times_s)
        return np.where(way < 0.5, before, after)


def candidate_lags(a: Clip, b: Clip, step_s: float) -> Array:
    """What may have to be added to b's times to give a's.

    Clocks that differ by more than the search, as in a bag from two machines, are compared from
    the starts of their recordings.
    """
    apart_s, steps = a.times_s[0] - b.times_s[0], round(TUNING.max_offset_s / step_s)
    return apart_s * (abs(apart_s) > TUNING.max_offset_s) + step_s * np.arange(-steps, steps + 1)


def outlines_of(mask: Image) -> list[Array]:
    """The contours of a 0/255 mask, without specks."""
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    least = TUNING.speck_share * mask.size
    return [contour for contour in contours if cv2.contourArea(contour) >= least]


def segment(
    stage: CameraStage | MaskStage, frames: Iterable[tuple[float, Image]]
) -> tuple[Clip | None, Image | None, Image | None]:
    """Run a stage on its own, with no feedback, over (seconds, image).

    Returns the clip, and the image with the most foreground with its mask; None if no frame served.
    """
    times_s, outlines = [], []
    most, picture, picture_mask, ignored = -1, None, None, None
    for time_s, image in frames:
        pending = stage.classify(image, time_s)
        stage.finish(pending, None)
        evidence = pending.evidence
        if evidence.abstains:
            continue
        mask = cv2.threshold(evidence.probability, 127, 255, cv2.THRESH_BINARY)[1]
        if picture_mask is not None and mask.shape != picture_mask.shape:
            mask = cv2.resize(mask, picture_mask.shape[::-1], interpolation=cv2.INTER_NEAREST)
        times_s.append(time_s)
        outlines.append(outlines_of(mask))
        if (area := cv2.countNonZero(mask)) > most:
            most, picture, picture_mask, ignored = area, image, mask, evidence.ignored
    if picture_mask is None:
        return None, None, None
    height, width = picture_mask.shape
    return Clip((width, height), np.array(times_s), outlines, ignored), picture, picture_mask


def median_image(images: Sequence[Image]) -> Image:
    """The room without whoever moves through it."""
    stack = np.stack(images, axis=-1)
    stack.sort(axis=-1, kind="stable")  # A radix sort: far quicker than np.median on bytes.
    return np.ascontiguousarray(stack[..., len(images) // 2])
