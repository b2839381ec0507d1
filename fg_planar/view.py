"""What a camera stage returns for a frame: first its evidence, then its final view."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from fg_core.arrays import Image
from fg_core.evidence import Evidence
from fg_planar.feedback import final_mask
from fg_planar.images import resize_mask
from fg_planar.model import BackgroundModel, Reading

if TYPE_CHECKING:
    from fg_core.blobs import Blobs


@dataclass(frozen=True, eq=False)
class Seen:
    """A classified frame that waits for its feedback."""

    evidence: Evidence
    time_s: float
    image: Image | None
    """(H, W, C) at the processing scale; None for ready-made silhouettes."""
    size: tuple[int, int]
    """Height and width of the input."""
    model: BackgroundModel | None = None
    reading: Reading | None = None


class View:
    """A camera's final result for one frame. Each part is computed when first read."""

    def __init__(self, seen: Seen, feedback: Image | None) -> None:
        self.seen = seen
        self.time_s = seen.time_s
        self._feedback = feedback

    @cached_property
    def mask(self) -> Image:
        """(H, W) 0/255 at the input's size."""
        evidence = self.seen.evidence
        mask = final_mask(evidence.probability, self._feedback)
        if evidence.ignored is not None and self._feedback is not None:
            mask[evidence.ignored != 0] = 0
        return resize_mask(mask, self.seen.size)

    @cached_property
    def blobs(self) -> "Blobs":
        """The mask's regions, in input pixels."""
        from fg_planar.blobs import find_blobs
        from fg_planar.images import fit

        image = self.seen.image
        if image is not None and image.shape != (*self.seen.size, 3):
            image = fit(image, (*self.seen.size, 3))
        return find_blobs(self.mask, image, self.time_s)
