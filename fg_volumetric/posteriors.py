"""The thesis's feedback: voxel posteriors projected into each view (§6.5, §7.5)."""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_volumetric import rules
from fg_volumetric.blocks import LANES
from fg_volumetric.carving import Carver
from fg_volumetric.culling import Lookout, batches, cull

RECOVERED, REJECTED = round(0.9 * 255), round(0.1 * 255)


def project_posteriors(carver: Carver, recovered: Array, rejected: Array) -> list[Image]:
    """For each view, every cell's highest C-th root of the shape probability (6.12).

    `recovered` and `rejected` are the codes of voxels whose class was changed afterwards.
    """
    views = carver.views
    # A voxel that no view has any foreground for has the root e π.
    least = round(255 * carver.rule.outlier_rate * carver.shape_prior ** (1 / len(views)))
    images = [np.full(view.sight.cells, least, np.uint8) for view in views]
    integrals = [cv2.integral(view.mean) for view in views]
    lookouts = [Lookout(v.sight, any_, any_) for v, any_ in zip(views, integrals, strict=True)]
    for blocks in batches(cull(carver.layout, lookouts, 1, len(views))):
        values, _ = carver.test(blocks, [view.probability for view in views])
        roots = np.empty((len(blocks), LANES), np.uint8)
        allowed, priors = carver.priors_at(blocks)
        rules.root_posteriors(
            carver.rule, values, carver.visible(blocks), priors, carver.shape_prior, roots
        )
        roots *= np.unpackbits(allowed.view(np.uint8), bitorder="little").reshape(-1, LANES)
        codes = (blocks[:, None] << 6 | np.arange(LANES, dtype=np.int32))[roots > least]
        roots = roots[roots > least]
        roots[np.isin(codes, rejected)] = REJECTED
        for view, image in zip(views, images, strict=True):
            view.sight.paint(codes, image, roots)
    for view, image in zip(views, images, strict=True):
        view.sight.paint(recovered, image, RECOVERED)
    return images
