"""All that the adaptive model has learned about a view."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakValueDictionary

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.evidence import NO_OPINION
from fg_core.settings import CameraSettings
from fg_planar.adaptive import ghosts, pixels, schedule, shade, smoothing
from fg_planar.adaptive.light import Light, estimate_light
from fg_planar.adaptive.regions import find_runs
from fg_planar.adaptive.shake import Shift, choose_anchors
from fg_planar.adaptive.tiles import TILE, strips_of
from fg_planar.feedback import background_weight, final_mask

# Time constants. Until as many lessons have passed, each quantity is the mean of those so far.
MEAN_S = 4.0
VARIANCE_S = 8.0
RESTLESS_S = 4.0
ROUGHER_S, SMOOTHER_S = 30.0, 1.0
ABSORB_S = 0.3
"""For foreground that feedback calls background."""

FIRST_LESSONS = 10
"""A new scene learns from every frame until it has had this many."""
VARIANCE_STEP_S = 0.35
SURVEY_STEP_S = 1.0
FULL_CONTRAST = 170.0
"""In a picture with a smaller range of levels objects differ less, and the floors are lowered."""
UNCERTAIN_S = 0.5
"""For this long into a change of light, the foreground from before it stays protected."""

_NOISE_SHARES = {pixels.LUMA: 1.0, pixels.PATCH: 0.3, pixels.TEXTURE: 4.0}
_HALO, _SURROUNDINGS = np.ones((5, 5), np.uint8), np.ones((11, 11), np.uint8)
_SCRATCH: WeakValueDictionary[object, Array] = WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class Lesson:
    """A classified frame, as planes that lie on the background's."""

    frame: Array
    light: Light
    probability: Array
    shift: Shift
    stirred: Array


class Scene:
    """Each pixel's mean, variances and history, and the depth of the shadows."""

    def __init__(self, planes: Array, trusted: bool) -> None:
        """Start from one picture, which may show people unless it is `trusted`."""
        rows, columns = shape = planes.shape[1:]
        self.trusted = trusted
        self.lessons = 0
        # One block, which is large enough to be given huge pages.
        sizes = np.cumsum([3, pixels.VARIANCES, schedule.HISTORY_PLANES])
        block = np.zeros((sizes[-1], *shape), np.float32)
        self.mean, self.variance, self._history = np.split(block, sizes[:-1])
        self.mean[:], self.variance[:] = planes, 1
        self.slopes = np.zeros((2, shade.RATIOS))
        self.roughness = 0.0
        self.strips = strips_of(np.ones((rows // TILE, columns // TILE), np.uint8))

        self._history[schedule.LAST] = planes[1]
        self._history[schedule.RESTLESS] = 0.5
        self._history[schedule.PROVEN] = schedule.PROVEN_S * trusted
        self._no_opinion = np.full(shape, NO_OPINION, np.uint8)
        self._calm_halo: Array = np.zeros(shape, np.uint8)
        self._switch_s, self._level = (math.inf, math.inf), 1.0
        self._uncertain_s = self._since_variances_s = 0.0
        self.survey()
        self._forget_variances(np.full(shape, 255, np.uint8), 1.0)
        self.variance *= 1.5
        self.variance_white = self.white
        self.survey()

    @property
    def settled(self) -> bool:
        """The variances have been measured."""
        return self.lessons >= FIRST_LESSONS

    def scratch(self) -> tuple[Array, Array]:
        """Planes for residuals and for the smoother's field, which are zero between calls.

        The scenes of one size share them within a thread, so that they stay in the CPU's cache.
        """
        key = threading.get_ident(), self.mean.shape[1:]
        if (planes := _SCRATCH.get(key)) is None:
            count = pixels.RESIDUALS + smoothing.FIELD_PLANES
            planes = _SCRATCH[key] = np.zeros((count, *key[1]), np.float32)
        self._scratch = planes
        return planes[: pixels.RESIDUALS], planes[pixels.RESIDUALS :]

    def measure_noise(self, frames: Sequence[Array]) -> None:
        """Learn the variances from frames of the empty scene."""
        everywhere = np.full_like(self._no_opinion, 255)
        idle = np.zeros_like(everywhere[::TILE, ::TILE], order="C")
        for frame in frames:
            self.lessons += 1
            light = estimate_light(frame, self.mean, idle + 1, idle, 0.0)
            self.roughness += (light.roughness - self.roughness) / self.lessons
            self._learn_variances(frame, light, everywhere, 1 / (self.lessons + 1))
        self.survey()

    def adopt_as_empty(self, lesson: Lesson) -> None:
        """Replace the background wherever a frame of the empty room differs from it."""
        replace = cv2.dilate((lesson.probability > 0) * np.uint8(255), _HALO)
        gains, unweighted = lesson.light.gains, np.zeros_like(replace)
        pixels.learn_means(
            lesson.frame, gains, gains, unweighted, replace, 0.0, self.strips, self.mean
        )
        self._forget_variances(replace, 0.7)
        self._history[schedule.PROVEN] = schedule.PROVEN_S
        self.trusted = True
        self.survey()

    def replace(self, planes: Array, where: Array) -> None:
        """Set the means to a picture's where a 0/255 plane is set."""
        np.copyto(self.mean, planes, where=where > 0)
        self._forget_variances(where, 0.7)
        self.survey()

    def survey(self) -> None:
        """Renew what is derived from the whole background."""
        self.anchors = choose_anchors(self.mean[1], self.variance[pixels.LUMA])
        self.shadow_ratio = shade.shadow_ratio(self.slopes)
        self.black, white = shade.black_and_white(self.mean)
        self.white = white + 1
        self._floors = min(max((white - self.black) / FULL_CONTRAST, 0.5), 1.0)
        self._since_survey_s = 0.0

    def learn(
        self,
        lesson: Lesson,
        feedback: Array | None,
        elapsed_s: float,
        settings: CameraSettings,
        withheld: Array | None,
    ) -> None:
        """Learn from a frame that stands for `elapsed_s` of footage."""
        frame, light, probability = lesson.frame, lesson.light, lesson.probability
        self.lessons += 1
        ended_s, began_s = (s + elapsed_s for s in self._switch_s)
        if light.urgency or abs(light.level / self._level - 1) > 0.1:
            ended_s, began_s = 0.0, began_s if ended_s < 1.0 else 0.0
        self._switch_s, self._level = (ended_s, began_s), light.level
        graded = feedback if settings.feedback_rule == "graded" else None
        opinion = self._no_opinion if graded is None else graded
        mask = final_mask(probability, graded)
        false = self._false_foreground(lesson, mask, opinion, elapsed_s)

        halo = self._halo(cv2.max(mask, probability), light, elapsed_s)
        doubt, absorbed = cv2.dilate(probability, _HALO), 1 - math.exp(-elapsed_s / ABSORB_S)
        weight, noise_weight, replace = schedule.plan(
            halo, doubt, opinion, self._history, settings.hold_s, absorbed
        )
        if feedback is not None and graded is None:
            own = 1 - probability / np.float32(255)
            weight[:] = noise_weight[:] = 255 * background_weight(
                own, probability, feedback, "thesis"
            )
        if not self.trusted and self.lessons < 30:
            stirred = (
                cv2.resize(lesson.stirred, None, fx=TILE, fy=TILE, interpolation=cv2.INTER_NEAREST)
                > 0
            )
            weight[stirred] = 0
            noise_weight[stirred] = 0
        if withheld is not None:
            for plane in (weight, noise_weight, replace, false):
                if plane is not None:
                    plane[withheld] = 0
        if false is not None:
            replace |= false

        self._since_variances_s += elapsed_s
        if self._since_variances_s > VARIANCE_STEP_S or self.lessons <= 3 * FIRST_LESSONS:
            rate = max(self._since_variances_s / VARIANCE_S, 1 / (self.lessons + 2))
            self._learn_variances(frame, light, noise_weight, rate)
            self.variance_white += rate * (self.white - self.variance_white)
        start = 0 if self.trusted else 1 / (self.lessons + 1)
        rate = max(elapsed_s / MEAN_S, start, light.urgency)
        pixels.learn_means(
            frame, light.gains, light.behind, weight, replace, rate, self.strips, self.mean
        )
        if false is not None:
            self._forget_variances(false, 0.7)
        self._learn_whole(lesson, elapsed_s)

    def _halo(self, foreground: Array, light: Light, elapsed_s: float) -> Array:
        """128 and up on and around the foreground."""
        halo = cv2.dilate(foreground, _HALO)
        self._uncertain_s = self._uncertain_s + elapsed_s if light.urgency else 0.0
        # While the light is uncertain, weak parts of a person go unseen and must not be learned.
        if 0 < self._uncertain_s < UNCERTAIN_S:
            return cv2.max(halo, self._calm_halo)
        self._calm_halo = halo
        return halo

    def _learn_whole(self, lesson: Lesson, elapsed_s: float) -> None:
        """Learn what holds for the whole view."""
        light = lesson.light
        rate = elapsed_s / (ROUGHER_S if light.roughness > self.roughness else SMOOTHER_S)
        rate = min(rate, 1) if self.settled else 1 / (self.lessons + 1)
        self.roughness += rate * (light.roughness - self.roughness)
        self.slopes *= math.exp(-elapsed_s / shade.MEMORY_S)
        self.slopes += shade.count_slopes(lesson.probability, lesson.frame, self.mean, light.level)
        self._since_survey_s += elapsed_s
        if (
            self._since_survey_s > SURVEY_STEP_S
            or light.urgency
            or self.lessons < 2 * FIRST_LESSONS
        ):
            self.survey()

    def _learn_variances(self, frame: Array, light: Light, weight: Array, rate: float) -> None:
        residual, _ = self.scratch()
        pixels.subtract(frame, self.mean, light.gains, self.strips, residual)
        self._raise_noise(residual)
        pixels.learn_variances(
            residual, self.mean, weight, rate, self._floors, self.strips, self.variance
        )
        residual.fill(0)
        self._since_variances_s = 0.0

    def _forget_variances(self, where: Array, rate: float) -> None:
        """Move variances towards their floors, which follow the edges of the present means."""
        pixels.learn_variances(
            self.scratch()[0], self.mean, where, rate, self._floors, self.strips, self.variance
        )

    def _raise_noise(self, residual: Array) -> None:
        """Noise that fills the view would be foreground, and so never be learned pixel by pixel."""
        rows = columns = slice(TILE, -TILE, 13)
        luma, blue, red = residual[:3, rows, columns]
        beside = residual[pixels.LUMA][rows, slice(TILE + 2, 2 - TILE, 13)]
        squares = np.stack([(luma - beside) ** 2 / 2, blue**2, red**2]).reshape(3, -1)
        known = self.variance[:3, rows, columns].reshape(3, -1)
        # Gaussian noise lies within half its deviation 38% of the time.
        for plane in np.flatnonzero((squares < 1.2 * known / 4).mean(axis=1) < 0.38):
            noise = 4 * float(np.quantile(squares[plane], 0.38))
            shares = {int(plane): 1.0} if plane else _NOISE_SHARES
            for other, share in shares.items():
                np.maximum(self.variance[other], share * noise, out=self.variance[other])

    def _false_foreground(
        self, lesson: Lesson, mask: Array, opinion: Array, elapsed_s: float
    ) -> Array | None:
        """A plane that is 255 on ghosts and patches of light, and just around them, if any."""
        frame, history = lesson.frame, self._history
        rate = min(max(elapsed_s / RESTLESS_S, 1 / (self.lessons + 4)), 0.2)
        noise, surroundings = self.variance[pixels.LUMA], cv2.dilate(mask, _SURROUNDINGS)
        unproven = schedule.record(frame[1], noise, mask, surroundings, elapsed_s, rate, history)
        tests = [(mask, ghosts.MOST, ghosts.false_objects)]
        if cv2.countNonZero(unproven):
            tests.append((cv2.medianBlur(unproven, 3) & mask, -1.0, ghosts.unproven_ghosts))

        if not self.trusted:
            resting = (history[schedule.STILL] > 0.15).view(np.uint8) * np.uint8(255)
            tests.append((cv2.medianBlur(resting & mask, 3) & mask, -1.0, ghosts.clear_ghosts))
        found = np.zeros_like(mask)
        for regions, least_still, verdict in tests:
            runs = find_runs(regions)
            counts = ghosts.count_pixels(regions, runs, history, opinion)
            still = counts[:, ghosts.STILL] > least_still * counts[:, ghosts.AREA]
            if still.any():
                gain = lesson.light.level
                ghosts.count_edges(regions, runs, still, mask, frame, self.mean, gain, counts)
                ended_s, began_s = self._switch_s
                if began_s < 10 and began_s - ended_s < 2:
                    ghosts.count_switched_on(
                        runs,
                        still,
                        frame[1],
                        self.mean[1],
                        history[schedule.HELD],
                        gain,
                        (ended_s - 0.5, began_s + 0.5),
                        counts,
                    )
                ghosts.paint(runs, verdict(counts), found)
        return found | (cv2.dilate(found, _HALO) & ~mask) if cv2.countNonZero(found) else None
