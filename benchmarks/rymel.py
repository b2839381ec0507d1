"""Rymel et al.'s table 1, repeated with its measure on our footage.

A frame scores detection rate × specificity, where every pixel in an object's bounding box is a true
object pixel. As in the paper, images are grey and masks are not cleaned up.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np

from benchmarks.common import data_folder, print_table, start
from fg_core.arrays import Image
from fg_core.settings import CameraSettings
from fg_planar import Segmenter
from fg_tools.scoring.masks import MaskScore, numbered_images, score_frame, scored_frames
from fg_tools.scoring.track_files import read_tracks
from fg_tools.simulator import Room
from fg_tools.sources import read_frames, read_image

METHODS = ("eigen", "stauffer_grimson", "static_eigen", "average", "adaptive")
PUBLISHED = [
    ["the paper: PETS", 0.22, 0.28, 0.13, 0.11, ""],
    ["the paper: DIRC", 0.31, 0.33, 0.18, 0.15, ""],
]
START_UP_S = 2.0

Footage = Iterator[tuple[float, Image, Image | None]]
"""Time, grey image, and the filled boxes if the frame is scored."""


def boxes_around(mask: Image) -> Image:
    """The bounding box of each connected part of a mask, filled."""
    boxes = np.zeros_like(mask)
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(mask)[2][1:]:
        boxes[top : top + height, left : left + width] = 255
    return boxes


def with_masks(sequence: Path) -> Footage:
    """A sequence in CDnet's layout."""
    truths, (first, last) = numbered_images(sequence / "groundtruth"), scored_frames(sequence)
    for number, (time_s, image) in enumerate(read_frames(sequence / "input", grey=True), start=1):
        if first <= number <= last and number in truths:
            objects = read_image(truths[number], grey=True) == 255
            yield time_s, image, boxes_around(objects.view(np.uint8))
        else:
            yield time_s, image, None


def with_boxes(sequence: Path) -> Footage:
    """A video with MOTChallenge truth."""
    truth = read_tracks(sequence / "gt.txt", truth=True).frames
    for number, (time_s, image) in enumerate(read_frames(sequence / "vtest.avi", grey=True), 1):
        boxes = np.zeros_like(image)
        for box in truth.get(number, {}).values():
            cv2.rectangle(boxes, [round(value) for value in box], (255,), cv2.FILLED)
        yield time_s, image, boxes


def simulated() -> Footage:
    """The simulated room, whose light dims at 8 s and comes back at 20 s."""
    room = Room(size=(384, 288), fps=10, duration_s=30, present=3, light_switch=(8, 20))
    for frame in room:
        grey = cv2.cvtColor(frame.image(0), cv2.COLOR_BGR2GRAY)
        yield frame.time_s, grey, boxes_around(frame.mask(0))


def measure(footage: Footage, frames: int | None) -> list[list[MaskScore]]:
    """For each method, the counts of each frame that has objects."""
    segmenters = [Segmenter(CameraSettings(method=name, shadows="off")) for name in METHODS]
    scores: list[list[MaskScore]] = [[] for _ in METHODS]
    for time_s, image, boxes in islice(footage, frames):
        for segmenter, kept in zip(segmenters, scores, strict=True):
            mask = segmenter.apply(image, time_s)
            if boxes is not None and boxes.any() and time_s >= START_UP_S:
                kept.append(score_frame(mask, boxes))
    return scores


def main() -> None:
    """Print the tables."""
    frames = 120 if start(__doc__) else None
    sets = {"simulated room, light switch": simulated}
    if data := data_folder():
        sets["pets2001_light"] = partial(with_masks, data / "single/pets2001_light")
        sets["pets09_s2l1"] = partial(with_boxes, data / "single/pets09_s2l1")
        sets["hallAndMonitor"] = partial(with_masks, data / "single/hallAndMonitor")
    products, false_alarms = list(PUBLISHED), []
    for name, footage in sets.items():
        scores = measure(footage(), frames)
        products.append([name, *(fmean(s.recall * s.specificity for s in each) for each in scores)])
        rates = (fmean(1 - score.specificity for score in each) for each in scores)
        false_alarms.append([name, *(f"{rate:.1%}" for rate in rates)])
    print_table("Detection rate × specificity", ["footage", *METHODS], products)
    print_table("False alarms, 1 − specificity", ["footage", *METHODS], false_alarms)


if __name__ == "__main__":
    main()
