"""The rig file: one site, for offline runs and ROS alike."""

from fg_core.rig.draft import RigDraft
from fg_core.rig.loading import load_draft, load_rig
from fg_core.rig.saving import rig_document
from fg_core.rig.site import Rig, RigCamera

__all__ = ["Rig", "RigCamera", "RigDraft", "load_draft", "load_rig", "rig_document"]
