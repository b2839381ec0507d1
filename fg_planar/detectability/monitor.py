"""Watches one background model, says where it can see, and keeps it from learning elsewhere."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2

from fg_core.arrays import Array, Image
from fg_core.clock import USUAL_STEP_S, FrameClock
from fg_core.evidence import OCCLUDED
from fg_planar.detectability.assessor import Assessment, Assessor
from fg_planar.detectability.empty_room import EmptyRoom
from fg_planar.detectability.freeze import FreezeDetector
from fg_planar.detectability.tile_means import equal_to, grown, tile_pixels
from fg_planar.detectability.tuning import TUNING
from fg_planar.images import fit
from fg_planar.model import BackgroundModel, Classification
from fg_planar.tuning import TUNING as STAGE_TUNING


class ViewMonitor:
    """A background model, with the empty room that it started from and the camera's noise."""

    def __init__(self, model: BackgroundModel, footage: Sequence[Image] = ()) -> None:
        """`model` has been trained or restored. Consecutive `footage` shows the camera's noise."""
        self.model = model
        self._freeze = FreezeDetector()
        for frame in footage:
            self._freeze.update(frame, USUAL_STEP_S)
        self._clock = FrameClock(STAGE_TUNING.longest_step_s)
        self._time_s = math.nan
        self._former: EmptyRoom | None = None
        self._compare_with(EmptyRoom(model.reference()))

    def _compare_with(self, room: EmptyRoom) -> None:
        self._assessor, self._room_age_s = Assessor(self.model, room), 0.0

    def vouch(self, image: Image) -> None:
        """Take an (H, W, C) frame as the empty room."""
        self.model.adopt_as_empty(image)
        self.model.vouched, self._former = True, None
        self._compare_with(EmptyRoom(self.model.reference()))

    def resized(self, model: BackgroundModel) -> "ViewMonitor":
        """A monitor that knows what this one does, for the same background at another size."""
        monitor, old = ViewMonitor(model), self._assessor.room
        room = EmptyRoom(fit(old.image, model.shape))
        room.unproven = tile_pixels(grown(old.suspects()), room.grid) > 0
        monitor._compare_with(room)
        return monitor

    def assess(self, classification: Classification, scores: Image, time_s: float) -> Assessment:
        """Judge a classified frame. `scores` is its (H, W) probability after the clean-up."""
        elapsed_s, first = 0.0, math.isnan(self._time_s)
        # A frame that stands in for a missing one comes again under its own stamp.
        if time_s != self._time_s:
            elapsed_s, self._time_s = self._clock.advance(time_s), time_s
        self._room_age_s += elapsed_s
        assessment = self._assessor.assess(classification, scores, elapsed_s)
        if elapsed_s:
            self._freeze.update(classification.image, elapsed_s, assessment.learns)
        if self._freeze.frozen:
            # Only a vouched background is worth keeping from a picture that may be out of date.
            return Assessment(self._assessor.all_blind, "frozen", not self.model.vouched)
        # One frame cannot show that the stream is live.
        if first and self._freeze.has_steady_noise and assessment.condition == "ok":
            return replace(assessment, condition="starting")
        return assessment

    def learn(
        self,
        classification: Classification,
        assessment: Assessment,
        feedback: Image | None,
        elapsed_s: float,
    ) -> None:
        """Have the model learn from a frame wherever it sees, and note what the feedback proves."""
        model, withheld = self.model, None
        if not assessment.learns or self._assessor.restore_background():
            return
        if model.wants_feedback(classification, elapsed_s):
            if assessment.withheld is not None:
                withheld = tile_pixels(assessment.withheld, model.shape)
            self._assessor.note_feedback(classification, feedback)
            if feedback is not None and cv2.countNonZero(occluded := equal_to(feedback, OCCLUDED)):
                feedback = cv2.max(feedback, occluded)
                withheld = occluded if withheld is None else cv2.max(withheld, occluded)
        else:
            feedback = None
        model.learn(classification, feedback, elapsed_s, withheld)
        self._follow_model()

    def _follow_model(self) -> None:
        """Keep up with a model that has adopted another view, or returned to the former."""
        model, assessor = self.model, self._assessor
        if assessor.vouched and not model.vouched:
            self._former, room = assessor.room, EmptyRoom(model.reference())
            room.unproven[:] = True
            self._compare_with(room)
        elif model.vouched and not assessor.vouched:
            self._compare_with(self._former or EmptyRoom(model.reference()))
        elif not model.vouched and self._room_age_s > TUNING.refresh_s:
            assessor.room.set_image(model.reference())
            self._room_age_s = 0.0

    def state(self) -> dict[str, Array]:
        """Numeric arrays from which `restore` rebuilds what the monitor knows."""
        return self._assessor.room.state() | {"noise": self._freeze.state()}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take over a saved `state`, or raise ValueError or KeyError."""
        self._assessor.room.restore(state)
        self._freeze.restore(state["noise"])
