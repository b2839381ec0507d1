"""The inconsistent hull: space that unexplained foreground points at.

One view of background normally shows a voxel to be free. But that camera may be frozen, covered or
behind furniture without anyone knowing. The sign of that is foreground in the other views which
nothing explains, so there the voxel is not called free.
"""

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.classification.classifier import VoxelClassifier
from fg_volumetric.classification.hull import Hull
from fg_volumetric.classification.unexplained import unexplained_foreground
from fg_volumetric.geometry.blocks import LANES
from fg_volumetric.geometry.culling import NOTHING, CullingTest, batches, cull
from fg_volumetric.silhouette import FOREGROUND
from fg_volumetric.tuning import TUNING


def inconsistent_hull(classifier: VoxelClassifier, hull: Hull, covered: Array) -> Array:
    """The codes of the voxels of `covered` (words) that the views do not show to be free.

    Those are where the unexplained foreground of two views crosses, and where that of one view
    meets fewer than two views of background. Some may be in the hull.
    """
    silhouettes, layout = classifier.silhouettes, classifier.layout
    unexplained = unexplained_foreground(silhouettes, [view.explained() for view in hull.views])
    if not unexplained:
        return np.empty(0, np.int32)
    culling = [
        CullingTest(
            each.projector,
            votes if each.proves_free else cv2.integral(np.ones_like(each.mean)),
            cv2.integral(unexplained[view]) if view in unexplained else NOTHING,
        )
        for view, (each, votes) in enumerate(zip(silhouettes, classifier.integrals, strict=True))
    ]
    blocks = cull(layout, culling, 1, 1)
    if len(unexplained) >= TUNING.least_inconsistent_views:
        crossings = cull(layout, culling, TUNING.least_inconsistent_views, len(culling))
        blocks = np.union1d(blocks, crossings)
    vouched = np.array([[each.proves_free] for each in silhouettes])
    found = []
    for batch in batches(blocks[covered[blocks] != 0]):
        values, on_unexplained = np.zeros((2, len(silhouettes), len(batch), LANES), np.uint8)
        for view, each in enumerate(silhouettes):
            each.projector.sample(batch, each.probability, values[view])
            if view in unexplained:
                each.projector.sample(batch, unexplained[view], on_unexplained[view])
        visible = np.array([each.projector.visible[batch] for each in silhouettes])
        proving = np.array([each.projector.detecting[batch] for each in silhouettes]) * vouched
        found.append(_not_free(batch, values, on_unexplained, visible, proving, covered[batch]))
    return np.concatenate(found)


@kernel
def _not_free(
    blocks: Array, values: Array, unexplained: Array, visible: Array, proving: Array, covered: Array
) -> Array:
    """`values` and `unexplained` are (views, blocks, 64). `visible` and `proving` (views, blocks)
    have a bit for each voxel on which a view's foreground, and its background, count."""
    codes, count = np.empty(len(blocks) * LANES, np.int32), 0
    pointing, background = np.empty(LANES, np.uint8), np.empty(LANES, np.uint8)
    for n in range(len(blocks)):
        pointing[:], background[:] = 0, 0
        for view in range(len(values)):
            sees, proves = np.int64(visible[view, n]), np.int64(proving[view, n])
            for lane in range(LANES):
                value = values[view, n, lane]
                pointing[lane] += sees >> lane & (
                    min(value, unexplained[view, n, lane]) >= FOREGROUND
                )
                background[lane] += proves >> lane & (value < TUNING.background_level)
        for lane in range(LANES):
            crossing = pointing[lane] >= TUNING.least_inconsistent_views
            in_doubt = crossing or (pointing[lane] > 0 and background[lane] <= pointing[lane])
            codes[count] = blocks[n] << 6 | lane
            count += np.int64(covered[n]) >> lane & in_doubt
    return codes[:count].copy()
