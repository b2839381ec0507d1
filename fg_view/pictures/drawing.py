"""Colours, text, lines and layout that the pictures share. Colours are BGR."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image

Colour = tuple[int, int, int]
Place = Sequence[float] | Array

PAPER: Colour = (38, 30, 26)
PANEL: Colour = (54, 44, 39)
INK: Colour = (240, 236, 232)
FAINT: Colour = (165, 150, 140)
RULE: Colour = (122, 106, 96)
FREE: Colour = (92, 78, 70)
UNKNOWN: Colour = (36, 62, 84)
OUTLINE: Colour = (120, 255, 140)
WARNING: Colour = (80, 190, 255)
ALARM: Colour = (90, 100, 255)
GAP = 10

_TRACK_COLOURS: list[Colour] = [
    *((60, 170, 255), (250, 200, 80), (190, 130, 255), (130, 225, 130), (110, 235, 245)),
    *((255, 150, 170), (120, 120, 255), (210, 230, 100)),
]
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SUBPIXEL_BITS = 3
_MAX_PIXEL = 1e5
"""Lines break at points beyond this, which would overflow OpenCV's fixed-point coordinates."""


def track_colour(track_id: int) -> Colour:
    """A track's colour, which is the same in every picture."""
    return _TRACK_COLOURS[(track_id - 1) % len(_TRACK_COLOURS)]


def duration(seconds: float) -> str:
    """As in "4.2 s", "3.5 min" and "2.0 h"."""
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def blank(width: int, height: int, colour: Colour = PANEL) -> Image:
    """A picture of one colour."""
    return np.tile(np.full((1, width, 3), colour, np.uint8), (height, 1, 1))


def resized(image: Image, width: int, height: int) -> Image:
    """A BGR copy of a grey or BGR image."""
    shrinks = width < image.shape[1] / 2
    image = cv2.resize(
        image, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    )
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image


def text(picture: Image, words: str, at: Place, colour: Colour = INK, size: float = 0.5) -> int:
    """Write from a point on the baseline, and return the x at which the words end."""
    x, y = int(at[0]), int(at[1])
    cv2.putText(picture, words, (x, y), _FONT, size, colour, 1, cv2.LINE_AA)
    return x + cv2.getTextSize(words, _FONT, size, 1)[0][0]


def tag(picture: Image, words: str, at: Place, fill: Colour = PAPER, ink: Colour = INK) -> None:
    """Words on a patch whose lower left corner is `at`, moved inside the picture if need be."""
    width = cv2.getTextSize(words, _FONT, 0.45, 1)[0][0] + 10
    x = int(max(min(at[0], picture.shape[1] - width), 0))
    y = int(np.clip(at[1], 19, picture.shape[0] - 1))
    cv2.rectangle(picture, (x, y - 19), (x + width, y), fill, cv2.FILLED)
    text(picture, words, (x + 5, y - 5), ink, 0.45)


def heading(picture: Image, title: str, note: str) -> None:
    """Write a title and a fainter note in the top left corner."""
    text(picture, note, (text(picture, title, (GAP, 22)) + GAP, 22), FAINT)


def legend(picture: Image, entries: Sequence[tuple[str, Colour]]) -> None:
    """Draw each entry's colour and words along the lower edge."""
    x, y = GAP, picture.shape[0] - GAP
    for words, colour in entries:
        cv2.rectangle(picture, (x, y - 12), (x + 12, y), colour, cv2.FILLED)
        cv2.rectangle(picture, (x, y - 12), (x + 12, y), RULE)
        x = text(picture, words, (x + 18, y - 1), FAINT, 0.45) + 14


def lines(picture: Image, paths: Sequence[Array] | Array, colour: Colour, width: int = 1) -> None:
    """Smooth lines through (N, 2) pixel positions. A line breaks at NaN."""
    pieces = []
    for path in paths:
        drawable = np.abs(path).max(axis=1) < _MAX_PIXEL
        breaks = np.flatnonzero(np.diff(drawable)) + 1
        for piece in np.split(path, breaks)[0 if drawable[:1].all() else 1 :: 2]:
            pieces.append(np.round(piece * 2**_SUBPIXEL_BITS).astype(np.int32))
    cv2.polylines(picture, pieces, False, colour, width, cv2.LINE_AA, _SUBPIXEL_BITS)


def dot(picture: Image, at: Array, radius: int, colour: Colour) -> None:
    """Draw a disc with a dark rim at a (2,) pixel position."""
    centre = (round(at[0]), round(at[1]))
    cv2.circle(picture, centre, radius + 1, PAPER, cv2.FILLED, cv2.LINE_AA)
    cv2.circle(picture, centre, radius, colour, cv2.FILLED, cv2.LINE_AA)


def outline(picture: Image, mask: Image, colour: Colour = OUTLINE) -> None:
    """Draw the contours of a mask of any size, which is foreground above 127."""
    small = cv2.resize(mask, picture.shape[1::-1])
    edges, _ = cv2.findContours(
        (small > 127).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
    )
    cv2.drawContours(picture, edges, -1, colour, 1, cv2.LINE_AA)


def tiled(tiles: Sequence[Image], columns: int) -> Image:
    """Pictures in rows, with gaps."""
    height, width = np.max([tile.shape[:2] for tile in tiles], axis=0)
    rows = math.ceil(len(tiles) / columns)
    sheet = blank(columns * (width + GAP) - GAP, rows * (height + GAP) - GAP, PAPER)
    for index, tile in enumerate(tiles):
        y, x = np.multiply(divmod(index, columns), (height + GAP, width + GAP))
        sheet[y : y + tile.shape[0], x : x + tile.shape[1]] = tile
    return sheet


def page(title: str, caption: str, parts: Sequence[Image]) -> Image:
    """Pictures below one another, centred under a heading."""
    width, y = max(part.shape[1] for part in parts) + 2 * GAP, 46
    sheet = blank(width, y + sum(part.shape[0] + GAP for part in parts), PAPER)
    text(sheet, caption, (text(sheet, title, (GAP + 2, 31), INK, 0.75) + 18, 31), FAINT, 0.55)
    for part in parts:
        x = (width - part.shape[1]) // 2
        sheet[y : y + part.shape[0], x : x + part.shape[1]] = part
        y += part.shape[0] + GAP
    return sheet
