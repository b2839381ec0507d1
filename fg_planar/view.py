"""What a camera stage returns for a frame: first its evidence, then its final view."""

from dataclasses import dataclass
from functools import cached_property

from fg_core.arrays import Image
from fg_core.blobs import Blobs
from fg_core.evidence import Evidence
from fg_planar.blobs import find_blobs
from fg_planar.feedback import final_mask
from fg_planar.images import resize_mask
from fg_planar.model import BackgroundModel, Reading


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
        return resize_mask(self.seen.evidence.probability, self.seen.size) if self._feedback is None and self.seen.evidence.probability.shape != self.seen.size else resize_mask(self._small_mask, self.seen.size)

    @cached_property
    def blobs(self) -> Blobs:
        """The mask's regions, in input pixels."""
        seen = self.seen
        blind = seen.evidence.abstains
        return find_blobs(self._small_mask, seen.image, self.time_s, seen.size[::-1], blind=blind)

    @cached_property
    def _small_mask(self) -> Image:
        return final_mask(self.seen.evidence.probability, self._feedback)
