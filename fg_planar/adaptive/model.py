"""The default background model."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import NO_OPINION
from fg_core.settings import CameraSettings
from fg_planar.adaptive import pixels, shake, smoothing
from fg_planar.adaptive.light import Light, estimate_light
from fg_planar.adaptive.regions import find_runs, tidy
from fg_planar.adaptive.scene import Lesson, Scene
from fg_planar.adaptive.tiles import TILE, inside, plane_shape, strips_of, to_planes
from fg_planar.model import BackgroundModel, Reading, Shape, checked

LESSON_S = 0.19
"""A settled model learns from one frame in this many seconds."""
FIRST_LESSONS = 10
LOST_S = 3.0
"""A view that has not matched the background for this long becomes the background."""
CLOSE = 1

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_UNMOVED = (0.0, 0.0)


class AdaptiveModel(BackgroundModel):
    """One Gaussian for each pixel, behind corrections for shake and light and before a smoother."""

    training_frames = 30
    startup_s = 0.0
    removes_shadows = True
    working_pixels = 250_000

    def __init__(self, settings: CameraSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self._size = shape[:2]
        rows, columns = plane_shape(*self._size)
        self._field = np.zeros((smoothing.FIELD_PLANES, rows, columns), np.float32)
        self._busy = np.zeros((rows // TILE, columns // TILE), np.uint8)
        self._former: Scene | None = None
        self._unlearned_s = self._lost_s = 0.0

    def train(self, frames: Sequence[Image]) -> None:
        self._scene = Scene.trained([to_planes(frame) for frame in frames])

    def bootstrap(self, frames: Sequence[Image]) -> None:
        self._scene = Scene(to_planes(frames[-1]).astype(np.float32))

    def classify(self, image: Image) -> Reading:
        scene, frame = self._scene, to_planes(image)
        shift = shake.find_shift(frame[1], scene.mean[1], scene.anchors)
        if shift != _UNMOVED:
            frame = shake.steadied(frame, shift, scene.mean, self._size)
        light = estimate_light(frame, scene.mean, self._busy, scene.roughness)
        if light.lost:
            probability = np.zeros(frame.shape[1:], np.uint8)
        else:
            probability = self._foreground(frame, light)
        lesson = Lesson(frame, light, probability, shift)
        if shift != _UNMOVED:
            probability = np.zeros_like(probability)
            shake.resample(lesson.probability, -shift[0], -shift[1], probability)
        return Reading(image, inside(probability, self._size).copy(), light.lost, lesson)

    def _foreground(self, frame: Array, light: Light) -> Array:
        """A plane of probabilities. Only tiles that changed, and their neighbours, cost time."""
        scene, field = self._scene, self._field
        changed = pixels.find_changes(frame, scene.mean, scene.variance, light.gains)
        strips = strips_of(cv2.dilate(changed, _NEIGHBOURS))
        shadow_ratio = scene.shadow_ratio if self.settings.shadows == "auto" else 2.0
        pixels.subtract(frame, scene.mean, light.gains, strips, scene.residual)
        pixels.weigh(frame, scene.residual, scene.mean, scene.variance, light.gains, shadow_ratio, strips, field)
        probability = cv2.medianBlur(smoothing.smooth(field, strips), 3)
        if CLOSE > 1:
            probability = cv2.morphologyEx(probability, cv2.MORPH_CLOSE, cv2.getStructuringElement(2, (CLOSE, CLOSE)))
        tidy(probability, field[smoothing.ODDS], find_runs(probability))
        self._busy = smoothing.busy_tiles(probability, strips)
        near = self._busy = cv2.dilate(self._busy, _NEIGHBOURS)
        probability = smoothing.grade(probability, field, scene.residual[pixels.STRENGTH], near, strips)
        self.odds = inside(field[0], self._size) * 100 if DEBUG else None
        self.act = len(strips) / len(scene._strips)
        pixels.clear(scene.residual, strips)
        pixels.clear(field, strips)
        return probability

    def learn(self, reading: Reading, feedback: Image | None, elapsed_s: float) -> None:
        lesson: Lesson = reading.notes
        if lesson.light.lost:
            self._recover(to_planes(reading.image), lesson.light, elapsed_s)
            return
        self._lost_s = 0.0
        self._unlearned_s += elapsed_s
        settled = self._scene.lessons >= FIRST_LESSONS and not lesson.light.urgency
        if settled and self._unlearned_s < LESSON_S:
            return
        opinion = None if feedback is None else self._on_background(feedback, lesson.shift)
        self._scene.learn(lesson, opinion, self._unlearned_s, self.settings)
        self._unlearned_s = 0.0

    def _on_background(self, feedback: Image, shift: tuple[float, float]) -> Array:
        """Feedback as a plane that lies on the background's, with no opinion in its margin."""
        plane = np.full(self._field.shape[1:], NO_OPINION, np.uint8)
        within = inside(plane, self._size)
        within[:] = feedback
        if shift != _UNMOVED:
            moved = np.full_like(plane, NO_OPINION)
            shake.resample(plane, *shift, moved)
            within[:] = inside(moved, self._size)
        return plane

    def _recover(self, frame: Array, light: Light, elapsed_s: float) -> None:
        """Return to the former background if it fits. Else wait, and adopt a view with detail."""
        self._busy.fill(0)
        self._lost_s = 0.0 if light.blank else self._lost_s + elapsed_s
        if self._former is not None and not estimate_light(frame, self._former.mean, self._busy, 0.0).lost:
            self._scene, self._former = self._former, self._scene
        elif self._lost_s > min(LOST_S, self._scene.lessons * LESSON_S):
            self._former, self._scene = self._scene, Scene(frame.astype(np.float32))
        else:
            return
        self._lost_s = 0.0

    def reference(self) -> Image:
        planes = inside(self._scene.mean, self._size)[: self.shape[2]]
        return (planes + 0.5).astype(np.uint8).transpose(1, 2, 0).copy()

    def state(self) -> dict[str, Array]:
        scene = self._scene
        return {
            "mean": inside(scene.mean, self._size),
            "variance": inside(scene.variance, self._size),
            "shadow_slopes": scene.slopes,
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        self.train([np.zeros(self.shape, np.uint8)])
        for name, array in self.state().items():
            array[:] = checked(state, name, array)
        self._scene.lessons = self.training_frames
        self._scene.survey()


DEBUG = False
