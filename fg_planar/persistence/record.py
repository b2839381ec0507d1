"""The record that a camera keeps all the time, and the snapshot that is analysed on request."""

from dataclasses import dataclass

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.clock import FrameClock
from fg_core.encoded import EncodedImage, InputImage
from fg_core.errors import InputError
from fg_core.settings.persistence import PersistenceSettings
from fg_planar.base import region_of_interest
from fg_planar.images import as_input, fit, same_aspect, scaled
from fg_planar.persistence import layers
from fg_planar.persistence.lighting import Lighting
from fg_planar.persistence.tuning import TUNING


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All that `analyse` needs. It shares nothing that the record goes on to change."""

    settings: PersistenceSettings
    time_s: float
    watched_s: float
    """The record's own clock, which starts at 0 and never goes back."""
    observed_s: float
    """When, on that clock, `image` was taken in."""
    size: tuple[int, int]
    """Height and width of the input."""
    image: Image
    """BGR, at the tree's scale."""
    still: Array
    """(h, w) at the record's scale: the layer that has stayed, passers-by left out."""
    beneath: Array
    """(h, w) the layer that it covers; the same layer if it covers none."""
    gain: Array
    """(h, w, 3) turns the layers' colours into those of the present light."""
    counted: Array
    """(h, w) bool, the region of interest."""


class PersistenceRecord:
    """What each pixel has shown, and since when. `roi` is white where pixels count."""

    def __init__(
        self, settings: PersistenceSettings | None = None, roi: Image | None = None
    ) -> None:
        self.settings = settings or PersistenceSettings()
        self._roi = np.full((1, 1), 255, np.uint8) if roi is None else region_of_interest(roi)
        self._clock = FrameClock()
        self.reset()

    def reset(self) -> None:
        """Forget everything: whatever the next frame shows is old background."""
        self._image: InputImage | None = None
        self._size: tuple[int, int] = (0, 0)
        self._time_s = self._watched_s = 0.0
        self._sampled_s = self._observed_s = -TUNING.period_s
        self._step_s = TUNING.period_s

    def update(self, image: InputImage, time_s: float) -> None:
        """Give it every frame. It takes in five a second, and the others cost nothing."""
        frame = as_input(image)
        step_s = self._clock.advance(time_s)
        if self._image is None or not same_aspect(frame.shape, self._size):
            self._start(frame, time_s)
        elif time_s != self._time_s:
            self._watched_s += step_s
        self._time_s, self._size = time_s, frame.shape[:2]
        if self._is_due(self._watched_s):
            self._sample(frame)

    def takes_in(self, time_s: float) -> bool:
        """Whether `update` would take in the next frame, if it had this time."""
        return self._is_due(self._watched_s + self._clock.step_to(time_s))

    def snapshot(self) -> Snapshot:
        """The present state, for `analyse` on any thread."""
        if self._image is None:
            raise InputError(
                "there is no record of still objects yet; wait for the camera's images"
            )
        least = float(
            layers.record_after(self.settings.min_age_s - 1e-3, self.settings.old_after_s)
        )
        still, beneath = layers.still_layers(self._layers, self._counts, least)
        times = (self._time_s, self._watched_s, self._observed_s)
        image, gain = fit(self._image, self._tree_shape), self._lighting.gain
        return Snapshot(
            self.settings, *times, self._size, image, still, beneath, gain, self._counted
        )

    def _is_due(self, watched_s: float) -> bool:
        return watched_s - self._sampled_s >= TUNING.period_s - 1e-3

    def _start(self, frame: InputImage, time_s: float) -> None:
        self.reset()
        size = scaled(frame, 0, TUNING.record_pixels)
        self._tree_shape = (*scaled(frame, 0, TUNING.tree_pixels), 3)
        self._image = self._kept(frame)
        self._layers = np.zeros((layers.DEPTH, *size), layers.LAYER)
        self._counts = np.zeros(size, np.int8)
        self._counted = fit(self._roi[..., None], (*size, 1))[..., 0] > 127
        self._lighting = Lighting(*size)
        self._time_s, self._size = time_s, frame.shape[:2]

    def _sample(self, frame: InputImage) -> None:
        # One frame after an outage does not prove that anything stood still all that time.
        self._step_s = min(self._watched_s - self._sampled_s, 2 * self._step_s)
        self._sampled_s = self._watched_s
        image = self._kept(frame)
        small = fit(image, (*self._counts.shape, 3))
        pitch = max(1, min(self._counts.shape) // TUNING.lattice_points)
        lattice = (slice(pitch // 2, None, pitch),) * 2
        if self._is_blind(small[lattice]):
            return
        old_gain = self._lighting.gain
        expected = layers.strongest_colours(self._layers, self._counts, pitch)
        self._lighting.fit(small[lattice], expected, self._counted[lattice])
        gains = (old_gain, self._lighting.gain)
        times = (self._observed_s, self._watched_s, self._step_s)
        layers.observe(self._layers, self._counts, small, gains, times, self.settings.old_after_s)
        self._image, self._observed_s = image, self._watched_s

    def _kept(self, frame: InputImage) -> InputImage:
        """An array's owner may reuse it. An encoded image can wait for a snapshot to be decoded."""
        return frame if isinstance(frame, EncodedImage) else fit(frame, self._tree_shape)

    def _is_blind(self, points: Image) -> bool:
        """Dark, covered or dazzled: the view is flat, and either nearly black or nearly white."""
        mean, deviation = (float(each.sum()) / len(each) for each in cv2.meanStdDev(points))
        darkest, brightest = TUNING.sighted_levels
        return deviation < TUNING.blind_contrast_levels and not darkest < mean < brightest
