"""MOTA, MODA and IDF1, counted by motmetrics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from fg_core.arrays import Array
from fg_core.errors import InputError

Objects: TypeAlias = Mapping[Any, Sequence[float] | Array]
"""One frame's boxes (left, top, width, height) or positions (x, y, ...), by id."""

Frames: TypeAlias = Mapping[int, Objects]
"""By frame number. A frame that is left out is empty."""


@dataclass(frozen=True)
class TrackScore:
    """The CLEAR MOT and identity measures. Misses and false positives are summed over frames."""

    idf1: float
    mota: float
    moda: float
    """As MOTA, without the identity switches."""
    precision: float
    recall: float
    switches: int
    misses: int
    false_positives: int
    identities: int
    true_identities: int


def score_boxes(found: Frames, truth: Frames, min_iou: float = 0.5) -> TrackScore:
    """Score image boxes, which match from an intersection over union of `min_iou`."""
    return _score(found, truth, _overlap_distances, 1 - min_iou)


def score_positions(found: Frames, truth: Frames, within_m: float = 0.5) -> TrackScore:
    """Score world positions, which match within a distance over the floor.

    Height is left out, because truth gives it for the feet as often as for the middle or the head.
    """
    return _score(found, truth, _floor_distances, within_m)


def _overlap_distances(truth: Array, found: Array) -> Array:
    # motmetrics' own function for this fails on NumPy 2.
    low = np.maximum(truth[..., :2], found[..., :2])
    high = np.minimum(truth[..., :2] + truth[..., 2:], found[..., :2] + found[..., 2:])
    both = np.maximum(high - low, 0).prod(axis=-1)
    either = truth[..., 2:].prod(axis=-1) + found[..., 2:].prod(axis=-1) - both
    return 1 - both / np.maximum(either, 1e-12)


def _floor_distances(truth: Array, found: Array) -> Array:
    return np.linalg.norm(truth[..., :2] - found[..., :2], axis=-1)


def _score(found: Frames, truth: Frames, measure: Any, limit: float) -> TrackScore:
    import motmetrics

    if not any(truth.values()):
        raise InputError("the truth holds no object, so there is nothing to score against")
    accumulator = motmetrics.MOTAccumulator()
    # motmetrics stores ids as floats.
    true_ids: dict[Any, int] = {}
    found_ids: dict[Any, int] = {}
    for frame in sorted({*found, *truth}):
        true, seen = truth.get(frame, {}), found.get(frame, {})
        distances = np.empty((len(true), len(seen)))
        if distances.size:
            rows, columns = (np.array(list(objects.values()), float) for objects in (true, seen))
            distances = measure(rows[:, None], columns[None])
        accumulator.update(
            [true_ids.setdefault(name, len(true_ids)) for name in true],
            [found_ids.setdefault(name, len(found_ids)) for name in seen],
            np.where(distances <= limit + 1e-12, distances, np.nan),
            frame,
        )
    shares = ["idf1", "mota", "precision", "recall"]
    counts = ["num_switches", "num_misses", "num_false_positives"]
    values = motmetrics.metrics.create().compute(
        accumulator, metrics=shares + counts, return_dataframe=False
    )
    idf1, mota, precision, recall = (float(np.nan_to_num(values[name])) for name in shares)
    switches, misses, false = (int(values[name]) for name in counts)
    moda = 1 - (misses + false) / sum(map(len, truth.values()))
    return TrackScore(
        idf1, mota, moda, precision, recall, switches, misses, false, len(found_ids), len(true_ids)
    )
