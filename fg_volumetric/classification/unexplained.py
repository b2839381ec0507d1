"""Foreground that the hull does not explain: the inconsistent silhouettes of chapter 7."""

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_volumetric.classification.hull import Hull
from fg_volumetric.geometry.coverage import in_at_least
from fg_volumetric.geometry.culling import cull
from fg_volumetric.geometry.views import ROWS, Views, image_of, integrals_of, words_on

PLACING_VIEWS = 2
"""It takes two views to place unexplained foreground in space."""


class Unexplained:
    """The foreground that the hull and the patches leave over, and where in space it may matter."""

    def __init__(self, hull: Hull, votes: Array, among: Array | None = None) -> None:
        """`votes` are the integral images of the cells that can vote for shape. `among` are the
        `blocks` from before the hull grew, which spares searching the grid again."""
        self._hull, self._votes, self._drawings = hull, votes, len(hull.drawings)
        self._cells = _mark_views(hull.voting, votes, hull.covered, hull.patches)
        self.integrals = integrals_of(hull.voting, self._cells, False, 1)
        self.proving = sum(view.silhouette.proves_free << n for n, view in enumerate(hull.views))
        """A bit for each view whose background can show space to be free."""
        self.blocks = cull(
            hull.voxels.layout, hull.voting, votes, self.integrals, 1, 1,
            among=among, sure_hits=PLACING_VIEWS, missing=self.proving,
        )  # fmt: skip
        """Where it may cross in two views, or show in one while only one shows background."""

    def now(self) -> "Unexplained":
        """The same, after whatever has been drawn since."""
        if len(self._hull.drawings) == self._drawings or not len(self.blocks):
            return self
        return Unexplained(self._hull, self._votes, self.blocks)

    def pointing(self, blocks: Array, among: Array, views: int) -> tuple[Array, Array]:
        """Those of the `blocks` in which some voxel of `among` (words) falls on the unexplained
        cells of so many `views`; and (views, blocks) a bit for each voxel that does in a view."""
        words = words_on(self._hull.voting, blocks, self._cells, self.integrals, 1) & among[blocks]
        kept = in_at_least(words, views) != 0
        return blocks[kept], words.compress(kept, axis=1)


@kernel
def _mark_views(views: Views, votes: Array, covered: Array, patches: Array) -> Array:
    unexplained = np.zeros_like(covered)
    for view in range(len(views.rows)):
        mark_unexplained(
            image_of(views, view, votes, ROWS, 1), image_of(views, view, covered, ROWS, 0),
            image_of(views, view, patches, ROWS, 0), image_of(views, view, unexplained, ROWS, 0),
        )  # fmt: skip
    return unexplained


@kernel
def mark_unexplained(integral: Array, covered: Image, patches: Image, unexplained: Image) -> None:
    """Set 1 on the cells of an `integral` image that stand a cell clear of what is covered or a
    patch, since outlines never match to the pixel."""
    rows, columns = covered.shape
    near = np.zeros(columns + 2, np.uint8)
    for y in range(rows):
        before, after = integral[y], integral[y + 1]
        if after[-1] == before[-1]:
            continue
        above, below = max(y - 1, 0), min(y + 1, rows - 1)
        for x in range(columns):
            shape = covered[above, x] | covered[y, x] | covered[below, x]
            near[x + 1] = shape | patches[above, x] | patches[y, x] | patches[below, x]
        for x in range(columns):
            marked = np.uint8(after[x + 1] - after[x] - before[x + 1] + before[x])
            unexplained[y, x] = marked & ~(near[x] | near[x + 1] | near[x + 2])
