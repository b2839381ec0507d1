"""One camera: classify a frame, wait for its feedback, then finish the mask and learn."""

import logging
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np

from fg_core.arrays import Image
from fg_core.clock import FrameClock
from fg_core.encoded import InputImage
from fg_core.errors import InputError
from fg_core.evidence import Evidence
from fg_core.settings import CameraSettings
from fg_planar.base import Stage
from fg_planar.detectability import Assessment, ViewMonitor
from fg_planar.frames import PendingFrame, Segmentation
from fg_planar.images import as_frame, as_input, fit, look_up, same_aspect, scaled, thumbnail
from fg_planar.methods import model_class
from fg_planar.model import BackgroundModel, Classification, Shape
from fg_planar.saved import load_model, save_model
from fg_planar.shadows import remove_shadows, suppress_by_neighbours
from fg_planar.tuning import TUNING

_log = logging.getLogger(__name__)
_STARTING = Assessment(np.zeros((1, 1), np.uint8), "starting")


def working_size(settings: CameraSettings, image: InputImage) -> tuple[int, int]:
    """The height and width at which a stage processes this image."""
    return scaled(image, settings.scale, model_class(settings).working_pixels)


class CameraStage(Stage):
    """The background model of one camera, with its training, clean-up and storage.

    `name` is written into saved models, so that one camera cannot load another's.
    """

    def __init__(
        self, settings: CameraSettings | None = None, roi: Image | None = None, name: str = ""
    ) -> None:
        super().__init__(settings, roi)
        self.name = name
        self.frozen = False
        """A frozen stage classifies but does not learn."""
        self.reset()

    def reset(self) -> None:
        """Forget the background, and start again from the next frames."""
        self._monitor: ViewMonitor | None = None
        self._aside: ViewMonitor | None = None
        self._first_frames: list[Image] = []
        self._last_frame: Image | None = None
        self._next_is_empty = False
        self._waited_s = 0.0
        self._clock = FrameClock(TUNING.longest_step_s)

    def train(self, frames: Iterable[Image]) -> None:
        """Start from footage of the empty scene, taking only as many frames as are needed."""
        kept: list[Image] = []
        for image in islice(frames, model_class(self.settings).training_frames):
            frame = as_frame(image)
            kept.append(fit(frame, kept[0].shape if kept else self._shape_of(frame)))
        if not kept:
            raise InputError("the background footage has no frames; give at least one image")
        model = self._new_model(kept[0].shape)
        model.train(kept)
        model.vouched = True
        self._monitor, self._aside, self._next_is_empty = ViewMonitor(model, kept), None, False

    def vouch(self) -> None:
        """Declare that the room is empty now, so that all that is in view becomes background.

        This applies to the last frame that was classified or, before there is one, to the first.
        """
        monitor, frame = self._monitor, self._last_frame
        self._next_is_empty = True
        if monitor is not None and frame is not None and frame.shape == monitor.model.shape:
            monitor.vouch(frame)
            self._next_is_empty = False

    @property
    def vouched(self) -> bool:
        """The background is known to show the empty room: trained, loaded or vouched for."""
        return self._next_is_empty or (self.model is not None and self.model.vouched)

    def classify(self, image: InputImage, time_s: float) -> PendingFrame:
        """Find the foreground in a BGR or grey image. Nothing is learned until `finish`."""
        image = as_input(image)
        size, shape = image.shape[:2], self._shape_of(image)
        monitor = self._monitor_for(shape)
        frame = fit(image, shape if monitor is None else monitor.model.shape)
        monitor = monitor or self._start_up(frame, time_s)
        if monitor is None:
            nothing = np.zeros(frame.shape[:2], np.uint8)
            evidence = self._evidence(Classification(frame, nothing, True), nothing, _STARTING)
            return PendingFrame(evidence, time_s, frame, size)
        model = monitor.model
        model.settings, self._last_frame = self.settings, frame
        if self._next_is_empty:
            self.vouch()
        classification = model.classify(frame)
        scores = self._within_roi(self._cleaned(classification, model))
        assessment = monitor.assess(classification, scores, time_s)
        probability = scores if model.calibration is None else look_up(scores, model.calibration)
        evidence = self._evidence(classification, probability, assessment, model.error_rates())
        return PendingFrame(
            evidence, time_s, frame, size, monitor, classification, assessment, scores
        )

    def wants_feedback(self, seen: PendingFrame) -> bool:
        """False if `finish` would learn nothing now, so that only the mask could use feedback."""
        monitor, classification, assessment = seen.monitor, seen.classification, seen.assessment
        if (
            self.frozen
            or monitor is not self._monitor
            or not (monitor and classification and assessment)
        ):
            return False
        step_s = self._clock.step_to(seen.time_s)
        return assessment.learns and monitor.model.wants_feedback(classification, step_s)

    def finish(self, seen: PendingFrame, feedback: Image | None = None) -> Segmentation:
        """Learn from the frame that `seen` came from, and return its final mask and blobs."""
        feedback = self._fitted(feedback, seen)
        monitor, classification, assessment = seen.monitor, seen.classification, seen.assessment
        # A frame classified before a reset, a load or a change of size is not learned.
        if monitor is self._monitor and monitor and classification and assessment:
            elapsed_s = self._clock.advance(seen.time_s)
            if not self.frozen:
                monitor.learn(classification, assessment, feedback, elapsed_s)
        return Segmentation(seen, feedback)

    @property
    def model(self) -> BackgroundModel | None:
        """None until the stage has a background."""
        return None if self._monitor is None else self._monitor.model

    def background(self) -> Image | None:
        """The most likely background at the processing scale, BGR or grey as the input is."""
        if self.model is None:
            return None
        reference = self.model.reference()
        return reference[..., 0] if reference.shape[2] == 1 else reference

    def save(self, path: str | Path) -> None:
        """Write the model. An earlier file is replaced only by a complete one."""
        if self._monitor is None:
            raise InputError("there is no background to save yet; wait for the camera's images")
        save_model(Path(path), self._monitor, self.name)

    def load(self, path: str | Path, size: tuple[int, int] | None = None) -> None:
        """Take over a saved model. If it is refused, the present one stays.

        It must suit images of `size` (width, height), by default those seen so far.
        """
        monitor = load_model(Path(path), self.settings, self.name)
        model = monitor.model
        shape = size[::-1] if size else (self.model or model).shape
        if not same_aspect(model.shape, shape):
            raise InputError(
                f"{path} is for images of another shape ({_aspects(model.shape, shape)}); "
                "save a model from this camera"
            )
        model.ignored = self._ignored_at(model.shape[:2])
        self._monitor, self._aside, self._next_is_empty = monitor, None, False

    def _shape_of(self, frame: InputImage) -> Shape:
        return (*working_size(self.settings, frame), frame.shape[2])

    def _new_model(self, shape: Shape) -> BackgroundModel:
        model = model_class(self.settings)(self.settings, shape)
        model.ignored = self._ignored_at(shape[:2])
        return model

    def _monitor_for(self, shape: Shape) -> ViewMonitor | None:
        """The background for frames of this shape, from the present one or the one set aside."""
        old = self._monitor
        if old is not None and old.model.shape == shape:
            return old
        if self._aside is not None and self._aside.model.shape == shape:
            self._monitor, self._aside = self._aside, None
            return self._monitor
        if old is None:
            return None
        if old.model.shape[:2] == shape[:2] and old.model.shape[2] < shape[2]:
            return old  # A grey background cannot stand for a coloured one: go on in grey.
        # One odd frame must not cost the background, so the first model is kept for its return.
        self._monitor, self._aside = None, self._aside or old
        source = self._aside if same_aspect(self._aside.model.shape, shape) else old
        if same_aspect(source.model.shape, shape):
            self._monitor = source.resized(self._resized(source.model, shape))
        else:
            _log.warning(
                "%s: the images are not of the background's shape (%s); starting a new background",
                self.name or "camera",
                _aspects(shape, source.model.shape),
            )
        return self._monitor

    def _resized(self, source: BackgroundModel, shape: Shape) -> BackgroundModel:
        model = self._new_model((*shape[:2], min(shape[2], source.shape[2])))
        start = model.train if source.vouched else model.bootstrap
        start([fit(source.reference(), model.shape)])
        model.vouched = source.vouched
        return model

    def _start_up(self, frame: Image, time_s: float) -> ViewMonitor | None:
        """Gather the first frames, and start a background once there are enough."""
        kind = model_class(self.settings)
        frames = [f for f in self._first_frames if f.shape == frame.shape] + [frame]
        step_s = self._clock.advance(time_s)
        self._waited_s = self._waited_s + step_s if len(frames) > 1 else 0.0
        self._first_frames = frames
        if self._waited_s >= kind.startup_s or len(frames) >= kind.training_frames:
            model = self._new_model(frame.shape)
            model.bootstrap(frames)
            self._monitor, self._first_frames = ViewMonitor(model, frames), []
        return self._monitor

    def _cleaned(self, classification: Classification, model: BackgroundModel) -> Image:
        probability, shadows = classification.probability, self.settings.shadows
        if self.settings.neighbour_suppression:
            probability = suppress_by_neighbours(probability, classification.image, model.explains)
        if shadows == "thesis" or (shadows == "auto" and not model.removes_shadows):
            probability = remove_shadows(
                probability, classification.image, model.reference(), keep_insides=shadows == "auto"
            )
        return probability

    def _evidence(
        self,
        classification: Classification,
        probability: Image,
        assessment: Assessment,
        rates: tuple[float, float] = (0.5, 0.5),
    ) -> Evidence:
        height, width = probability.shape
        colour = thumbnail(classification.image, max(1, width // TUNING.colour_width_px))
        condition = assessment.condition
        if classification.abstains and condition == "ok":
            condition = "covered"  # It sees something, which is not its background.
        return Evidence(
            probability,
            classification.abstains or assessment.abstains,
            self._ignored_at((height, width)),
            *rates,
            colour,
            assessment.detectability,
            self.vouched,
            condition,
        )


def _aspects(found: tuple[int, ...], expected: tuple[int, ...]) -> str:
    return f"{found[1] / found[0]:.2f}:1 instead of {expected[1] / expected[0]:.2f}:1"
