"""Scores of masks against truth in CDnet's layout."""

import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from fg_core.arrays import Image
from fg_core.errors import InputError
from fg_core.footage import is_frame
from fg_tools.sources import read_image

LABEL_SHADOW = 50
LABEL_FOREGROUND = 255


@dataclass(frozen=True)
class MaskScore:
    """Pixel counts, which add up over frames."""

    true_positives: int = 0
    false_positives: int = 0
    false_negatives: int = 0
    true_negatives: int = 0
    frames: int = 0

    def __add__(self, other: "MaskScore") -> "MaskScore":
        return MaskScore(*(value + vars(other)[name] for name, value in vars(self).items()))

    @property
    def precision(self) -> float:
        return _share(self.true_positives, self.false_positives)

    @property
    def recall(self) -> float:
        return _share(self.true_positives, self.false_negatives)

    @property
    def specificity(self) -> float:
        return _share(self.true_negatives, self.false_positives)

    @property
    def f_measure(self) -> float:
        return _share(2 * self.true_positives, self.false_positives + self.false_negatives)


def _share(right: int, wrong: int) -> float:
    return right / (right + wrong) if right else 0.0


def score_frame(mask: Image, truth: Image, roi: Image | None = None) -> MaskScore:
    """Compare one (H, W) mask, foreground above 127, with CDnet labels.

    255 is foreground, 0 and 50 (shadow) are background, and other labels are not scored.
    """
    found = mask > 127
    foreground, background = truth == LABEL_FOREGROUND, truth <= LABEL_SHADOW
    if roi is not None:
        foreground &= roi > 127
        background &= roi > 127
    hits, false = int(np.count_nonzero(found & foreground)), np.count_nonzero(found & background)
    misses, rest = np.count_nonzero(foreground) - hits, np.count_nonzero(background) - false
    return MaskScore(hits, int(false), int(misses), int(rest), 1)


def score_masks(masks: str | Path, sequence: str | Path) -> MaskScore:
    """Score a folder of masks against a sequence's `groundtruth`, within its `temporalROI.txt`.

    Masks are matched by the number in their names: from 0 if there is a mask 0, as fg3d writes
    them, and otherwise from 1, as CDnet does.
    """
    masks, sequence = Path(masks), Path(sequence)
    if sequence.name == "groundtruth":
        sequence = sequence.parent
    found = numbered_images(masks / "masks" if (masks / "masks").is_dir() else masks)
    truths = numbered_images(sequence / "groundtruth")
    first, last = scored_frames(sequence)
    roi = read_image(sequence / "ROI.bmp", grey=True) if (sequence / "ROI.bmp").exists() else None
    offset = (0 in found) - (0 in truths)
    total = MaskScore()
    for number, truth_path in truths.items():
        if not first <= number <= last:
            continue
        mask_path = found.get(number - offset)
        if mask_path is None:
            raise InputError(f"{masks} has no mask for {truth_path.name}; segment every frame")
        mask, truth = read_image(mask_path, grey=True), read_image(truth_path, grey=True)
        if mask.shape != truth.shape:
            raise InputError(
                f"{mask_path} is {mask.shape[1]}×{mask.shape[0]} but {truth_path.name} is "
                f"{truth.shape[1]}×{truth.shape[0]}; are these masks of another sequence?"
            )
        if mask.max() == 1:
            mask = mask * 255
        if roi is not None and roi.shape != truth.shape:  # As in some of CDnet's own sequences.
            roi = cv2.resize(roi, truth.shape[::-1], interpolation=cv2.INTER_NEAREST)
        total += score_frame(mask, truth, roi)
    if not total.frames:
        raise InputError(f"{sequence} has no truth for frames {first} to {last} of temporalROI.txt")
    return total


def scored_frames(sequence: Path) -> tuple[int, float]:
    """The first and last frame to score. Without `temporalROI.txt`, all are."""
    path = sequence / "temporalROI.txt"
    if not path.exists():
        return 0, float("inf")
    try:
        first, last = map(int, path.read_text(encoding="utf-8-sig").split())
    except ValueError as error:
        raise InputError(f"{path} must hold two frame numbers, the first and the last") from error
    return first, last


def numbered_images(folder: Path) -> dict[int, Path]:
    """The folder's images in order, by the number that ends each name."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of images")
    found: dict[int, Path] = {}
    for path in folder.iterdir():
        digits = re.search(r"\d+$", path.stem)
        if digits and is_frame(path):
            twin = found.setdefault(int(digits[0]), path)
            if twin != path:
                raise InputError(f"{twin} and {path.name} have the same number; remove one")
    if not found:
        raise InputError(f"{folder} has no numbered images, such as 000000.png")
    return dict(sorted(found.items()))
