"""Putting the vouched room back where a model has learned something else, such as a cover.

Left to itself, the model would take the returning room for foreground and learn it, together with
anyone who stands there. Arrays are (rows, columns). `returned` tiles look like the room though the
model does not explain them, and `weight` is each tile's say in the light.
"""

from typing import NamedTuple

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_planar.detectability.empty_room import EmptyRoom, differ
from fg_planar.detectability.tile_means import closed, grown, tile_means
from fg_planar.detectability.tuning import TUNING
from fg_planar.model import BackgroundModel


class Restoration(NamedTuple):
    """An (H, W, C) picture of the room, and the tiles in which it is to become the background."""

    image: Image
    tiles: Array


def restore_whole(
    room: EmptyRoom, model: BackgroundModel, colours: Array, weight: Array, returned: Array
) -> Restoration | None:
    """All of the room in the light of the frame's `colours`, if much of it has returned."""
    least = TUNING.misfit_share * np.count_nonzero(weight)
    if np.count_nonzero(returned) <= least:
        return None
    # A model that is lost for another reason, such as a blurred lens, must be left to relearn.
    learned = tile_means(model.reference(), room.grid)
    gains = np.full_like(colours, colours.mean() / (learned.mean() + TUNING.black_levels))
    if np.count_nonzero(returned & differ(colours, gains, learned, learned)) <= least / 2:
        return None
    return Restoration(room.lit_like(colours, weight), np.ones_like(returned))


def restore_regions(
    room: EmptyRoom,
    model: BackgroundModel,
    weight: Array,
    doubted: Array,
    visible: Array,
    returned: Array,
) -> Restoration | None:
    """The `doubted` regions, with their rims, in much of which the room is `visible` again."""
    if not (returned & doubted).any():
        return None
    count, labels = cv2.connectedComponents(grown(grown(closed(doubted))).view(np.uint8))
    sizes, shown, hits = (
        np.bincount(labels[doubted & tiles], minlength=count)
        for tiles in (doubted, visible, returned)
    )
    chosen = (hits >= TUNING.fewest_tiles) & (shown >= TUNING.returned_share * sizes)
    regions = chosen[labels.astype(np.intp)]
    if not regions.any():
        return None
    learned = tile_means(model.reference(), room.grid)
    return Restoration(room.lit_like(learned, weight * ~regions), regions)
