"""The room as it was vouched for, and the tiles where the model has since learned something else.

A model has many ways to take foreground into its background. They are not followed one by one:
foreground that vanishes while its tile looks the same has been learned, whichever way it went.
"""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import inline, kernel
from fg_planar.detectability.contrast import local_gains
from fg_planar.detectability.tile_means import closed, grid_of, grown, tile_means, tile_pixels
from fg_planar.detectability.tuning import TUNING
from fg_planar.model import checked

_SAME_LEVELS, _SAME_SHARE = np.float32(TUNING.same_levels), np.float32(TUNING.same_share)


class EmptyRoom:
    """A picture of the empty room, and what is known of each of its tiles."""

    def __init__(self, image: Image) -> None:
        """`image` is (H, W, C), and is kept."""
        self.grid = grid_of(*image.shape[:2])
        self.set_image(image)
        self.unproven = np.zeros(self.grid, bool)
        """Tiles whose background was learned without proof that it is the room."""
        self.patches = self.colours.copy()
        """(rows, columns, C) a second colour for each tile: the last proven patch of light."""
        self._crossed = np.zeros(self.grid, bool)
        self._crossing_colours = self.colours.copy()
        self._vanished = np.zeros(self.grid, bool)
        self._object_colours = np.zeros_like(self.colours)
        self._objects = np.zeros((2, *self.grid), np.float32)

    def set_image(self, image: Image) -> None:
        """Replace the picture, and keep what is known of the tiles."""
        self.image = image
        self.colours = tile_means(image, self.grid)
        self.levels = luma(self.colours)
        self.white = float(np.quantile(self.levels, TUNING.white_quantile))

    def follow_foreground(self, colours: Array, shares: Array, elapsed_s: float) -> int:
        """Take a frame's tile colours and shares of foreground.

        Returns how many tiles' foreground has vanished since `update_unproven` was last called.
        """
        return follow_foreground(
            colours, shares, elapsed_s, self._object_colours, self._objects, self._vanished
        )

    def suspects(self) -> Array:
        """The tiles that may show something other than the room, though they are background."""
        return self.unproven | self._vanished

    def differs(self, colours: Array, gains: Array) -> Array:
        """The tiles that show neither the room nor a proven patch under these gains."""
        return differ(colours, gains, self.colours, self.patches)

    def shows_patch(self, colours: Array, gains: Array) -> Array:
        """The tiles that show their proven patch, and not the room, under these gains."""
        return differ(colours, gains, self.colours, self.colours) & ~self.differs(colours, gains)

    def forget(self, tiles: Array) -> None:
        """Drop all doubt and all objects in tiles whose background is the room's again."""
        self.unproven &= ~tiles
        self._vanished &= ~tiles
        self._objects[:, tiles] = 0

    def update_unproven(self, differs: Array, foreground: Array) -> None:
        """Mark vanished foreground that is not the room, and clear where the room is back."""
        self._crossed &= ~self._vanished
        self.unproven = (self.unproven & (differs | foreground)) | (self._vanished & differs)
        self._vanished[:] = False

    def unproven_area(self, lit: Array) -> Array:
        """The unproven tiles with their holes and rims, without isolated ones and `lit` ones."""
        unproven = self.unproven & ~lit
        if not unproven.any():
            return unproven
        neighbours = cv2.boxFilter(unproven.view(np.uint8), -1, (3, 3), normalize=False)
        unproven &= neighbours >= TUNING.fewest_tiles
        return grown(closed(unproven)) if unproven.any() else unproven

    def accept_patch(self, tiles: Array, colours: Array) -> None:
        """Let tiles show these colours, given in the room's light, which 3D has proven a patch."""
        self.patches[tiles] = colours[tiles]
        self.unproven &= ~tiles

    def note_crossing(self, tiles: Array, colours: Array) -> None:
        """Note that tiles hold confirmed foreground of these colours, in the room's light."""
        self._crossed |= tiles
        self._crossing_colours[tiles] = colours[tiles]

    def passed(self, colours: Array, gains: Array, foreground: Array) -> Array:
        """The tiles that confirmed foreground has left since the last call."""
        left = self._crossed & ~foreground
        self._crossed &= foreground
        return left & differ(colours, gains, self._crossing_colours, self._crossing_colours)

    def accept_view(self, tiles: Array, background: Image, weight: Array) -> None:
        """Take these tiles of the model's (H, W, C) background as the room.

        The background's light is judged where `weight` is high.
        """
        gains = local_gains(tile_means(background, self.grid), self.colours, weight)
        where = tile_pixels(tiles, background.shape)[..., None]
        self.set_image(np.where(where, _lit(background, 1 / gains), self.image))
        self.unproven &= ~tiles

    def lit_like(self, colours: Array, weight: Array) -> Image:
        """The picture under the light of other tile colours, judged where `weight` is high."""
        return _lit(self.image, local_gains(colours, self.colours, weight))

    def state(self) -> dict[str, Array]:
        """The arrays that `restore` needs."""
        return {"image": self.image, "unproven": self.suspects(), "patches": self.patches}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take over a saved `state`, or raise ValueError or KeyError."""
        saved = {name: checked(state, name, like) for name, like in self.state().items()}
        if not np.isfinite(saved["patches"]).all():
            raise ValueError("the patches' colours are not finite")
        self.set_image(saved["image"])
        self.unproven, self.patches = saved["unproven"] != 0, saved["patches"]


def luma(colours: Array) -> Array:
    """(rows, columns) levels from (rows, columns, 1 or 3) colours."""
    return colours[..., 0] if colours.shape[2] == 1 else cv2.cvtColor(colours, cv2.COLOR_BGR2GRAY)


def _lit(image: Image, gains: Array) -> Image:
    smooth = cv2.resize(gains, image.shape[1::-1]).reshape(image.shape)
    return cv2.multiply(image, smooth, dtype=cv2.CV_8U).reshape(image.shape)


@inline
def _same_level(now: Array, before: Array) -> Any:
    return abs(now - before) <= _SAME_LEVELS + _SAME_SHARE * before


@inline
def _same(now: Array, before: Array, row: int, column: int) -> bool:
    same = True
    for channel in range(now.shape[2]):
        same &= _same_level(now[row, column, channel], before[row, column, channel])
    return same


@inline
def _in_any_channel(flags: Array, channels: int) -> Array:
    """Each tile's flags, from those of its one or three channels in a flat uint8 array."""
    if channels == 1:
        return flags
    tiles = np.empty(len(flags) // 3, np.uint8)
    for tile in range(len(tiles)):
        tiles[tile] = flags[3 * tile] | flags[3 * tile + 1] | flags[3 * tile + 2]
    return tiles


@kernel
def count_surprises(colours: Array, before: Array, shares: Array, shares_before: Array) -> int:
    """How many tiles have changed their colour, while holding no foreground now or before."""
    now, then, channels = colours.ravel(), before.ravel(), colours.shape[2]
    changed = np.empty(len(now), np.uint8)
    for at in range(len(now)):
        changed[at] = not _same_level(now[at], then[at])
    count, held, held_before = 0, shares.ravel(), shares_before.ravel()
    tiles = _in_any_channel(changed, channels)
    for tile in range(len(tiles)):
        count += (tiles[tile] != 0) & (held[tile] + held_before[tile] == 0)
    return count


@kernel
def follow_foreground(
    colours: Array, shares: Array, elapsed_s: float, object_colours: Array, objects: Array,
    vanished: Array,
) -> int:  # fmt: skip
    """Mark tiles as `vanished` whose foreground halves while their colour stays, and count marks.

    While an object rests in a tile, `object_colours` keeps its colour, and (2, rows, columns)
    `objects` its greatest share of foreground and its seconds of rest.
    """
    count, greatest, rest_s = 0, objects[0], objects[1]
    for row in range(colours.shape[0]):
        for column in range(colours.shape[1]):
            share, most = shares[row, column], greatest[row, column]
            if most > 0 and _same(colours, object_colours, row, column):
                gone = share < most / 2
                rest_s[row, column] += elapsed_s
                vanished[row, column] |= gone and rest_s[row, column] > TUNING.rest_s
                greatest[row, column] = 0 if gone else max(share, most)
            elif share >= TUNING.foreground_share:
                greatest[row, column], rest_s[row, column] = share, 0
                for channel in range(colours.shape[2]):
                    object_colours[row, column, channel] = colours[row, column, channel]
            elif most > 0:
                greatest[row, column] = 0
            count += vanished[row, column]
    return count


@kernel
def differ(colours: Array, gains: Array, first: Array, second: Array) -> Array:
    """(rows, columns) true where a colour is neither the `first` nor the `second` under gains."""
    rows, columns, channels = colours.shape
    now, gain, one, other = colours.ravel(), gains.ravel(), first.ravel(), second.ravel()
    black, white = np.float32(TUNING.black_levels), np.float32(255)
    unlike = np.empty(len(now), np.uint8)
    for at in range(len(now)):
        limit = _SAME_LEVELS + np.float32(TUNING.changed_share) * now[at]
        from_first = abs(now[at] - min((one[at] + black) * gain[at] - black, white))
        from_second = abs(now[at] - min((other[at] + black) * gain[at] - black, white))
        unlike[at] = (from_first > limit) + 2 * (from_second > limit)
    return (_in_any_channel(unlike, channels) == 3).reshape(rows, columns)
