"""The rig file: one site, for offline runs and ROS alike."""

from fg_core.rig.loading import load_rig
from fg_core.rig.saving import rig_document
from fg_core.rig.site import Rig, RigCamera

__all__ = ["Rig", "RigCamera", "load_rig", "rig_document"]
