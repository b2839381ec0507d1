"""The walker in one camera's silhouettes: its convex hull and its two ends, frame by frame."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from fg_core.arrays import Array, Image
from fg_setup.silhouettes import Clip
from fg_setup.tuning import TUNING

_COARSE_WIDTH = 192


@dataclass(frozen=True, eq=False)
class Walker:
    """For each of a clip's T frames. A point is not `visible` if the body may go on beyond it."""

    clip: Clip
    hulls: Array
    """(T, V, 2) pixels of the convex hull's vertices, the last repeated to fill the row."""
    visible: Array
    """(T, V); all False in a frame without the walker."""
    ends: Array
    """(T, 2, 2) pixels of the two ends of the body's main axis, in no order."""
    whole: Array
    """(T,) both ends are visible, and the shape is long enough to have an axis."""
    company: Array
    """(T,) something else of a like size moves in this frame."""


def find_walker(clip: Clip) -> Walker:
    """Take the largest thing that moves, with the pieces that camouflage has parted from it."""
    count = len(clip)
    hulls: list[Array] = [np.zeros((1, 2))] * count
    visible: list[Array] = [np.zeros(1, bool)] * count
    ends, whole, company = np.zeros((count, 2, 2)), np.zeros(count, bool), np.zeros(count, bool)
    for frame, still in enumerate(_still_foreground(clip)):
        unknown = cv2.resize(still, clip.size, interpolation=cv2.INTER_NEAREST)
        unknown = unknown if clip.ignored is None else cv2.max(unknown, clip.ignored)
        pieces, company[frame] = _largest_group(cv2.subtract(clip.mask(frame), unknown))
        if not pieces or _cut_off(pieces, unknown):
            continue
        hulls[frame] = hull = cv2.convexHull(np.concatenate(pieces))[:, 0]
        visible[frame] = _clear_of(unknown, hull)
        centre, axis, elongation = _main_axis(hull)
        along = (hull - centre) @ axis
        ends[frame] = centre + np.outer([along.min(), along.max()], axis)
        seen = visible[frame][[along.argmin(), along.argmax()]].all()
        whole[frame] = seen and elongation >= TUNING.min_elongation
    width = max(map(len, hulls))
    fill = [np.minimum(np.arange(width), len(hull) - 1) for hull in hulls]
    return Walker(
        clip,
        np.array([hull[index] for hull, index in zip(hulls, fill, strict=True)], float),
        np.array([seen[index] for seen, index in zip(visible, fill, strict=True)]),
        ends,
        whole,
        company,
    )


def _still_foreground(clip: Clip) -> Array:
    """(T, h, w) non-zero on and around what stays foreground for long, such as a lit screen."""
    size = _COARSE_WIDTH, max(1, round(_COARSE_WIDTH * clip.size[1] / clip.size[0]))
    stack = np.array([cv2.resize(clip.mask(frame), size) > 0 for frame in range(len(clip))])
    span = 2 * round(TUNING.still_s / clip.period_s / 2) + 1
    # An opening along time. What is there at either end of the clip may have lasted longer.
    lasting = ndimage.minimum_filter1d(stack.view(np.uint8), span, axis=0, mode="nearest")
    lasting = ndimage.maximum_filter1d(lasting, span, axis=0, mode="nearest")
    return np.array([_free_standing(*frame) for frame in zip(lasting, stack, strict=True)])


def _free_standing(lasting: Image, foreground: Array) -> Image:
    """`lasting`, grown a little, without the regions that more foreground surrounds.

    Someone who walks towards the camera covers the same pixels for long, but their outline moves.
    """
    grown = cv2.dilate(lasting, np.ones((3, 3), np.uint8))
    count, labels = cv2.connectedComponents(grown)
    rim = grown > lasting
    covered, whole = (
        np.bincount(labels[each], minlength=count) for each in (rim & foreground, rim)
    )
    return (
        np.where(covered < TUNING.max_covered_rim * whole, 255, 0)
        .astype(np.uint8)
        .take(labels.astype(int))
    )


def _largest_group(mask: Image) -> tuple[list[Array], bool]:
    """The contours of the largest piece and of those near it, and whether much else is left."""
    pieces = list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])
    areas = np.array([cv2.contourArea(piece) for piece in pieces])
    if not pieces or areas.max() < TUNING.min_walker_share * mask.size:
        return [], False
    largest = pieces[int(areas.argmax())]
    reach = TUNING.piece_reach * 2 * cv2.minEnclosingCircle(largest)[1]
    group, others = [], 0.0
    for piece, area in zip(pieces, areas, strict=True):
        if area < TUNING.min_piece_share * areas.max():
            continue
        if -cv2.pointPolygonTest(largest, tuple(piece[:, 0].mean(0)), True) <= reach:
            group.append(piece)
        else:
            others += area
    return group, others > TUNING.company_share * areas.max()


def _cut_off(pieces: list[Array], unknown: Image) -> bool:
    """Whether so much of the outline borders on the unknown that this may be any part of a body."""
    return bool(
        _clear_of(unknown, np.concatenate(pieces)[::4, 0]).mean() < TUNING.min_clear_outline
    )


def _clear_of(unknown: Image, points: Array) -> Array:
    """(N,) which pixels touch neither the image's edge nor an unknown pixel."""
    height, width = unknown.shape
    x, y = (points[:, None] + 2 * (np.indices((3, 3)).reshape(2, -1).T - 1)).transpose(2, 0, 1)
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    return (inside & (unknown[y % height, x % width] == 0)).all(axis=1)


def _main_axis(hull: Array) -> tuple[Array, Array, float]:
    """A polygon's centroid, the unit vector along its length, and its length over its width."""
    moments = cv2.moments(hull)
    covariance = [[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]
    values, vectors = np.linalg.eigh(covariance)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    return centre, vectors[:, 1], float(np.sqrt(values[1] / max(values[0], 1e-9)))
