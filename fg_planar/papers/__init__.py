"""The background models of Landabaso's thesis and of Rymel et al., true to their equations."""

import numpy as np

from fg_core.evidence import LEARN
from fg_core.settings import CameraSettings
from fg_core.settings.papers import PaperSettings
from fg_planar.model import BackgroundModel
from fg_planar.papers.average import TemporalAverage
from fg_planar.papers.eigen import AdaptiveEigen, StaticEigen
from fg_planar.papers.mixture import Mixture, SingleGaussian
from fg_planar.papers.samples import KernelDensity, TemporalMedian
from fg_planar.papers.stauffer_grimson import StaufferGrimson

MODELS: dict[str, type[BackgroundModel]] = {
    "gaussian": SingleGaussian,
    "mixture": Mixture,
    "stauffer_grimson": StaufferGrimson,
    "kernel_density": KernelDensity,
    "average": TemporalAverage,
    "median": TemporalMedian,
    "eigen": AdaptiveEigen,
    "static_eigen": StaticEigen,
}


def warm_up(settings: CameraSettings) -> None:
    """Compile every kernel of `settings.method`, whatever its live settings may become."""
    options = PaperSettings(memory_s=1.0, eigen_variance="model")
    settings = settings.model_copy(update={"papers": options, "feedback_rule": "graded"})
    empty, changed = (np.full((8, 8, 3), level, np.uint8) for level in (0, 200))
    model = MODELS[settings.method](settings, (8, 8, 3))
    model.bootstrap([empty, empty])
    model.learn(model.classify(changed), np.full((8, 8), LEARN, np.uint8), 1.0)
    model.reference()
