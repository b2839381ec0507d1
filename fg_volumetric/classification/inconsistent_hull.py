"""The inconsistent hull: space that unexplained foreground points at.

One view of background normally shows a voxel to be free. But that camera may be frozen, covered or
behind furniture without anyone knowing. The sign of that is foreground in the other views which
nothing explains, so there the voxel is not called free.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.classification.classifier import VoxelClassifier
from fg_volumetric.classification.unexplained import Unexplained
from fg_volumetric.geometry.blocks import NO_VOXELS, Voxels, joined, lanes_from
from fg_volumetric.geometry.culling import batches
from fg_volumetric.geometry.views import sample_views, words_at
from fg_volumetric.silhouette import FOREGROUND
from fg_volumetric.tuning import TUNING


def inconsistent_hull(
    classifier: VoxelClassifier, unexplained: Unexplained, covered: Array
) -> Voxels:
    """The voxels of `covered` (words) that the views do not show to be free.

    Those are where the unexplained foreground of two views crosses, and where that of one view
    meets fewer than two views of background. Some may be in the hull.
    """
    if not len(unexplained.blocks):
        return NO_VOXELS
    found, views = [], classifier.views
    for batch in batches(unexplained.blocks):
        blocks, pointing = unexplained.pointing(batch, covered, 1)
        values = sample_views(views, blocks, classifier.pixels, 0)
        detecting = words_at(views.detecting, views.rows, blocks)
        found.append(Voxels(blocks, _not_free(values, pointing, detecting, unexplained.proving)))
    return joined(found)


@kernel
def _not_free(values: Array, pointing: Array, detecting: Array, proving: int) -> Array:
    """A word for each block. `values` is (views, blocks, 64). `pointing` and `detecting` (views,
    blocks) have a bit for each voxel on an unexplained cell, and on which background is a vote.
    `proving` has a bit for each view in which that vote can show space to be free."""
    words = np.empty(values.shape[1], np.uint64)
    for n in range(len(words)):
        one_points = two_point = one_refutes = two_refute = np.int64(0)
        for view in range(len(values)):
            points = np.int64(pointing[view, n]) & lanes_from(values[view, n], FOREGROUND)
            one_points, two_point = one_points | points, two_point | one_points & points
            refutes = ~lanes_from(values[view, n], TUNING.background_level)
            refutes &= np.int64(detecting[view, n]) * (proving >> view & 1)
            one_refutes, two_refute = one_refutes | refutes, two_refute | one_refutes & refutes
        words[n] = two_point | one_points & ~two_refute
    return words
