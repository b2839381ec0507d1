"""One camera: background models, shadows, blobs and persistence."""

from fg_planar.base import MaskStage
from fg_planar.frames import PendingFrame, Segmentation
from fg_planar.segmenter import Segmenter
from fg_planar.stage import CameraStage, working_size
from fg_planar.warming import warm_up

__all__ = [
    "CameraStage",
    "MaskStage",
    "PendingFrame",
    "Segmentation",
    "Segmenter",
    "warm_up",
    "working_size",
]
