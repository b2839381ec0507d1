"""The default background model."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import NO_OPINION, PROTECT
from fg_core.settings import CameraSettings
from fg_planar.adaptive import pixels, shake, smoothing
from fg_planar.adaptive.calibration import PROBABILITY_OF_SCORE
from fg_planar.adaptive.light import Light, estimate_light
from fg_planar.adaptive.regions import find_runs, tidy
from fg_planar.adaptive.scene import Lesson, Scene
from fg_planar.adaptive.stirring import drop_stirred
from fg_planar.adaptive.tiles import (
    TILE,
    clear,
    inside,
    plane_shape,
    strips_of,
    tiles_of,
    to_planes,
)
from fg_planar.median import medians
from fg_planar.model import BackgroundModel, Reading, Shape, checked

LESSON_S = 0.19
"""A settled model learns from one frame in this many seconds."""
LOST_S = 3.0
"""A view that has not matched the background for this long becomes the background."""
FULL = 0.8
"""With this share of foreground, it is more likely the background that is wrong."""
SHADE_SHARE = 0.1
PASSER_BY = 25
"""In training, a level this far from the pixel's median is left out of its mean."""

_NEIGHBOURS = np.ones((3, 3), np.uint8)


class AdaptiveModel(BackgroundModel):
    """One Gaussian for each pixel, behind corrections for shake and light and before a smoother."""

    training_frames = 30
    startup_s = 0.0
    removes_shadows = True
    working_pixels = 250_000
    calibration = PROBABILITY_OF_SCORE
    _last_light: Light

    def __init__(self, settings: CameraSettings, shape: Shape) -> None:
        super().__init__(settings, shape)
        self._size = shape[:2]
        self._counted = tiles_of(np.ones(self._size, bool))
        self._counted_for: Image | None = None
        self._busy = self._protected = np.zeros_like(self._counted)
        self._former: Scene | None = None
        self._unlearned_s = self._lost_s = 0.0
        self._steady_frames, self._most_changes = 0, 0.0

    def train(self, frames: Sequence[Image]) -> None:
        self._scene = Scene(to_planes(frames[len(frames) // 2]), trusted=True)
        if len(frames) > 1:
            planes = [self._steadied(frame)[0] for frame in frames]
            self._scene = Scene(_mean_without_passers_by(planes), trusted=True)
            self._scene.measure_noise(planes)

    def bootstrap(self, frames: Sequence[Image]) -> None:
        self._scene = Scene(to_planes(frames[-1]), trusted=False)

    def adopt_as_empty(self, image: Image) -> None:
        reading = self.classify(image)
        if reading.abstains:
            self._scene, self._former = Scene(to_planes(image), trusted=True), self._scene
        else:
            self._scene.adopt_as_empty(reading.notes)
        self._lost_s, self._steady_frames = 0.0, 0

    def replace_background(self, image: Image, where: Image) -> None:
        self._scene.replace(to_planes(image), to_planes(where[..., None])[0])
        self._lost_s, self._steady_frames = 0.0, 0

    def least_contrast(self, reading: Reading, levels: Array) -> Array:
        light: Light = reading.notes.light
        variances = inside(self._scene.variance[pixels.PATCH], self._size)[::4, ::4]
        # The calmest pixels of a tile find an object, though those on its edges may not.
        precision = cv2.resize(1 / variances, levels.shape[::-1], interpolation=cv2.INTER_AREA)
        noise = (1 / precision + (light.gains[0, 3] * levels) ** 2) * pixels.EVEN_ODDS
        shade = SHADE_SHARE * (self.settings.shadows != "off") * levels
        return np.sqrt(noise / _keenness(light, self._scene) + shade**2)

    def classify(self, image: Image) -> Reading:
        frame, shift = self._steadied(image)
        light, changed = self._changes(frame)
        lost = _is_lost(light, self._scene)
        if not lost:
            plane, area = self._foreground(frame, light, changed)
            lost = self._scene.settled and area > FULL * self._size[0] * self._size[1]
        if lost:
            self._busy = self._protected = np.zeros_like(self._busy)
            plane = np.zeros_like(frame[0])
        lesson = Lesson(frame, light, plane, shift, self._stirred)
        if shift != shake.UNMOVED:
            plane = np.zeros_like(plane)
            shake.resample(lesson.probability, -shift[0], -shift[1], plane)
        return Reading(image, inside(plane, self._size).copy(), lost, lesson, shift)

    def _steadied(self, image: Image) -> tuple[Array, shake.Shift]:
        """The image as planes that lie on the background's."""
        scene, frame = self._scene, to_planes(image)
        shift = shake.find_shift(frame[1], scene.mean[1], scene.anchors)
        if shift != shake.UNMOVED:
            frame = shake.steadied(frame, shift, scene.mean, self._size)
        return frame, shift

    def _light(self, frame: Array, scene: Scene) -> Light:
        if self.ignored is not None and self.ignored is not self._counted_for:
            self._counted, self._counted_for = tiles_of(self.ignored == 0), self.ignored
        counted = self._counted & ~self._protected
        return estimate_light(frame, scene.mean, counted, self._busy, scene.roughness)

    def _changes(self, frame: Array) -> tuple[Light, Array]:
        """The frame's light, and the tiles that differ under it.

        A steady light serves until the next lesson, unless clearly more tiles differ than did.
        """
        if self._steady_frames > 0:
            self._steady_frames -= 1
            changed = self._changed(frame, self._scene, self._last_light)
            if cv2.countNonZero(changed) <= self._most_changes:
                return self._last_light, changed
        light = self._last_light = self._light(frame, self._scene)
        changed = self._changed(frame, self._scene, light)
        self._steady_frames = 0
        self._most_changes = 1.1 * cv2.countNonZero(changed) + 0.01 * changed.size
        return light, changed

    def _changed(self, frame: Array, scene: Scene, light: Light) -> Array:
        changed = pixels.find_changes(frame, scene.mean, scene.variance, light.gains, self._counted)
        self._stirred = drop_stirred(frame, scene.mean, light.gains, changed)
        return changed

    def _foreground(self, frame: Array, light: Light, changed: Array) -> tuple[Array, int]:
        """A plane of probabilities, and the foreground's area. Work follows the changed tiles."""
        scene, gains = self._scene, light.gains
        mean, variance, (residual, field) = scene.mean, scene.variance, scene.scratch()
        strips = strips_of(cv2.dilate(changed, _NEIGHBOURS))
        shadow_ratio = scene.shadow_ratio if self.settings.shadows == "auto" else 0.0
        black = scene.black * light.level
        # Contrast falls with the light at once, and the variances follow only in seconds.
        keenness = _keenness(light, scene)
        pixels.subtract(frame, mean, gains, strips, residual)
        # Against an empty room in steady light, what is brighter is an object, like a pale shirt.
        highlight = 0.06 if scene.trusted and light.unevenness < 0.0175 else 0.25
        lighting = shadow_ratio, highlight, black
        pixels.weigh(frame, mean, variance, residual, gains, *lighting, keenness, strips, field)
        decided = cv2.medianBlur(smoothing.smooth(field, strips), 3)
        area = tidy(decided, field[smoothing.ODDS], find_runs(decided))
        self._busy = cv2.dilate(smoothing.busy_tiles(decided, strips), _NEIGHBOURS)
        probability = smoothing.grade(decided, field, residual[pixels.STRENGTH], self._busy, strips)
        clear(residual, strips)
        clear(field, strips)
        return probability, area

    def wants_feedback(self, reading: Reading, elapsed_s: float) -> bool:
        due = self._unlearned_s + elapsed_s >= LESSON_S
        return due or not self._scene.settled or reading.notes.light.urgency > 0

    def learn(
        self,
        reading: Reading,
        feedback: Image | None,
        elapsed_s: float,
        withheld: Image | None = None,
    ) -> None:
        lesson: Lesson = reading.notes
        if reading.abstains:
            self._recover(to_planes(reading.image), lesson.light, elapsed_s)
            return
        due = self.wants_feedback(reading, elapsed_s)
        self._lost_s = 0.0
        self._unlearned_s += elapsed_s
        if due:
            opinion = None if feedback is None else self._on_background(feedback, lesson.shift)
            kept = None if withheld is None else self._on_background(withheld, lesson.shift) == 255
            self._scene.learn(lesson, opinion, self._unlearned_s, self.settings, kept)
            self._protected = self._protected_tiles(opinion)
            self._unlearned_s = 0.0
            steady = self._scene.settled and self._last_light.steady
            self._steady_frames = int(LESSON_S / elapsed_s) if steady else 0

    def _protected_tiles(self, opinion: Array | None) -> Array:
        """Clothes of the wall's colour must not pass for a change in the light on the wall."""
        if opinion is not None:
            centres = opinion[TILE // 2 :: TILE, TILE // 2 :: TILE] == PROTECT
            tiles = cv2.dilate(centres.view(np.uint8), _NEIGHBOURS)
            if cv2.countNonZero(tiles) < cv2.countNonZero(self._counted) / 2:
                return tiles
        return np.zeros_like(self._counted)

    def _on_background(self, feedback: Image, shift: shake.Shift) -> Array:
        """Feedback as a plane that lies on the background's, with no opinion in its margin."""
        plane = np.full(plane_shape(*self._size), NO_OPINION, np.uint8)
        within = inside(plane, self._size)
        within[:] = feedback
        if shift != shake.UNMOVED:
            moved = np.full_like(plane, NO_OPINION)
            shake.resample(plane, *shift, moved)
            within[:] = inside(moved, self._size)
        return plane

    def _recover(self, frame: Array, light: Light, elapsed_s: float) -> None:
        """Return to the former background if it fits. Else wait, and adopt a view with detail."""
        scene, former = self._scene, self._former
        self._lost_s = 0.0 if light.blank else self._lost_s + elapsed_s
        if former is not None and self._fits(frame, former):
            self._scene, self._former = former, scene
        elif self._lost_s > (LOST_S if scene.trusted else min(LOST_S, scene.lessons * LESSON_S)):
            self._scene = Scene(frame, trusted=False)
            # The cover's picture must not push out the room that was seen to be empty.
            if former is None or scene.trusted or not former.trusted:
                self._former = scene
        else:
            return
        self._lost_s, self.vouched = 0.0, self._scene.trusted

    def _fits(self, frame: Array, scene: Scene) -> bool:
        light = self._light(frame, scene)
        if light.blind or light.foreign:
            return False
        changed = self._changed(frame, scene, light)
        return cv2.countNonZero(changed) < 0.6 * cv2.countNonZero(self._counted)

    def explains(self, image: Image) -> Image:
        scene, frame = self._scene, to_planes(image)
        residual = np.zeros_like(scene.scratch()[0])
        pixels.subtract(frame, scene.mean, self._light(frame, scene).gains, scene.strips, residual)
        surprise = (residual[:3] ** 2 / scene.variance[:3]).sum(axis=0)
        return inside(surprise, self._size) < pixels.EVEN_ODDS

    def reference(self) -> Image:
        planes = inside(self._scene.mean, self._size)[: self.shape[2]]
        return cv2.merge(list((planes + 0.5).astype(np.uint8))).reshape(self.shape)

    def state(self) -> dict[str, Array]:
        scene = self._scene
        return {
            "mean": inside(scene.mean, self._size),
            "variance": inside(scene.variance, self._size),
            "shadow_slopes": scene.slopes,
            "roughness": np.array(scene.roughness),
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        self._scene = Scene(to_planes(np.zeros(self.shape, np.uint8)), trusted=True)
        saved = {name: checked(state, name, like) for name, like in self.state().items()}
        sound = all(np.isfinite(array).all() for array in saved.values())
        if not sound or saved["variance"].min() <= 0 or saved["mean"].min() < 0:
            raise ValueError("the means or variances are out of range")
        rows, columns = plane_shape(*self._size)
        margins = (
            (0, 0),
            (TILE, rows - TILE - self._size[0]),
            (TILE, columns - TILE - self._size[1]),
        )
        self._scene = scene = Scene(np.pad(saved["mean"], margins, "edge"), self.vouched)
        scene.variance[:] = np.pad(saved["variance"], margins, "edge")
        scene.slopes, scene.roughness = saved["shadow_slopes"], float(saved["roughness"])
        scene.lessons = self.training_frames
        scene.survey()


def _keenness(light: Light, scene: Scene) -> float:
    return min(max(light.level * scene.white / scene.variance_white, 0.6), 1.0) ** -2


def _is_lost(light: Light, scene: Scene) -> bool:
    # One frame of water or noise shares no detail with the next, so a new scene is given time.
    return light.blind or (light.foreign and (scene.settled or light.blank))


def _mean_without_passers_by(planes: Sequence[Array]) -> Array:
    frames = [frame.reshape(-1, frame.shape[2]) for frame in planes]
    sample = np.stack(planes[:: max(1, len(planes) // 5)], axis=1)
    median = medians(sample, False).reshape(frames[0].shape)
    sums, counts = np.zeros((2, *median.shape), np.float32)
    for frame in frames:
        usual = (cv2.absdiff(frame, median) < PASSER_BY).view(np.uint8)
        cv2.accumulate(frame * usual, sums)
        cv2.accumulate(usual, counts)
    return (sums / counts).reshape(planes[0].shape)
