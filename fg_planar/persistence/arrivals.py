"""Which changes of a view are things that came, and not shadows, specks or things that left."""

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_planar.persistence import merging

_SQUARE = np.ones((3, 3), np.uint8)
_DARKEST_SHADOW = 0.45
_SHADOW_TINT = 0.1
_SHARP = 0.75
"""The share of a region's contrast that its outline must show for it to be no shadow."""
_EDGE_GROWTH, _LEAST_EDGE = 1.3, 10.0
_CLEAR_SHARE = 0.2
"""Of an outline. A thing before clutter hides as many edges as it brings, so doubt keeps it."""


def arrivals(changed: Array, hidden: Array, born_s: Array, now: Array, before: Array) -> Array:
    """(h, w) bool: the `changed` pixels that belong to things. `now` and `before` are BGR.

    A thing brings an outline into the image. One that leaves takes its outline away, and a shadow
    is a darker copy of what was there, with a soft edge. An edge beside what is `hidden` may be
    that of the passer-by, so it does not count as sharp.
    """
    edge, old_edge = _edges(now), _edges(before)
    low, high = _extremes((now + 2) / (before + 2))
    darker = changed & (low > _DARKEST_SHADOW) & (high < 1) & (high - low < _SHADOW_TINT)
    labels = _components(darker)
    contrast = _means(labels, darker, _extremes(np.abs(now - before))[1])
    in_view = cv2.dilate(hidden.view(np.uint8), _SQUARE) == 0
    sharpness = _means(labels, _outline(changed), (edge - old_edge) * in_view)
    things = opened(changed & ~(darker & (sharpness < _SHARP * contrast)))
    came = edge > _EDGE_GROWTH * old_edge + _LEAST_EDGE
    went = old_edge > _EDGE_GROWTH * edge + _LEAST_EDGE
    # Floor that was uncovered at another time must not take a thing beside it down with it.
    blending = _means(_by_arrival(things, born_s), _outline(things), ~came) > 1 - _CLEAR_SHARE
    things = opened(things & ~blending)
    labels, outline = _components(things), _outline(things)
    came, went = _means(labels, outline, came), _means(labels, outline, went)
    return things & (came > _CLEAR_SHARE) & (went - came < _CLEAR_SHARE)


def opened(mask: Array) -> Array:
    """A bool mask without whatever is thinner than three pixels."""
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _SQUARE).view(bool)


def _outline(mask: Array) -> Array:
    return mask & ~cv2.erode(mask.view(np.uint8), _SQUARE).view(bool)


def _extremes(image: Array) -> tuple[Array, Array]:
    blue, green, red = cv2.split(image)
    return np.minimum(np.minimum(blue, green), red), np.maximum(np.maximum(blue, green), red)


def _edges(image: Array) -> Array:
    return _extremes(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _SQUARE))[1]


def _components(mask: Array) -> Array:
    return cv2.connectedComponents(mask.view(np.uint8), connectivity=4)[1]


def _by_arrival(mask: Array, born_s: Array) -> Array:
    """Labels of the connected parts of `mask` that came at about one time."""
    pairs = merging.neighbours(np.arange(mask.size).reshape(mask.shape))
    pairs = pairs[mask.flat[pairs[:, 0]] & mask.flat[pairs[:, 1]]]
    together = np.abs(born_s.flat[pairs[:, 0]] - born_s.flat[pairs[:, 1]]) < 1.0
    return merging.join(mask.size, pairs[together]).reshape(mask.shape)


def _means(labels: Array, where: Array, values: Array) -> Array:
    """At each pixel, the mean of `values` over the `where` pixels that have its label, or 0."""
    count = labels.max() + 1
    sums, sizes = (np.bincount(labels[where], each, count) for each in (values[where], None))
    return (sums / np.maximum(sizes, 1))[labels]
