"""The inconsistent hull: space that unexplained foreground points at.

One view of background normally shows a voxel to be free. But that camera may be frozen, covered or
behind furniture without anyone knowing. The sign of that is foreground in the other views which
nothing explains, so there the voxel is not called free.
"""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.classification.unexplained import Unexplained
from fg_volumetric.geometry.blocks import LANES, NO_VOXELS, Voxels, joined, lanes_from
from fg_volumetric.geometry.culling import batches
from fg_volumetric.silhouette import FOREGROUND, Silhouette
from fg_volumetric.tuning import TUNING


def inconsistent_hull(
    silhouettes: Sequence[Silhouette], unexplained: Unexplained, covered: Array
) -> Voxels:
    """The voxels of `covered` (words) that the views do not show to be free.

    Those are where the unexplained foreground of two views crosses, and where that of one view
    meets fewer than two views of background. Some may be in the hull.
    """
    if not len(unexplained.blocks):
        return NO_VOXELS
    vouched = np.array([[each.proves_free] for each in silhouettes])
    found = []
    for batch in batches(unexplained.blocks):
        blocks, pointing = unexplained.pointing(batch, covered, 1)
        values = np.zeros((len(silhouettes), len(blocks), LANES), np.uint8)
        for each, out in zip(silhouettes, values, strict=True):
            each.projector.sample(blocks, each.probability, out)
        proving = np.array([each.projector.detecting[blocks] for each in silhouettes]) * vouched
        found.append(Voxels(blocks, _not_free(values, pointing, proving)))
    return joined(found)


@kernel
def _not_free(values: Array, pointing: Array, proving: Array) -> Array:
    """A word for each block. `values` is (views, blocks, 64). `pointing` and `proving` (views,
    blocks) have a bit for each voxel on an unexplained cell, and on which background counts."""
    words = np.empty(values.shape[1], np.uint64)
    for n in range(len(words)):
        one_points = two_point = one_refutes = two_refute = 0
        for view in range(len(values)):
            points = np.int64(pointing[view, n]) & lanes_from(values[view, n], FOREGROUND)
            one_points, two_point = one_points | points, two_point | one_points & points
            refutes = ~lanes_from(values[view, n], TUNING.background_level)
            refutes &= np.int64(proving[view, n])
            one_refutes, two_refute = one_refutes | refutes, two_refute | one_refutes & refutes
        words[n] = two_point | one_points & ~two_refute
    return words
