"""Foreground that the hull does not explain: the inconsistent silhouettes of chapter 7."""

from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_volumetric.geometry.coverage import in_at_least
from fg_volumetric.geometry.culling import NOTHING, CullingTest, cull
from fg_volumetric.geometry.hull_projection import HullProjection
from fg_volumetric.silhouette import FOREGROUND

PLACING_VIEWS = 2
"""It takes two views to place unexplained foreground in space."""


class Unexplained:
    """The foreground that the hull and the patches leave over, and where in space it may matter."""

    def __init__(
        self, views: Sequence[HullProjection], votes: Sequence[Array], among: Array | None = None
    ) -> None:
        """`votes` are the integral images of each view's cells that can vote for shape. `among`
        are the `blocks` from before the hull grew, which spares searching the grid again."""
        self._views, self._votes = views, votes
        self._drawings = len(views[0].drawn)
        self.cells: dict[int, Image] = {}
        """For each view that has any, by its place in the list: FOREGROUND on those cells."""
        self.tests: list[CullingTest] = []
        for place, (view, allowed) in enumerate(zip(views, votes, strict=True)):
            cells, found = mark_unexplained(view.silhouette.mean, view.covered, view.patches)
            if found:
                self.cells[place] = cells
            wanted = cv2.integral(cells) if found else NOTHING
            self.tests.append(CullingTest(view.projector, allowed, wanted))
        proving = [
            test if view.silhouette.proves_free else test._replace(allowed=NOTHING)
            for view, test in zip(views, self.tests, strict=True)
        ]
        self.blocks = cull(proving, 1, 1, among, sure_hits=PLACING_VIEWS)
        """Where it may cross in two views, or show in one while only one shows background."""

    def now(self) -> "Unexplained":
        """The same, after whatever has been added to the hull since."""
        if len(self._views[0].drawn) == self._drawings or not len(self.blocks):
            return self
        return Unexplained(self._views, self._votes, self.blocks)

    def pointing(self, blocks: Array, among: Array, views: int) -> tuple[Array, Array]:
        """Those of the `blocks` in which some voxel of `among` (words) falls on the unexplained
        cells of so many `views`; and (views, blocks) a bit for each voxel that does in a view."""
        words = np.zeros((len(self.tests), len(blocks)), np.uint64)
        for place, cells in self.cells.items():
            projector, _, integral = self.tests[place]
            words[place] = projector.words_on(blocks, cells, integral)
        words &= among[blocks]
        kept = in_at_least(words, views) != 0
        return blocks[kept], words.compress(kept, axis=1)


@kernel
def mark_unexplained(mean: Image, covered: Image, patches: Image) -> tuple[Image, bool]:
    """FOREGROUND on the foreground that stands a cell clear of what is covered or a patch, since
    outlines never match to the pixel; and whether there is any."""
    rows, columns = mean.shape
    unexplained, near, found = np.zeros_like(mean), np.zeros(columns + 2, np.uint8), np.uint8(0)
    for y in range(rows):
        above, below, bare = max(y - 1, 0), min(y + 1, rows - 1), np.uint8(0)
        for x in range(columns):
            bare = np.uint8(bare | mean[y, x] & ~(covered[y, x] | patches[y, x]))
        if bare >= FOREGROUND:
            for x in range(columns):
                near[x + 1] = covered[above, x] | covered[y, x] | covered[below, x]
                near[x + 1] |= patches[above, x] | patches[y, x] | patches[below, x]
            for x in range(columns):
                unexplained[y, x] = mean[y, x] & FOREGROUND & ~(near[x] | near[x + 1] | near[x + 2])
                found = np.uint8(found | unexplained[y, x])
    return unexplained, bool(found)
