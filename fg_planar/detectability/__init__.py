"""Where a camera could have seen an object: not in the dark, in haze, frozen or behind a cover."""

from fg_planar.detectability.assessor import Assessment
from fg_planar.detectability.monitor import ViewMonitor

__all__ = ["Assessment", "ViewMonitor"]
