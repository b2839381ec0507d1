"""One instant of one camera: its outlines and tracks, beside its mask."""

from collections.abc import Mapping, Sequence

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.tracks import Track2D
from fg_view.pictures import drawing, shapes
from fg_view.pictures.drawing import PAPER, track_colour


def annotated(
    image: Image,
    mask: Image,
    tracks: Sequence[Track2D],
    paths: Mapping[int, Array],
    size: tuple[int, int],
) -> Image:
    """The image at `size`, with outlines, boxes and (N, 2) past positions by track id."""
    picture = drawing.resized(image, *size)
    scale = np.divide(size, image.shape[1::-1])
    for track_id, path in paths.items():
        drawing.lines(picture, [path * scale], track_colour(track_id))
    drawing.outline(picture, mask)
    for track in tracks:
        corner, colour = np.array(track.box[:2]), track_colour(track.id)
        box = shapes.footprint(corner, corner + track.box[2:], 0)[:, :2] * scale
        drawing.lines(picture, [box], colour, 1 if track.coasting else 2)
        drawing.tag(picture, str(track.id), corner * scale, colour, PAPER)
    return picture


def single_overview(
    image: Image, mask: Image, tracks: Sequence[Track2D], paths: Mapping[int, Array], caption: str
) -> Image:
    """The tracks of this instant, its mask, and every track's path."""
    scale = 780 / max(image.shape[:2])
    width, height = (max(2, round(side * scale)) for side in image.shape[1::-1])
    now, past = (
        annotated(image, mask, tracks, {}, (width, height)),
        drawing.resized(image // 3, width, height),
    )
    past[drawing.resized(mask, width, height) > 127] = 235
    for track_id, path in paths.items():
        drawing.lines(past, [path * scale], track_colour(track_id))
    drawing.tag(now, "Outlines and tracks", (0, 0))
    drawing.tag(past, "Mask, and the paths of all tracks", (0, 0))
    return drawing.page("fg3d", caption, [drawing.tiled([now, past], 2)])
