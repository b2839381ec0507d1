"""One camera's probability image of one instant, in the forms that fusion's stages read."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fg_core.arrays import Image
from fg_core.evidence import Evidence
from fg_core.jit import plain
from fg_volumetric.geometry.cells import cell_means
from fg_volumetric.geometry.projector import VoxelProjector

FOREGROUND = 128
"""The level from which a pixel or a cell is foreground."""


@dataclass(frozen=True, eq=False)
class Silhouette:
    """No stage changes it."""

    camera: int
    """The camera's place in the rig."""
    projector: VoxelProjector
    evidence: Evidence
    probability: Image
    """(H, W) P(foreground) × 255."""
    mean: Image
    """Each cell's mean probability, rounded up: 0 only if every pixel is 0."""
    foreground_share: float
    """The mean probability of the whole view, 0 to 1."""

    @classmethod
    def of(cls, camera: int, projector: VoxelProjector, evidence: Evidence) -> Self:
        """From evidence of the projector's size."""
        probability, mean = plain(evidence.probability), np.zeros(projector.cells, np.uint8)
        total = cell_means(probability, projector.shift, mean)
        return cls(camera, projector, evidence, probability, mean, total / 255 / mean.size)

    @property
    def blind(self) -> Image | None:
        """Non-zero on the cells where background is no vote; None if there are none."""
        return self.projector.blind

    @property
    def proves_free(self) -> bool:
        """Whether the background of this view can show space to be free."""
        return self.evidence.vouched and self.evidence.condition != "starting"
