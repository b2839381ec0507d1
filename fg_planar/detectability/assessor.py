"""Each tile's detectability, from a comparison of frames with the empty room.

Arrays have one value for each tile, (rows, columns), unless they are said to be images.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.evidence import LEARN, OCCLUDED, PROTECT, Condition
from fg_planar.detectability.condition import name_condition
from fg_planar.detectability.contrast import (
    find_covers,
    local_gains,
    measure_contrast,
    probability_of_showing,
)
from fg_planar.detectability.empty_room import EmptyRoom, count_surprises, luma
from fg_planar.detectability.restoration import Restoration, restore_regions, restore_whole
from fg_planar.detectability.tile_means import (
    equal_to,
    grown,
    tile_means,
    tile_pixels,
    tile_shares,
)
from fg_planar.detectability.tuning import TUNING
from fg_planar.model import BackgroundModel, Classification


@dataclass(frozen=True, eq=False)
class Assessment:
    """What a camera can see in one frame."""

    detectability: Image
    """As in `Evidence`: 0 in blind tiles, and otherwise at least 128."""
    condition: Condition
    learns: bool = True
    """False if the view is frozen, or too dark or too flat to learn anything from."""
    withheld: Array | None = None
    """True in the tiles from which nothing must be learned, if any."""

    @property
    def abstains(self) -> bool:
        """Its foreground means nothing either. That of a frozen view was true when it froze."""
        return not self.learns and self.condition != "frozen"


class Assessor:
    """Assesses one model's frames against one picture of the room.

    Unless that is vouched for, only troubles of the whole view are found.
    """

    def __init__(self, model: BackgroundModel, room: EmptyRoom) -> None:
        self.room, self.vouched, self._model = room, model.vouched, model
        self.all_blind = np.zeros(room.grid, np.uint8)
        self._assessment, self._age_s = Assessment(self.all_blind, "starting"), math.inf
        self._period_s = TUNING.period_s
        self._restoration: Restoration | None = None
        # As of the last assessment: the frame's colours, its shares of foreground, the light's
        # gains, and each tile's weight in those.
        self._colours, self._shares = room.colours, np.zeros(room.grid, np.float32)
        self._gains, self._weight = np.ones_like(room.colours), np.ones_like(room.levels)
        # The blind tiles; those whose edges are gone; and those within a large cover.
        self._blind = self._hidden = self._covers = np.zeros(room.grid, bool)
        # As of the last feedback.
        self._occluded = self._confirmed = self._blind

    def assess(self, classification: Classification, scores: Image, elapsed_s: float) -> Assessment:
        """Judge a frame with these (H, W) `scores`. The last answer serves while little changes."""
        room, shift = self.room, classification.shift
        colours = tile_means(classification.image, room.grid, shift)
        shares = tile_shares(scores, room.grid, shift)
        vanished = 0
        if self.vouched and not classification.abstains:
            vanished = room.follow_foreground(colours, shares, elapsed_s)
        surprises = vanished + count_surprises(colours, self._colours, shares, self._shares)
        self._age_s += elapsed_s
        due = self._age_s >= self._period_s
        due |= surprises > TUNING.surprise_share * shares.size or vanished >= TUNING.fewest_vanished
        if due:
            self._colours, self._shares, self._age_s = colours, shares, 0.0
            self._assessment = self._assess_tiles(classification)
            self._period_s = TUNING.troubled_period_s if self._blind.any() else TUNING.period_s
        return self._assessment

    def _assess_tiles(self, classification: Classification) -> Assessment:
        room, levels, counted = self.room, luma(self._colours), self._counted()
        foreground, doubted = (self._shares > 0) | self._occluded, room.suspects() | self._hidden
        # A proven patch, such as a slide, hides the room's edges and yet shows whoever passes.
        patches = room.shows_patch(self._colours, self._gains)
        concealed = foreground | patches
        self._weight = _weights(concealed | doubted) * counted
        visible = self._compare_colours(counted, foreground) if self.vouched else None
        # A cover's foreground counts, since the cover may go on where it has the room's colour.
        weight = _weights(concealed & ~self._covers) * counted
        contrast = measure_contrast(levels, room.levels, weight, local=self.vouched)
        remaining = contrast.gain * contrast.transmission
        showing = probability_of_showing(
            TUNING.ordinary_contrast * room.white * remaining,
            self._model.least_contrast(classification, levels),
        )
        showing = cv2.medianBlur(showing.astype(np.float32), TUNING.median_tiles)
        blind = showing < np.where(self._blind, TUNING.sees_above, TUNING.blind_below)
        faded = blind & (remaining < TUNING.lost_contrast) & counted
        self._hidden = self._covers | (faded & (contrast.transmission < TUNING.cover_transmission))
        if visible is not None:
            self._plan_restoration(classification.abstains, visible & counted, doubted)
        self._blind = blind | self._hidden | room.unproven_area(self._lit_beside(patches))

        condition = name_condition(self._blind, counted, self._hidden, room, contrast.gain, levels)
        whole = np.count_nonzero(faded) > TUNING.whole_view_share * np.count_nonzero(counted)
        learns = not (whole and condition in ("dark", "flat"))
        if learns and not classification.abstains:
            passed = room.passed(self._colours, self._gains, foreground)
            if (passed := passed & (room.unproven | self._hidden)).any():
                room.accept_view(passed, self._model.reference(), self._weight)
        dark = faded & (contrast.gain < TUNING.lost_contrast) & ~(foreground | self._hidden)
        withheld = dark if self.vouched and dark.any() else None
        return Assessment(self._published(showing), condition, learns, withheld)

    def _lit_beside(self, patches: Array) -> Array:
        """The brighter tiles in and near proven patches: 3D seldom proves all of a slide."""
        if not patches.any():
            return patches
        near = cv2.dilate(patches.view(np.uint8), np.ones((TUNING.patch_tiles,) * 2, np.uint8))
        return (near > 0) & (luma(self._colours) > luma(self.room.colours * self._gains))

    def _counted(self) -> Array:
        """The tiles that lie mostly within the region of interest, or all if none does."""
        if self._model.ignored is not None:
            counted = tile_shares(self._model.ignored, self.room.grid) < 1 / 2
            if counted.any():
                return counted
        return np.ones(self.room.grid, bool)

    def _compare_colours(self, counted: Array, foreground: Array) -> Array:
        """Find unproven tiles and covers. Returns the tiles that have the room's colour."""
        room, colours, weight = self.room, self._colours, self._weight
        self._gains = local_gains(colours, room.colours, weight)
        visible = ~room.differs(colours, self._gains)
        # Where foreground is learned at a cover's rim, the room's mean colour is there by chance.
        rim = grown(grown(self._covers)) if self._covers.any() else self._covers
        room.update_unproven((~visible | rim) & ~self._occluded, foreground)

        overall = weight.ravel() @ self._gains.reshape(weight.size, -1) / weight.sum()
        changed = room.differs(colours, np.full_like(colours, overall)) & counted
        # What 3D confirms is no new cover. Two covers confirm each other, so an old one stays.
        changed &= ~grown(self._confirmed) | grown(self._covers)
        self._covers = find_covers(luma(colours), room.levels, changed, counted)
        return visible

    def _plan_restoration(self, lost: bool, visible: Array, doubted: Array) -> None:
        """Foreground that looks like the room shows that the model has learned something else."""
        room, model, colours, weight = self.room, self._model, self._colours, self._weight
        returned = visible if lost else visible & (self._shares > TUNING.crossing_share)
        planned = None
        if not self._hidden.any():
            planned = restore_whole(room, model, colours, weight, returned)
        if planned is None and not lost:
            planned = restore_regions(room, model, weight, doubted, visible, returned)
        self._restoration = planned or self._restoration

    def _published(self, showing: Array) -> Image:
        """The last image if it still serves, since fusion has work to do for each new one."""
        last = self._assessment.detectability
        image = np.where(self._blind, 0, np.maximum(255 * showing, 128)).astype(np.uint8)
        return last if cv2.norm(image, last, cv2.NORM_INF) < 255 * TUNING.republish_step else image

    def restore_background(self) -> bool:
        """Put the room back into the model where it has returned. False if it has nowhere."""
        if self._restoration is None:
            return False
        (image, tiles), self._restoration = self._restoration, None
        self._model.replace_background(image, tile_pixels(tiles, image.shape))
        self.room.forget(tiles)
        self._age_s = math.inf
        return True

    def note_feedback(self, classification: Classification, feedback: Image | None) -> None:
        """Note what (H, W) feedback shows: occluded tiles, proven patches and confirmed objects."""
        room, grid, shift = self.room, self.room.grid, classification.shift
        if feedback is None:
            self._occluded = self._confirmed = np.zeros(grid, bool)
            return
        centres = cv2.resize(feedback, grid[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        self._occluded, scores = np.zeros(grid, bool), classification.probability
        if feedback.min() <= OCCLUDED:
            self._occluded = tile_shares(feedback, grid, shift, OCCLUDED) > 0
            if self.vouched and (patches := tile_shares(feedback, grid, shift, LEARN)).any():
                proven = patches > tile_shares(scores, grid, shift) / 2
                room.accept_patch(proven & ~grown(self._covers), self._unlit(classification))
        self._confirmed = (centres == PROTECT) | self._occluded
        if (self._confirmed & (room.unproven | self._hidden)).any():
            confirmed = equal_to(feedback, PROTECT)
            if self._occluded.any():
                confirmed |= equal_to(feedback, OCCLUDED)
            crossed = tile_shares(confirmed & scores, grid, shift) >= TUNING.crossing_share
            room.note_crossing(crossed, self._unlit(classification))

    def _unlit(self, classification: Classification) -> Array:
        """A frame's tile colours in the light of the empty room."""
        return tile_means(classification.image, self.room.grid, classification.shift) / self._gains


def _weights(suspect: Array) -> Array:
    return np.where(suspect, np.float32(TUNING.foreground_weight), np.float32(1))
