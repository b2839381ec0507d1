"""All that the default model has learned about one view, and how it learns more."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.evidence import NO_OPINION
from fg_core.settings import CameraSettings
from fg_planar.adaptive import history, residuals, shadow_depth, updates
from fg_planar.adaptive.light import Light, LightSwitch, estimate_light
from fg_planar.adaptive.shake import Shift, choose_anchors
from fg_planar.adaptive.tiles import TILE, pixels_of, square
from fg_planar.adaptive.tuning import TUNING
from fg_planar.adaptive.uncovered_background import find_false_foreground
from fg_planar.feedback import background_weight, final_mask

_HALO, _SURROUNDINGS = square(TUNING.halo_px), square(TUNING.surroundings_px)


@dataclass(frozen=True, eq=False)
class UpdateSample:
    """A classified frame, as planes that lie on the background's. See `tiles` for planes."""

    frame: Array
    """(3, rows, columns) uint8."""
    light: Light
    scores: Array
    """(rows, columns) uint8, with foreground from 128."""
    area: int
    """Of the foreground, in pixels."""
    shift: Shift
    stirred: Array
    """Non-zero for the tiles whose texture has stirred."""


class BackgroundState:
    """Each pixel's mean, variances and history, and what is derived from the whole background."""

    def __init__(self, planes: Array, vouched: bool) -> None:
        """Start from a (3, rows, columns) picture, which may show people unless it is `vouched`."""
        shape = planes.shape[1:]
        self.vouched = vouched
        self.updates = 0
        # One block, which is large enough to be given huge pages.
        sizes = np.cumsum([3, residuals.VARIANCES, history.PLANES])
        block = np.zeros((sizes[-1], *shape), np.float32)
        self.mean, self.variance, self._history = np.split(block, sizes[:-1])
        self.mean[:], self.variance[:] = planes, 1
        self.slopes = np.zeros((2, shadow_depth.RATIOS))
        """The counts from which the depth of shadows is found."""
        self.since_patch_s = 0.0
        """Since an imprint was shed or a patch of light refuted, or since the start: imprints show
        at once, and all cameras may share them, so that feedback protects them."""
        self.roughness = 0.0
        """The usual `Light.roughness`."""

        self._history[history.LAST] = planes[1]
        self._history[history.RESTLESS] = TUNING.first_restlessness
        self._history[history.PROVEN] = TUNING.proven_s * vouched
        self._no_opinion = np.full(shape, NO_OPINION, np.uint8)
        self._switch = LightSwitch()
        self._since_variances_s = 0.0
        # The means' brightness, against that of the footage from which the variances come.
        self._dimming = 1.0
        updates.forget_variances(self.mean, np.full(shape, 255, np.uint8), 1.0, self.variance)
        self.variance *= TUNING.first_variance_factor
        self.summarise()

    @property
    def settled(self) -> bool:
        """The variances have been measured."""
        return self.updates >= TUNING.first_updates

    def sensitivity(self, light: Light) -> float:
        """A factor for distances, from 1 up.

        Contrast falls with the light at once, and the variances follow only in seconds.
        """
        return min(max(light.level * self._dimming, TUNING.least_dimming), 1.0) ** -2

    def summarise(self) -> None:
        """Renew the shake anchors and the depth of shadows."""
        self.anchors = choose_anchors(self.mean[1], self.variance[residuals.LUMA])
        self.shadow_ratio = shadow_depth.shadow_ratio(self.slopes)
        self._since_summary_s = 0.0

    def measure_noise(self, frames: Sequence[Array]) -> None:
        """Learn the variances from frames of the empty scene."""
        everywhere = np.full_like(self._no_opinion, 255)
        none = np.zeros_like(everywhere[::TILE, ::TILE], order="C")
        for frame in frames:
            self.updates += 1
            light = estimate_light(frame, self.mean, none + 1, none, 0.0)
            self.roughness += (light.roughness - self.roughness) / self.updates
            updates.raise_variances_to_noise(frame, self.mean, light.gains, self.variance)
            rate = 1 / (self.updates + 1)
            updates.learn_variances(frame, self.mean, light.gains, everywhere, rate, self.variance)
        self.summarise()

    def adopt_as_empty(self, sample: UpdateSample) -> None:
        """Replace the background wherever a frame of the empty room differs from it."""
        replaced = cv2.dilate((sample.scores > 0) * np.uint8(255), _HALO)
        gains, unweighted = sample.light.gains, np.zeros_like(replaced)
        updates.learn_means(sample.frame, gains, gains, unweighted, replaced, 0.0, self.mean)
        self._forget_variances(replaced)
        self._history[history.PROVEN] = TUNING.proven_s
        self.vouched = True
        self.summarise()

    def replace(self, planes: Array, where: Array) -> None:
        """Set the means to a picture's where a 0/255 plane is set."""
        np.copyto(self.mean, planes, where=where > 0)
        self._forget_variances(where)
        self.summarise()

    def learn(
        self,
        sample: UpdateSample,
        feedback: Array | None,
        withheld: Array | None,
        elapsed_s: float,
        settings: CameraSettings,
    ) -> None:
        """Learn from a frame that stands for `elapsed_s` of footage.

        `feedback` is a uint8 plane, and `withheld` a 0/255 plane of the pixels to leave alone.
        """
        frame, light = sample.frame, sample.light
        self.updates += 1
        self._switch.follow(light, elapsed_s)
        graded = feedback if settings.feedback_rule == "graded" else None
        opinion = self._no_opinion if graded is None else graded
        mask = final_mask(sample.scores, graded)
        false = self._false_foreground(sample, mask, opinion, elapsed_s)
        still, refuted = updates.refuted_shares(sample.scores, opinion, self._history)
        patch = still > TUNING.patch_shares[0] or refuted > TUNING.patch_shares[1]
        if false is not None:
            patch |= int(np.count_nonzero(false & mask)) > TUNING.patch_shares[0] * mask.size
        self.since_patch_s = 0.0 if patch else self.since_patch_s + elapsed_s
        halo = cv2.dilate(cv2.max(mask, sample.scores), _HALO)
        # However long ago the last update was, a shadow that moves has only just come.
        passing_s = min(elapsed_s, TUNING.update_period_s)
        absorbed = _absorbed(passing_s), _absorbed(elapsed_s)
        weights = updates.learning_weights(halo, opinion, self._history, settings.hold_s, absorbed)
        mean_weight, variance_weight, replaced = weights
        if feedback is not None and graded is None:
            own = 1 - sample.scores / np.float32(255)
            weights[:2] = 255 * background_weight(own, sample.scores, feedback, "thesis")
        if not self.vouched and self.updates < TUNING.young_updates:
            weights[:2] &= ~pixels_of(sample.stirred)
        if withheld is not None:
            weights &= ~withheld
        if false is not None:
            if withheld is not None:
                false &= ~withheld
            replaced |= false

        self._since_variances_s += elapsed_s
        updates.raise_variances_to_noise(frame, self.mean, light.gains, self.variance)
        if self.updates <= TUNING.young_updates or self.updates % TUNING.variance_updates == 0:
            rate = max(self._since_variances_s / TUNING.variance_s, 1 / (self.updates + 2))
            updates.learn_variances(
                frame, self.mean, light.gains, variance_weight, rate, self.variance
            )
            self._dimming += rate * (1 - self._dimming)
            self._since_variances_s = 0.0
        first_rate = 0 if self.vouched else 1 / (self.updates + 1)
        rate = max(elapsed_s / TUNING.mean_s, first_rate, light.relearn_share)
        updates.learn_means(
            frame, light.gains, light.behind, mean_weight, replaced, rate, self.mean
        )
        if not light.relearn_share:
            self._dimming *= 1 + rate * (light.level - 1)
        if false is not None:
            self._forget_variances(false)
        self._learn_whole_view(sample, elapsed_s)

    def _false_foreground(
        self, sample: UpdateSample, mask: Array, opinion: Array, elapsed_s: float
    ) -> Array | None:
        """Advance the history. Returns a 0/255 plane of what is no object, with a halo, if any."""
        rate = max(elapsed_s / TUNING.restless_s, 1 / (self.updates + 4))
        # A vouched background is proven already, whatever surrounds it.
        surroundings = mask if self.vouched else cv2.dilate(mask, _SURROUNDINGS)
        unproven = history.advance(
            sample.frame[1], self.variance[residuals.LUMA], mask, surroundings,
            elapsed_s, min(rate, TUNING.most_restless_rate), self._history,
        )  # fmt: skip
        found = find_false_foreground(
            sample.frame, self.mean, sample.light.level, self._history, mask, unproven, opinion,
            self.vouched, self._switch.window_s,
        )  # fmt: skip
        return None if found is None else found | (cv2.dilate(found, _HALO) & ~mask)

    def _learn_whole_view(self, sample: UpdateSample, elapsed_s: float) -> None:
        """Learn the usual roughness of the light and the depth of shadows."""
        light = sample.light
        rougher = light.roughness > self.roughness
        rate = elapsed_s / (TUNING.rougher_s if rougher else TUNING.smoother_s)
        rate = min(rate, 1) if self.settled else 1 / (self.updates + 1)
        self.roughness += rate * (light.roughness - self.roughness)
        self.slopes *= math.exp(-elapsed_s / TUNING.shadow_memory_s)
        self.slopes += shadow_depth.count_slopes(
            sample.scores, sample.frame, self.mean, light.level
        )
        self._since_summary_s += elapsed_s
        changing = light.relearn_share or self.updates < 2 * TUNING.first_updates
        if changing or self._since_summary_s > TUNING.summary_period_s:
            self.summarise()

    def _forget_variances(self, where: Array) -> None:
        updates.forget_variances(self.mean, where, TUNING.replaced_variance_rate, self.variance)


def _absorbed(seconds: float) -> float:
    return 1 - math.exp(-seconds / TUNING.absorb_s)
