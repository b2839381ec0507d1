"""All that the adaptive model has learned about a view."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.evidence import NO_OPINION
from fg_core.settings import CameraSettings
from fg_planar.adaptive import ghosts, pixels, schedule, shade
from fg_planar.adaptive.light import Light, estimate_light
from fg_planar.adaptive.regions import find_runs
from fg_planar.adaptive.shake import choose_anchors
from fg_planar.adaptive.tiles import TILE, strips_of
from fg_planar.feedback import background_weight, final_mask

TAU = 4.0
TAUV = 8.0
ABSORB_S = 0.3
RESET = 0.7
V0 = 1.5
PH = 11
NOISE = 1.2
HALO = 5
DHALO = 5
TAUU = 30.0
TAUR = 4.0
R0 = 4
SURVEY_S = 1.0


@dataclass(frozen=True, eq=False)
class Lesson:
    """A classified frame, as planes that lie on the background's."""

    frame: Array
    light: Light
    probability: Array
    shift: tuple[float, float]


def _disc(size: int) -> Array:
    return np.ones((size, size), np.uint8)


class Scene:
    """Each pixel's mean, variances and history, and the depth of the shadows."""

    def __init__(self, frame: Array) -> None:
        """Start from one frame's planes, which may show people."""
        rows, columns = shape = frame.shape[1:]
        self.mean = frame.astype(np.float32)
        self.variance = np.ones((pixels.VARIANCES, *shape), np.float32)
        self.history = np.zeros((schedule.HISTORY_PLANES, *shape), np.float32)
        self.history[schedule.LAST] = frame[1]
        self.history[schedule.RESTLESS] = 0.5
        self.slopes = np.zeros((2, shade.RATIOS))
        self.lessons = 0
        self.roughness = self._urgent_s = 0.0
        self._calm_halo = np.zeros(shape, np.uint8)
        self.residual = np.zeros((pixels.RESIDUALS, *shape), np.float32)
        """Working space, which is zero between calls."""
        self._strips = strips_of(np.ones((rows // TILE, columns // TILE), np.uint8))
        self._everywhere = np.full(shape, 255, np.uint8)
        self._no_opinion = np.full(shape, NO_OPINION, np.uint8)
        pixels.learn_variances(
            self.residual, self.mean, self._everywhere, 1.0, self._strips, self.variance
        )
        self.variance *= V0
        self.survey()

    @classmethod
    def trained(cls, frames: Sequence[Array]) -> "Scene":
        """Start from the planes of frames of the empty scene."""
        scene = cls(np.mean(frames, axis=0, dtype=np.float32))
        idle = np.zeros([side // TILE for side in frames[0].shape[1:]], np.uint8)
        for frame in frames if len(frames) > 1 else ():
            scene.lessons += 1
            light = estimate_light(frame, scene.mean, idle, 0.0)
            scene._learn_variances(frame, light, scene._everywhere, 1 / (scene.lessons + 1))
        scene.history[schedule.PROVEN] = TAU
        scene.survey()
        return scene

    def survey(self) -> None:
        """Renew what is derived from the whole background."""
        self.anchors = choose_anchors(self.mean[1], self.variance[pixels.LUMA])
        self.shadow_ratio = shade.shadow_ratio(self.slopes)
        self._unsurveyed_s = 0.0

    def learn(
        self, lesson: Lesson, feedback: Array | None, elapsed_s: float, settings: CameraSettings
    ) -> None:
        """Learn from a frame that stands for `elapsed_s` of footage."""
        frame, light = lesson.frame, lesson.light
        self.lessons += 1
        thesis = feedback is not None and settings.feedback_rule == "thesis"
        opinion = self._no_opinion if feedback is None or thesis else feedback
        mask = final_mask(lesson.probability, None if thesis else feedback)
        halo = cv2.dilate(cv2.max(mask, final_mask(lesson.probability, None)), _disc(HALO))
        # While the light is uncertain, weak parts of a person go unseen and must not be learned.
        self._urgent_s = self._urgent_s + elapsed_s if light.urgency else 0.0
        if 0 < self._urgent_s < 0.5:
            halo = cv2.max(halo, self._calm_halo)
        else:
            self._calm_halo = halo
        rate = max(elapsed_s / (TAUU if light.roughness > self.roughness else 1.0), 1 / (self.lessons + 1) * (self.lessons < 10))
        self.roughness += rate * (light.roughness - self.roughness)

        replace = self._false_foreground(lesson, mask, halo, opinion, elapsed_s)
        weight, noise_weight = np.empty_like(mask), np.empty_like(mask)
        doubt = cv2.dilate(lesson.probability, _disc(DHALO))
        absorb_rate = 1 - np.exp(-elapsed_s / ABSORB_S)
        schedule.plan(halo, doubt, opinion, self.history, settings.hold_s, absorb_rate, weight, noise_weight, replace)
        if thesis:
            own = 1 - lesson.probability / np.float32(255)
            shares = background_weight(own, lesson.probability, feedback, "thesis")
            weight = noise_weight = (255 * shares).astype(np.uint8)

        self._learn_variances(frame, light, noise_weight, max(elapsed_s / TAUV, 1 / (self.lessons + 2)))
        rate = max(elapsed_s / TAU, 1 / (self.lessons + 1), light.urgency)
        pixels.learn_means(frame, light.gains, weight, replace, rate, self._strips, self.mean)
        if self._cleared:
            pixels.learn_variances(self.residual, self.mean, replace, RESET, self._strips, self.variance)
        self._unsurveyed_s += elapsed_s
        if self._unsurveyed_s > SURVEY_S or self.lessons < 20:
            self.survey()

    def _learn_variances(self, frame: Array, light: Light, weight: Array, rate: float) -> None:
        pixels.subtract(frame, self.mean, light.gains, self._strips, self.residual)
        self._raise_noise()
        pixels.learn_variances(self.residual, self.mean, weight, rate, self._strips, self.variance)
        self.residual.fill(0)

    def _raise_noise(self) -> None:
        """Noise that fills the view would be foreground, and so never be learned pixel by pixel."""
        rows, columns = (np.s_[TILE:-TILE:11],) * 2
        luma, blue, red = self.residual[:3, rows, columns]
        beside = self.residual[pixels.LUMA, rows, TILE + 2 : 2 - TILE : 11]
        squares = np.stack([(luma - beside) ** 2 / 2, blue**2, red**2]).reshape(3, -1)
        known = self.variance[:3, rows, columns].reshape(3, -1)
        # Gaussian noise lies within half its deviation 38% of the time.
        for plane in np.flatnonzero((squares < NOISE * known / 4).mean(axis=1) < 0.38):
            noise = 4 * np.quantile(squares[plane], 0.38)
            np.maximum(self.variance[plane], noise, out=self.variance[plane])
            if plane == pixels.LUMA:
                for other, share in ((pixels.PATCH, 0.3), (pixels.TEXTURE, 4)):
                    np.maximum(self.variance[other], share * noise, out=self.variance[other])

    def _false_foreground(
        self, lesson: Lesson, mask: Array, halo: Array, opinion: Array, elapsed_s: float
    ) -> Array:
        """A plane that is 255 on ghosts and patches of light, and just around them."""
        frame, gain = lesson.frame, lesson.light.level
        unproven, found = np.empty_like(mask), np.zeros_like(mask)
        noise = self.variance[pixels.LUMA]
        rate = max(elapsed_s / TAUR, 1 / (self.lessons + R0))
        schedule.record(frame[1], noise, mask, cv2.dilate(mask, _disc(PH)), elapsed_s, rate, self.history, unproven)
        scene = (mask, frame, self.mean, gain, self.history, opinion)

        runs = find_runs(mask)
        ghosts.paint(runs, ghosts.false_objects(ghosts.tally(mask, runs, *scene, 0.7)), found)
        self.slopes *= np.exp(-elapsed_s / shade.MEMORY_S)
        self.slopes += shade.count_slopes(lesson.probability, frame, self.mean, gain)
        if cv2.countNonZero(unproven):
            unproven = cv2.medianBlur(unproven, 3) & mask
            runs = find_runs(unproven)
            ghosts.paint(runs, ghosts.unproven_ghosts(ghosts.tally(unproven, runs, *scene, 0.0)), found)
        self._cleared = cv2.countNonZero(found)
        if self._cleared:
            found |= cv2.dilate(found, _disc(HALO)) & ~mask
        return found
