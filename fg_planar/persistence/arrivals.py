"""Which changes of a view are things that came, and not shadows, specks or things that left."""

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_planar.persistence import merging
from fg_planar.persistence.tuning import TUNING

_SQUARE = np.ones((3, 3), np.uint8)


def arrivals(changed: Array, hidden: Array, born_s: Array, now: Array, before: Array) -> Array:
    """(h, w) bool: the `changed` pixels that belong to things. `now` and `before` are BGR.

    A thing brings an outline into the image. One that leaves takes its outline away, and a shadow
    is a darker copy of what was there, with a soft edge. An edge beside what is `hidden` may be
    that of the passer-by, so it does not count as sharp.
    """
    edge, old_edge = _edges(now), _edges(before)
    low, high = _extremes((now + TUNING.black_levels) / (before + TUNING.black_levels))
    darker = (
        changed & (low > TUNING.darkest_shadow) & (high < 1) & (high - low < TUNING.shadow_tint)
    )
    labels = _components(darker)
    contrast = _means(labels, darker, _extremes(np.abs(now - before))[1])
    in_view = cv2.dilate(hidden.view(np.uint8), _SQUARE) == 0
    sharpness = _means(labels, _outline(changed), (edge - old_edge) * in_view)
    things = opened(changed & ~(darker & (sharpness < TUNING.sharp_share * contrast)))
    came = edge > TUNING.edge_ratio * old_edge + TUNING.edge_levels
    went = old_edge > TUNING.edge_ratio * edge + TUNING.edge_levels
    # Floor that was uncovered at another time must not count against a thing beside it.
    blending = (
        _means(_by_arrival(things, born_s), _outline(things), ~came) > 1 - TUNING.new_outline_share
    )
    things = opened(things & ~blending)
    labels, outline = _components(things), _outline(things)
    came, went = _means(labels, outline, came), _means(labels, outline, went)
    return things & (came > TUNING.new_outline_share) & (went - came < TUNING.new_outline_share)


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
    together = np.abs(born_s.flat[pairs[:, 0]] - born_s.flat[pairs[:, 1]]) < TUNING.same_arrival_s
    return merging.join(mask.size, pairs[together]).reshape(mask.shape)


def _means(labels: Array, where: Array, values: Array) -> Array:
    """At each pixel, the mean of `values` over the `where` pixels that have its label, or 0."""
    count = labels.max() + 1
    sums, sizes = (np.bincount(labels[where], each, count) for each in (values[where], None))
    return (sums / np.maximum(sizes, 1))[labels]
