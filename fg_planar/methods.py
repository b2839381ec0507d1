"""The background model that a setting names."""

from fg_core.settings import CameraSettings
from fg_planar.adaptive import AdaptiveModel
from fg_planar.model import BackgroundModel


def model_class(settings: CameraSettings) -> type[BackgroundModel]:
    """The papers' models are imported only when one is chosen."""
    if settings.method == "adaptive":
        return AdaptiveModel
    from fg_planar.papers import MODELS

    return MODELS[settings.method]
