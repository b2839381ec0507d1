"""The thesis's feedback: the back-projection of voxel posteriors into each view (§6.5, §7.5)."""

import numpy as np

from fg_volumetric.classification import rules
from fg_volumetric.classification.classifier import VoxelClassifier
from fg_volumetric.feedback.generator import LazyImages
from fg_volumetric.geometry.blocks import LANES, Voxels
from fg_volumetric.geometry.culling import batches, cull
from fg_volumetric.geometry.views import integrals_of
from fg_volumetric.objects.finder import Objects

RECOVERED, REJECTED = round(0.9 * 255), round(0.1 * 255)
"""The posteriors that §7.5 gives to voxels whose class is changed after the rule."""


def back_project(classifier: VoxelClassifier, objects: Objects, consistent: Voxels) -> LazyImages:
    """By camera, every cell's highest C-th root of the shape probability (6.12).

    The `consistent` voxels passed the rule; the rest of the hull was recovered.
    """
    views, rejected = classifier.silhouettes, objects.codes(objects.of_run < 0)
    recovered = np.setdiff1d(objects.codes(objects.of_run >= 0), consistent.codes())
    # A voxel that no view has any foreground for has the root e π.
    least = round(255 * classifier.rule.outlier_rate * classifier.shape_prior ** (1 / len(views)))
    images = [np.full(view.projector.cells, least, np.uint8) for view in views]
    any_ = integrals_of(classifier.views, classifier.pixels, True, 1)
    for blocks in batches(cull(classifier.layout, classifier.views, any_, any_, 1, len(views))):
        values, _ = classifier.votes(blocks, classifier.pixels)
        roots = np.empty((len(blocks), LANES), np.uint8)
        rules.root_posteriors(classifier.rule, classifier.batch(blocks, values), roots)
        voxels = Voxels(blocks, np.packbits(roots > least, bitorder="little").view(np.uint64))
        roots[np.isin(blocks[:, None] << 6 | np.arange(LANES), rejected)] = REJECTED
        for view, image in zip(views, images, strict=True):
            view.projector.paint(voxels, image, roots)
    for view, image in zip(views, images, strict=True):
        view.projector.paint(Voxels.of(recovered), image, np.full((1, LANES), RECOVERED, np.uint8))
    return {view.camera: image.copy for view, image in zip(views, images, strict=True)}
