"""The inconsistent hull: space where foreground outweighs the views that show background.

One view of background normally shows a voxel to be free. But that camera may be frozen, covered or
behind furniture without anyone knowing. The sign of that is foreground in the other views which
nothing explains, so there the voxel is not called free. In a crowd, ghosts may explain all of
someone's foreground, so a camera that has missed most of what the others see proves nothing at all.
"""

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel
from fg_volumetric.classification.classifier import VoxelClassifier
from fg_volumetric.classification.recovery import Recovery
from fg_volumetric.classification.unexplained import Unexplained
from fg_volumetric.geometry.blocks import NO_VOXELS, Voxels, bits_in, joined, lanes_from
from fg_volumetric.geometry.culling import batches, cull
from fg_volumetric.geometry.views import count_in_views, sample_views, words_at
from fg_volumetric.silhouette import FOREGROUND
from fg_volumetric.tuning import TUNING


class InconsistentHull:
    """Remembers the suspect cameras: those that, when last there was anything to see, missed more
    of what two others saw than they confirmed."""

    def __init__(self) -> None:
        self._suspects: set[int] = set()

    def find(
        self,
        classifier: VoxelClassifier,
        consistent: Voxels,
        recovery: Recovery,
        unexplained: Unexplained,
        covered: Array,
    ) -> Voxels:
        """The voxels of `covered` (words) that the views do not show to be free.

        Those are where the unexplained foreground of two views crosses, where that of one view
        meets fewer than two views of background, and where any foreground meets none but a suspect
        or unvouched camera's. Some may be in the hull, whose `consistent` voxels passed the rule.
        """
        views, found = classifier.views, [NO_VOXELS]
        missed = np.zeros(len(views.rows), np.int64) + recovery.missed_seeds
        for batch in filter(len, batches(unexplained.blocks)):
            blocks, pointing = unexplained.pointing(batch, covered, 1)
            found.append(_not_free(classifier, blocks, pointing, unexplained.proving, 1, missed))
        trusted = unexplained.proving & ~self._suspect_views(classifier, consistent, missed)
        if trusted.bit_count() < len(views.rows):
            votes = classifier.integrals
            for blocks in batches(
                cull(classifier.layout, views, votes, votes, 1, 0, missing=trusted)
            ):
                pointing = words_at(views.visible, views.rows, blocks) & covered[blocks]
                found.append(_not_free(classifier, blocks, pointing, trusted, 0, missed))
        return joined(found)

    def _suspect_views(self, classifier: VoxelClassifier, consistent: Voxels, missed: Array) -> int:
        """Take in how many voxels each view misses, and return a bit for each suspect view."""
        cameras = [each.camera for each in classifier.silhouettes]
        if self._suspects or missed.max() >= TUNING.least_seeds:
            lead = missed - count_in_views(classifier.views, *consistent)
            for camera, voxels in zip(cameras, lead.tolist(), strict=True):
                if voxels >= TUNING.least_seeds:
                    self._suspects.add(camera)
                elif voxels <= -TUNING.least_seeds:
                    self._suspects.discard(camera)
        return sum(1 << view for view, camera in enumerate(cameras) if camera in self._suspects)


def _not_free(
    classifier: VoxelClassifier,
    blocks: Array,
    pointing: Array,
    proving: int,
    tolerated: int,
    missed: Array,
) -> Voxels:
    views = classifier.views
    values = sample_views(views, blocks, classifier.pixels, 0)
    detecting = words_at(views.detecting, views.rows, blocks)
    return Voxels(blocks, outweighed(values, pointing, detecting, proving, tolerated, missed))


@kernel
def outweighed(
    values: Array, pointing: Array, detecting: Array, proving: int, tolerated: int, missed: Array
) -> Array:
    """For each block, the voxels with foreground that points at them and at most `tolerated` (0 or
    1) views of background. If one is tolerated, also those that two views point at. Each of
    those adds 1 to `missed` for a view that shows background, and takes 1 for one that points.

    `values` is (views, blocks, 64). `pointing` and `detecting` (views, blocks) have a bit for each
    voxel on which foreground, and background, count. `proving` has a bit for each view whose
    background can show space to be free.
    """
    words = np.empty(values.shape[1], np.uint64)
    points, background = np.empty(len(values), np.int64), np.empty(len(values), np.int64)
    for n in range(len(words)):
        one_points = two_point = one_refutes = two_refute = np.int64(0)
        for view in range(len(values)):
            points[view] = np.int64(pointing[view, n]) & lanes_from(values[view, n], FOREGROUND)
            one_points, two_point = one_points | points[view], two_point | one_points & points[view]
            background[view] = ~lanes_from(values[view, n], TUNING.background_level)
            background[view] &= np.int64(detecting[view, n])
            refutes = background[view] * (proving >> view & 1)
            one_refutes, two_refute = one_refutes | refutes, two_refute | one_refutes & refutes
        words[n] = two_point | one_points & ~two_refute if tolerated else one_points & ~one_refutes
        for view in range(len(values) * tolerated):
            missed[view] += bits_in(two_point & background[view]) - bits_in(
                two_point & points[view]
            )
    return words
