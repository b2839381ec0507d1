"""Gaussians against a uniform foreground, learned by online EM (thesis §4.3, §4.4)."""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.settings import CameraSettings
from fg_planar.model import Classification, Shape
from fg_planar.papers import classifiers
from fg_planar.papers.densities import MIN_WEIGHT, em_step, mixture_density
from fg_planar.papers.error_rates import ErrorRates
from fg_planar.papers.modes import ModeModel
from fg_planar.papers.pixels import planes


class Mixture(ModeModel):
    """Equation 4.66. New modes are made in training, and afterwards only with `renew` (§4.4.4)."""

    def __init__(self, settings: CameraSettings, shape: Shape, count: int | None = None) -> None:
        super().__init__(settings, shape, count or settings.papers.modes, variances=shape[2])

    def classify(self, image: Image) -> Classification:
        """The classification's details hold the density of background under all modes."""
        options = self.options
        density, counted, deviation2 = self._densities(
            planes(image), options.probation_weight * options.renew
        )
        probability = classifiers.classify(counted, deviation2, self.shape[2], options)
        return Classification(image, probability, details=density)

    def error_rates(self) -> ErrorRates:
        """Those of the classifier at a typical pixel."""
        return classifiers.classifier_rates(self._typical_sigmas(), self.options)

    def _densities(self, image: Image, least_weight: float) -> Array:
        densities = np.zeros((3, *self.shape[:2]), np.float32)
        mixture_density(self.modes, image, least_weight, densities)
        return densities

    def _train_on(self, image: Image, rate: float) -> None:
        density = self._densities(image, 0.0)[0]
        own = classifiers.background_posterior(density, self.shape[2], self.options)
        self._step(image, own, rate, unexplained=own < 0.5)

    def _update(
        self, classification: Classification, feedback: Image | None, elapsed_s: float
    ) -> None:
        options = self.options
        own = classifiers.background_posterior(classification.details, self.shape[2], options)
        unexplained = None
        if options.renew:
            unexplained = (own < 0.5) & (self._weight(1.0, classification, feedback) > 0)
        if options.rate_smoothing_px:
            own = cv2.GaussianBlur(own, (0, 0), options.rate_smoothing_px)
        weight = self._weight(own, classification, feedback)
        self._step(planes(classification.image), weight, self._rate(elapsed_s), unexplained)

    def _step(self, image: Image, weight: Array, rate: float, unexplained: Array | None) -> None:
        options = self.options
        em_step(
            self.modes, image, weight, (rate, 1 - options.foreground_prior, options.min_sigma**2)
        )
        if unexplained is not None and self.modes.shape[1] > 1:
            self._renew(image, unexplained, max(rate, MIN_WEIGHT))


class SingleGaussian(Mixture):
    """Equation 4.67."""

    def __init__(self, settings: CameraSettings, shape: Shape) -> None:
        super().__init__(settings, shape, count=1)
