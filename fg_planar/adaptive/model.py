"""The default background model."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import NO_OPINION, PROTECT
from fg_core.settings import CameraSettings
from fg_planar.adaptive import odds, residuals, shake, smoothing
from fg_planar.adaptive.background_state import BackgroundState, UpdateSample
from fg_planar.adaptive.calibration import PROBABILITY_OF_SCORE
from fg_planar.adaptive.light import Light, estimate_light
from fg_planar.adaptive.stirring import drop_stirred
from fg_planar.adaptive.tiles import (
    TILE,
    inside,
    plane_shape,
    square,
    tiles_of,
    to_planes,
    with_neighbours,
)
from fg_planar.adaptive.tuning import TUNING
from fg_planar.median import medians
from fg_planar.model import BackgroundModel, Classification, Shape, checked

_NEIGHBOURS = square(3)


class AdaptiveModel(BackgroundModel):
    """One Gaussian for each pixel, behind corrections for shake and light and before a smoother.

    A classification's `details` are an `UpdateSample`.
    """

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
        self._occupied = self._protected = np.zeros_like(self._counted)
        self._former: BackgroundState | None = None
        self._unlearned_s = self._lost_s = self._most_calm_px = 0.0
        self._steady_frames, self._most_changes = 0, 0.0

    def train(self, frames: Sequence[Image]) -> None:
        self._state = BackgroundState(to_planes(frames[len(frames) // 2]), vouched=True)
        if len(frames) > 1:
            planes = [self._steadied(frame)[0] for frame in frames]
            self._state = BackgroundState(_mean_without_passers_by(planes), vouched=True)
            self._state.measure_noise(planes)

    def bootstrap(self, frames: Sequence[Image]) -> None:
        self._state = BackgroundState(to_planes(frames[-1]), vouched=False)

    def classify(self, image: Image) -> Classification:
        frame, shift = self._steadied(image)
        light, changed, stirred = self._light_and_changes(frame)
        # One frame of water or noise shares no detail with the next, so a new state is given time.
        settled = self._state.settled
        lost = light.blacked_out or (light.unfamiliar and (settled or light.featureless))
        if not lost:
            scores, area = self._score(frame, light, changed)
            lost = settled and area > TUNING.lost_share * self._size[0] * self._size[1]
        if lost:
            self._occupied = self._protected = np.zeros_like(self._occupied)
            scores, area = np.zeros_like(frame[0]), 0
        if lost or not light.steady:
            self._most_calm_px = 0.0  # What comes after a trouble is learned without delay.
        sample = UpdateSample(frame, light, scores, area, shift, stirred)
        if shift != shake.UNMOVED:
            scores = np.zeros_like(scores)
            shake.resample(sample.scores, -shift[0], -shift[1], scores)
        return Classification(image, inside(scores, self._size).copy(), lost, sample, shift)

    def _steadied(self, image: Image) -> tuple[Array, shake.Shift]:
        """The image as planes that lie on the background's, and the shift that was undone."""
        state, frame = self._state, to_planes(image)
        shift = shake.find_shift(frame[1], state.mean[1], state.anchors)
        if shift != shake.UNMOVED:
            frame = shake.steadied(frame, shift, state.mean, self._size)
        return frame, shift

    def _light(self, frame: Array, state: BackgroundState) -> Light:
        if self.ignored is not None and self.ignored is not self._counted_for:
            self._counted, self._counted_for = tiles_of(self.ignored == 0), self.ignored
        counted = self._counted & ~self._protected
        return estimate_light(frame, state.mean, counted, self._occupied, state.roughness)

    def _light_and_changes(self, frame: Array) -> tuple[Light, Array, Array]:
        """The frame's light, the tiles that differ under it, and those that have only stirred.

        A steady light serves until the next update, unless clearly more tiles differ than did.
        """
        if self._steady_frames > 0:
            self._steady_frames -= 1
            changed, stirred = self._changes(frame, self._state, self._last_light)
            if cv2.countNonZero(changed) <= self._most_changes:
                return self._last_light, changed, stirred
        light = self._last_light = self._light(frame, self._state)
        changed, stirred = self._changes(frame, self._state, light)
        self._steady_frames = 0
        self._most_changes = TUNING.more_changes_ratio * cv2.countNonZero(changed)
        self._most_changes += TUNING.more_changes_share * changed.size
        return light, changed, stirred

    def _changes(self, frame: Array, state: BackgroundState, light: Light) -> tuple[Array, Array]:
        mean, gains = state.mean, light.gains
        changed = residuals.find_changes(frame, mean, state.variance, gains, self._counted)
        return changed, drop_stirred(frame, mean, gains, changed)

    def _score(self, frame: Array, light: Light, changed: Array) -> tuple[Array, int]:
        """A plane of scores, and the foreground's area. Work follows the changed tiles."""
        state, (tiles, listed) = self._state, with_neighbours(changed)
        self._occupied = np.zeros(tiles.shape, np.uint8)
        if not len(listed):
            return np.zeros(frame.shape[1:], np.uint8), 0
        shadow_ratio = state.shadow_ratio if self.settings.shadows == "auto" else 0.0
        strict = state.vouched and light.even
        highlight = TUNING.empty_room_highlight_share if strict else TUNING.highlight_share
        field, pixels = odds.weigh(
            frame, state.mean, state.variance, light.gains, tiles, shadow_ratio, highlight,
            state.sensitivity(light),
        )  # fmt: skip
        decided = smoothing.smooth(field, listed, frame.shape[1:])
        area = smoothing.near_foreground(decided, listed, self._occupied)
        return smoothing.grade(decided, pixels, self._occupied, listed), area

    def least_contrast(self, classification: Classification, levels: Array) -> Array:
        state, light = self._state, classification.details.light
        variances = inside(state.variance[residuals.PATCH], self._size)[::4, ::4]
        # The calmest pixels of a tile find an object, though those on its edges may not.
        precision = cv2.resize(1 / variances, levels.shape[::-1], interpolation=cv2.INTER_AREA)
        noise = (1 / precision + (light.gain_error * levels) ** 2) * TUNING.even_distance
        shading = TUNING.shading_share * (self.settings.shadows != "off") * levels
        return np.sqrt(noise + shading**2)

    def explains(self, image: Image) -> Image:
        state, frame = self._state, to_planes(image)
        gains = self._light(frame, state).gains
        distance = residuals.colour_distances(frame, state.mean, state.variance, gains)
        return inside(distance, self._size) < TUNING.even_distance

    def wants_feedback(self, classification: Classification, elapsed_s: float) -> bool:
        sample: UpdateSample = classification.details
        due = self._unlearned_s + elapsed_s >= self._period_s(sample)
        return due or not self._state.settled or sample.light.relearn_share > 0

    def _period_s(self, sample: UpdateSample) -> float:
        """Longer while the light and the background are known, and 3D explains the foreground."""
        calm = sample.area <= self._most_calm_px and self._state.vouched and sample.light.steady
        calm = calm and self._state.since_patch_s > TUNING.patch_s
        return TUNING.calm_period_s if calm else TUNING.update_period_s

    def learn(
        self,
        classification: Classification,
        feedback: Image | None,
        elapsed_s: float,
        withheld: Image | None = None,
    ) -> None:
        sample: UpdateSample = classification.details
        if classification.abstains:
            self._recover(to_planes(classification.image), sample.light, elapsed_s)
            return
        due = self.wants_feedback(classification, elapsed_s)
        self._lost_s = 0.0
        self._unlearned_s += elapsed_s
        if due:
            opinion = None if feedback is None else self._on_background(feedback, sample.shift)
            kept = None
            if withheld is not None:
                kept = cv2.inRange(self._on_background(withheld, sample.shift), (255,), (255,))
            self._state.learn(sample, opinion, kept, self._unlearned_s, self.settings)
            self._protected = self._protected_tiles(opinion)
            protected_px = 0 if opinion is None else np.count_nonzero(opinion > NO_OPINION)
            self._most_calm_px = TUNING.calm_area_ratio * protected_px + TUNING.calm_area_px
            self._unlearned_s = 0.0
            steady = self._state.settled and self._last_light.steady
            self._steady_frames = int(self._period_s(sample) / elapsed_s) if steady else 0

    def _protected_tiles(self, opinion: Array | None) -> Array:
        """Clothes of the wall's colour must not pass for a change in the light on the wall."""
        if opinion is not None:
            centres = opinion[TILE // 2 :: TILE, TILE // 2 :: TILE] == PROTECT
            tiles = cv2.dilate(centres.view(np.uint8), _NEIGHBOURS)
            most = TUNING.most_protected_share * cv2.countNonZero(self._counted)
            if cv2.countNonZero(tiles) < most:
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
        state, former = self._state, self._former
        self._lost_s = 0.0 if light.featureless else self._lost_s + elapsed_s
        age_s = np.inf if state.vouched else state.updates * TUNING.update_period_s
        if former is not None and self._fits(frame, former):
            self._state, self._former = former, state
        elif self._lost_s > min(TUNING.adopt_after_s, age_s):
            self._state = BackgroundState(frame, vouched=False)
            # Keep a vouched background while the lens is covered, so that it can be restored.
            if former is None or state.vouched or not former.vouched:
                self._former = state
        else:
            return
        self._lost_s, self.vouched = 0.0, self._state.vouched

    def _fits(self, frame: Array, state: BackgroundState) -> bool:
        light = self._light(frame, state)
        if light.blacked_out or light.unfamiliar:
            return False
        changed, _ = self._changes(frame, state, light)
        return cv2.countNonZero(changed) < TUNING.fitting_share * cv2.countNonZero(self._counted)

    def adopt_as_empty(self, image: Image) -> None:
        classification = self.classify(image)
        if classification.abstains:
            self._state, self._former = BackgroundState(to_planes(image), True), self._state
        else:
            self._state.adopt_as_empty(classification.details)
        self._lost_s, self._steady_frames = 0.0, 0

    def replace_background(self, image: Image, where: Image) -> None:
        self._state.replace(to_planes(image), to_planes(where[..., None])[0])
        self._lost_s, self._steady_frames = 0.0, 0

    def reference(self) -> Image:
        planes = inside(self._state.mean, self._size)[: self.shape[2]]
        return cv2.merge(list((planes + 0.5).astype(np.uint8))).reshape(self.shape)

    def state(self) -> dict[str, Array]:
        return {
            "mean": inside(self._state.mean, self._size),
            "variance": inside(self._state.variance, self._size),
            "shadow_slopes": self._state.slopes,
            "roughness": np.array(self._state.roughness),
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        self._state = BackgroundState(to_planes(np.zeros(self.shape, np.uint8)), self.vouched)
        saved = {name: checked(state, name, like) for name, like in self.state().items()}
        finite = all(np.isfinite(array).all() for array in saved.values())
        mean, variance, slopes = saved["mean"], saved["variance"], saved["shadow_slopes"]
        if not finite or variance.min() <= 0 or mean.min() < 0 or mean.max() > 255:
            raise ValueError("the means or variances are out of range")
        if slopes[0].min() < 0 or not 0 <= saved["roughness"] <= 1:
            raise ValueError("the shadow counts or the roughness are out of range")
        rows, columns = plane_shape(*self._size)
        below, beside = rows - TILE - self._size[0], columns - TILE - self._size[1]
        margins = (0, 0), (TILE, below), (TILE, beside)
        self._state = restored = BackgroundState(np.pad(mean, margins, "edge"), self.vouched)
        restored.variance[:] = np.pad(variance, margins, "edge")
        restored.slopes, restored.roughness = slopes, float(saved["roughness"])
        restored.updates = self.training_frames
        restored.summarise()


def _mean_without_passers_by(planes: Sequence[Array]) -> Array:
    """The float32 mean of (3, rows, columns) frames, without the levels far from the median."""
    frames = [frame.reshape(-1, frame.shape[2]) for frame in planes]
    sample = np.stack(planes[:: max(1, len(planes) // TUNING.median_frames)], axis=1)
    median = medians(sample, False).reshape(frames[0].shape)
    sums, counts = np.zeros((2, *median.shape), np.float32)
    for frame in frames:
        usual = (cv2.absdiff(frame, median) < TUNING.passer_by_levels).view(np.uint8)
        cv2.accumulate(frame * usual, sums)
        cv2.accumulate(usual, counts)
    return (sums / counts).reshape(planes[0].shape)
