"""Watches one background model, says where it can see, and keeps it from learning elsewhere."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.clock import USUAL_STEP_S, FrameClock
from fg_core.evidence import LEARN, OCCLUDED, PROTECT, Condition
from fg_planar.detectability.contrast import (
    Contrast,
    find_covers,
    local_gains,
    measure_contrast,
    probability_of_showing,
    relative_detail,
)
from fg_planar.detectability.empty_room import EmptyRoom, count_surprises, differ, luma
from fg_planar.detectability.freeze import FreezeDetector
from fg_planar.detectability.tile_means import closed, grown, tile_means, tile_pixels, tile_shares
from fg_planar.detectability.tuning import TUNING
from fg_planar.images import fit
from fg_planar.model import BackgroundModel, Reading

LONGEST_STEP_S = 1.0


@dataclass(frozen=True, eq=False)
class Assessment:
    """What a camera can see in one frame."""

    detectability: Image
    """(rows, columns) as in `Evidence`: 0 in blind tiles, and otherwise at least 128."""
    condition: Condition
    learns: bool = True
    """False if the frame is too dark, too flat or too old to learn anything from."""
    withheld: Array | None = None
    """(rows, columns) true in the tiles from which nothing must be learned, if any."""


class ViewMonitor:
    """Compares frames with the empty room that `model` was started from."""

    def __init__(self, model: BackgroundModel, footage: Sequence[Image] = ()) -> None:
        """`model` has been trained or restored. Consecutive `footage` shows the camera's noise."""
        self.model = model
        self._freeze = FreezeDetector()
        for frame in footage:
            self._freeze.update(frame, USUAL_STEP_S)
        self._clock = FrameClock(LONGEST_STEP_S)
        self._time_s = math.nan
        self._former: EmptyRoom | None = None
        self._enter(EmptyRoom(model.reference()))

    def _enter(self, room: EmptyRoom) -> None:
        """Start to compare frames with `room`."""
        self._room, self._vouched = room, self.model.vouched
        self._blind = np.zeros(room.grid, bool)
        self._covered, self._occluded = self._blind.copy(), self._blind.copy()
        self._confirmed, self._covers = self._blind.copy(), self._blind.copy()
        self._gains, self._weight = np.ones_like(room.colours), np.ones_like(room.levels)
        self._colours, self._shares = room.colours, np.zeros(room.grid, np.float32)
        self._nothing = np.zeros(room.grid, np.uint8)
        self._assessment = Assessment(self._nothing, "starting")
        self._restoration: tuple[Image, Array] | None = None
        self._assessed_s, self._refreshed_s = math.inf, 0.0

    def vouch(self, image: Image) -> None:
        """Take an (H, W, C) frame as the empty room."""
        self.model.adopt_as_empty(image)
        self.model.vouched, self._former = True, None
        self._enter(EmptyRoom(self.model.reference()))

    def resized(self, model: BackgroundModel) -> "ViewMonitor":
        """A monitor that knows what this one does, for the same background at another size."""
        monitor = ViewMonitor(model)
        room = EmptyRoom(fit(self._room.image, model.shape))
        room.unproven = tile_pixels(grown(self._room.suspects()), room.grid) > 0
        monitor._enter(room)
        return monitor

    def assess(self, reading: Reading, probability: Image, time_s: float) -> Assessment:
        """Judge a classified frame, whose (H, W) `probability` has been cleaned."""
        room, elapsed_s, first = self._room, 0.0, math.isnan(self._time_s)
        # A frame that stands in for a missing one comes again under its own stamp.
        if time_s != self._time_s:
            elapsed_s, self._time_s = self._clock.advance(time_s), time_s
        colours = tile_means(reading.image, room.grid, reading.shift)
        shares = tile_shares(_at_least(probability, 128), room.grid, reading.shift)
        vanished = 0
        if self._vouched and not reading.abstains:
            vanished = room.follow_foreground(colours, shares)

        self._assessed_s += elapsed_s
        self._refreshed_s += elapsed_s
        period_s = (
            TUNING.period_s if self._assessment.condition == "ok" else TUNING.troubled_period_s
        )
        surprises = count_surprises(colours, self._colours, shares, self._shares)
        if (
            self._assessed_s >= period_s
            or surprises + vanished > TUNING.surprise_share * shares.size
            or vanished >= TUNING.fewest_vanished
        ):
            self._colours, self._shares, self._assessed_s = colours, shares, 0.0
            self._assessment = self._assess_tiles(reading, colours, shares)
        if elapsed_s:
            self._freeze.update(reading.image, elapsed_s, self._assessment.learns)
        if self._freeze.frozen:
            return Assessment(self._nothing, "frozen", learns=False)
        if first and self._freeze.has_steady_noise and self._assessment.condition == "ok":
            return replace(self._assessment, condition="starting")
        return self._assessment

    def _assess_tiles(self, reading: Reading, colours: Array, shares: Array) -> Assessment:
        room, levels, counted = self._room, luma(colours), self._counted()
        foreground, doubted = (shares > 0) | self._occluded, room.suspects() | self._covered
        weight = _weights(foreground) * counted
        contrast = measure_contrast(levels, room.levels, weight, doubted if self._vouched else None)
        remaining = contrast.gain * contrast.transmission
        showing = probability_of_showing(
            TUNING.ordinary_contrast * room.white * remaining,
            self.model.least_contrast(reading, levels),
        )
        showing = cv2.medianBlur(showing.astype(np.float32), TUNING.median_tiles)
        blind = showing < np.where(self._blind, TUNING.sees_above, TUNING.blind_below)
        faded = blind & (remaining < TUNING.lost_contrast) & counted
        self._covered = faded & (contrast.transmission < TUNING.cover_transmission)
        self._weight = _weights(foreground | doubted) * counted
        if self._vouched:
            self._compare_with_room(reading, colours, foreground, doubted)
        self._blind = blind = blind | self._covered | self._unproven_area()

        condition = _condition(blind, counted, self._covered, room, contrast, levels)
        whole = np.count_nonzero(faded) > TUNING.whole_view_share * np.count_nonzero(counted)
        learns = not (whole and condition in ("dark", "flat"))
        if learns and not reading.abstains:
            self._accept_crossed(foreground)
        withheld = faded & (contrast.gain < TUNING.lost_contrast) & ~(foreground | self._covered)
        return Assessment(
            self._published(showing, blind),
            condition,
            learns,
            withheld if self._vouched and withheld.any() else None,
        )

    def _counted(self) -> Array:
        """The tiles that lie mostly within the region of interest, or all if none does."""
        if self.model.ignored is not None:
            counted = tile_shares(self.model.ignored, self._room.grid) < 0.5
            if counted.any():
                return counted
        return np.ones(self._room.grid, bool)

    def _compare_with_room(
        self, reading: Reading, colours: Array, foreground: Array, doubted: Array
    ) -> None:
        """Find covers and unproven tiles, and the places where the room has returned."""
        room, weight, counted = self._room, self._weight, self._weight > 0
        self._gains = local_gains(colours, room.colours, weight)
        differs = room.differs(colours, self._gains)
        room.update_unproven(differs & ~self._occluded, foreground)

        overall = np.median(self._gains[::3, ::3].reshape(-1, colours.shape[2]), axis=0)
        changed = room.differs(colours, np.full_like(colours, overall)) & counted
        # What 3D confirms is no new cover. Two covers confirm each other, so an old one stays.
        changed &= ~grown(self._confirmed) | grown(self._covers)
        self._covers = find_covers(luma(colours), room.levels, changed, counted)
        self._covered |= self._covers

        unexplained = counted if reading.abstains else self._shares > TUNING.crossing_share
        self._plan_restoration(
            colours, ~differs, unexplained & ~differs, None if reading.abstains else doubted
        )

    def _plan_restoration(
        self, colours: Array, visible: Array, returned: Array, doubted: Array | None
    ) -> None:
        """Prepare to put the room back where the model has learned something else.

        `returned` tiles look like the room, though the model does not explain them. If there are
        many, all of the room is put back, and otherwise the `doubted` regions that they lie in.
        """
        room, weight = self._room, self._weight
        least = TUNING.misfit_share * np.count_nonzero(weight)
        if np.count_nonzero(returned) > least and not self._covered.any():
            learned = tile_means(self.model.reference(), room.grid)
            gains = np.full_like(colours, colours.mean() / (learned.mean() + TUNING.black_levels))
            if np.count_nonzero(returned & differ(colours, gains, learned, learned)) > least / 2:
                self._restoration = room.lit_like(colours, weight), np.ones_like(returned)
                return
        if doubted is not None and (returned & doubted).any():
            regions = room.returned_regions(doubted, visible, returned)
            if regions.any():
                learned = tile_means(self.model.reference(), room.grid)
                self._restoration = room.lit_like(learned, weight * ~regions), regions

    def _unproven_area(self) -> Array:
        """The unproven tiles and their rims, without isolated ones."""
        unproven = self._room.unproven
        if not unproven.any():
            return unproven
        neighbours = cv2.boxFilter(unproven.view(np.uint8), -1, (3, 3), normalize=False)
        return grown(closed(unproven & (neighbours >= TUNING.fewest_tiles)))

    def _accept_crossed(self, foreground: Array) -> None:
        """A doubted tile sees the room once confirmed foreground has come and gone."""
        room = self._room
        passed = room.crossed & ~foreground
        room.crossed &= foreground
        passed &= room.unproven | self._covered
        passed &= differ(self._colours, self._gains, room.crossing, room.crossing)
        if passed.any():
            room.accept_view(passed, self.model.reference(), self._weight)

    def _published(self, showing: Array, blind: Array) -> Image:
        """The last image if it still serves, since fusion has work to do for each new one."""
        last = self._assessment.detectability
        image = np.where(blind, 0, np.maximum(255 * showing, 128)).astype(np.uint8)
        return last if cv2.norm(image, last, cv2.NORM_INF) < 255 * TUNING.republish_step else image

    def learn(
        self, reading: Reading, assessment: Assessment, feedback: Image | None, elapsed_s: float
    ) -> None:
        """Have the model learn from a frame wherever it sees, and note what the feedback proves."""
        model, room = self.model, self._room
        if not assessment.learns:
            return
        if self._restoration is not None:
            (image, tiles), self._restoration = self._restoration, None
            model.replace_background(image, tile_pixels(tiles, model.shape))
            room.unproven &= ~tiles
            self._assessed_s = math.inf
            return
        withheld = None
        if not model.wants_feedback(reading, elapsed_s):
            feedback = None
        else:
            if assessment.withheld is not None:
                withheld = tile_pixels(assessment.withheld, model.shape)
            occluded = self._note_feedback(reading, feedback)
            if feedback is not None and occluded is not None:
                feedback = cv2.max(feedback, occluded)
                withheld = occluded if withheld is None else cv2.max(withheld, occluded)
        model.learn(reading, feedback, elapsed_s, withheld)
        self._follow_model(reading)

    def _note_feedback(self, reading: Reading, feedback: Image | None) -> Image | None:
        """Note proven patches and confirmed foreground. Returns the occluded pixels, if any."""
        room, grid, shift = self._room, self._room.grid, reading.shift
        self._occluded = self._confirmed = np.zeros(grid, bool)
        if feedback is None:
            return None
        occluded = None
        if feedback.min() <= OCCLUDED:
            if cv2.countNonZero(pixels := _equal(feedback, OCCLUDED)):
                occluded, self._occluded = pixels, tile_shares(pixels, grid, shift) > 0
            if self._vouched and cv2.countNonZero(pixels := _equal(feedback, LEARN)):
                found = tile_shares(_at_least(reading.probability, 128), grid, shift)
                proven = tile_shares(pixels, grid, shift) > found / 2
                proven &= ~grown(self._covers)
                room.accept_patch(proven, tile_means(reading.image, grid, shift), self._gains)
        centres = cv2.resize(feedback, grid[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        self._confirmed = (centres == PROTECT) | self._occluded
        if room.unproven.any() or self._covered.any():
            confirmed = _equal(feedback, PROTECT)
            confirmed = confirmed if occluded is None else confirmed | occluded
            confirmed &= _at_least(reading.probability, 128)
            crossed = tile_shares(confirmed, grid, shift) >= TUNING.crossing_share
            room.crossed |= crossed
            room.crossing[crossed] = (tile_means(reading.image, grid, shift) / self._gains)[crossed]
        return occluded

    def _follow_model(self, reading: Reading) -> None:
        """Keep up with a model that has adopted another view, or returned to the former."""
        model = self.model
        if self._vouched and not model.vouched:
            self._former = self._room
            self._enter(EmptyRoom(model.reference()))
            self._room.unproven[:] = True
        elif model.vouched and not self._vouched:
            self._enter(self._former or EmptyRoom(model.reference()))
        elif not self._vouched and self._refreshed_s > TUNING.refresh_s:
            self._room.set_image(model.reference())
            self._refreshed_s = 0.0

    def state(self) -> dict[str, Array]:
        """Numeric arrays from which `restore` rebuilds what the monitor knows."""
        return self._room.state() | {"noise": self._freeze.state()}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take over a saved `state`, or raise ValueError or KeyError."""
        self._room.restore(state)
        self._freeze.restore(state["noise"])


def _condition(
    blind: Array, counted: Array, covered: Array, room: EmptyRoom, contrast: Contrast, levels: Array
) -> Condition:
    """Name what blinds most of the blind tiles."""
    blind = blind & counted
    share = np.count_nonzero(blind) / np.count_nonzero(counted)
    if share < TUNING.named_share:
        return "ok"
    gain, whole = float(np.median(contrast.gain[blind])), share > TUNING.whole_view_share
    dark = gain < TUNING.dark_gain or gain * room.white < TUNING.dark_levels
    if whole and relative_detail(levels) < TUNING.lost_contrast * relative_detail(room.levels):
        return "dark" if dark else "flat"
    hidden = (
        np.count_nonzero((covered | grown(room.unproven)) & blind) > np.count_nonzero(blind) / 2
    )
    if hidden and not (whole and gain * room.white < TUNING.dark_levels):
        return "covered"
    return "dark" if dark else "flat"


def _weights(suspect: Array) -> Array:
    return np.where(suspect, np.float32(TUNING.foreground_weight), np.float32(1))


def _at_least(image: Image, level: int) -> Image:
    return cv2.threshold(image, level - 1, 255, cv2.THRESH_BINARY)[1]


def _equal(image: Image, level: int) -> Image:
    return cv2.inRange(image, (level,), (level,))
