"""The default background model."""

from fg_planar.adaptive.model import AdaptiveModel

__all__ = ["AdaptiveModel"]
