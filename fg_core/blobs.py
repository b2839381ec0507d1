"""What a camera tells its 2D tracker."""

from dataclasses import dataclass

from fg_core.arrays import Array


@dataclass(frozen=True, eq=False)
class Blobs:
    """The connected regions of one mask, in input pixels, with a thinned copy of their pixels.

    The copy is made of horizontal runs, short enough for one colour each to describe them. It lets
    a tracker that never sees the image tell apart people who share a blob.
    """

    time_s: float
    width: int
    height: int
    boxes: Array
    """(B, 4) int32 left, top, width and height of each blob."""
    areas: Array
    """(B,) int32 pixels in each blob."""
    row_step: int
    """Runs are taken from every `row_step`-th row, and each stands for that many rows."""
    runs: Array
    """(R, 3) uint16 row, first column and length of each run."""
    labels: Array
    """(R,) int32 blob of each run."""
    colours: Array | None
    """(R, 3) uint8 mean BGR of each run; None for ready-made silhouettes."""
    blind: bool = False
    """The camera abstains, so that having no blobs does not mean that nothing is there."""

    def __len__(self) -> int:
        return len(self.boxes)
