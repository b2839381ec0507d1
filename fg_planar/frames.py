"""What a camera stage returns for a frame: first its evidence, then its final mask and blobs."""

from dataclasses import dataclass
from functools import cached_property

import cv2

from fg_core.arrays import Image
from fg_core.blobs import Blobs
from fg_core.evidence import Evidence
from fg_planar.blobs import find_blobs
from fg_planar.detectability import Assessment, ViewMonitor
from fg_planar.enlarge import enlarged_mask
from fg_planar.feedback import final_levels, final_mask
from fg_planar.model import Classification


@dataclass(frozen=True, eq=False)
class PendingFrame:
    """A classified frame that waits for its feedback."""

    evidence: Evidence
    time_s: float
    image: Image | None
    """(H, W, C) at the processing scale; None for ready-made silhouettes."""
    size: tuple[int, int]
    """Height and width of the input."""
    monitor: ViewMonitor | None = None
    classification: Classification | None = None
    assessment: Assessment | None = None
    scores: Image | None = None
    """(H, W) the model's scores before calibration, whose outlines scale up more sharply."""


class Segmentation:
    """A camera's final result for one frame. Each part is computed when first read."""

    def __init__(self, seen: PendingFrame, feedback: Image | None) -> None:
        self.seen = seen
        self.time_s = seen.time_s
        self._feedback = feedback

    @cached_property
    def mask(self) -> Image:
        """(H, W) 0/255 at the input's size."""
        return enlarged_mask(self._levels, self.seen.size)

    @cached_property
    def blobs(self) -> Blobs:
        """The mask's regions, in input pixels."""
        seen, mask = self.seen, final_mask(self._levels, None)
        # A dim or flat view abstains in fusion, but what it does find is still worth tracking.
        blind = seen.evidence.abstains and not cv2.countNonZero(mask)
        return find_blobs(mask, seen.image, self.time_s, seen.size[::-1], blind)

    @cached_property
    def _levels(self) -> Image:
        evidence = self.seen.evidence
        scores = evidence.probability if self.seen.scores is None else self.seen.scores
        levels = final_levels(scores, self._feedback)
        return levels if evidence.ignored is None else cv2.subtract(levels, evidence.ignored)
