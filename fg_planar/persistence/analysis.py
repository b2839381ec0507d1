"""From a snapshot to the persistence map, the partition tree and the still objects."""

from dataclasses import dataclass

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.still import StillObject
from fg_planar.persistence import layers
from fg_planar.persistence.arrivals import arrivals, opened
from fg_planar.persistence.objects import find_objects
from fg_planar.persistence.record import Snapshot
from fg_planar.persistence.tree import PartitionTree, colour_partition, cut
from fg_planar.persistence.tuning import TUNING


@dataclass(frozen=True, eq=False)
class PersistenceAnalysis:
    """The analysis of one instant. Its maps are (H, W) at the tree's scale."""

    time_s: float
    watched_s: float
    objects: list[StillObject]
    """The oldest first."""
    nodes: list[list[int]]
    """The nodes of `tree` that make up each object."""
    tree: PartitionTree
    image: Image
    """The BGR view, with what passers-by hide filled in from the record."""
    persistence: Array
    """The pixel persistence map, from 0 to 1 (thesis 5.6)."""
    age_s: Array
    recent: Array
    """True for recent background, false for old."""
    moving: Array
    """True where something that is not yet still hides what the other maps describe."""


def analyse(snapshot: Snapshot) -> PersistenceAnalysis:
    """Build the tree and find the still objects. This may run on any thread."""
    settings, still, size = snapshot.settings, snapshot.still, snapshot.image.shape[:2]
    now, before = (layers.colours(each) * snapshot.gain for each in (still, snapshot.beneath))
    age_s = snapshot.watched_s - np.maximum(still["born_s"], 0)
    hidden_s = snapshot.observed_s - still["last_s"]
    record = still["record"] * np.exp(-hidden_s / settings.old_after_s)
    changed = (still["born_s"] > snapshot.beneath["born_s"]) & (age_s < settings.old_after_s)
    # What barely came to rest and is hidden again is most likely someone who has walked on.
    settled = layers.record_after(TUNING.sure_ages * settings.min_age_s, settings.old_after_s)
    doubted = (hidden_s > 0) & (record < settled)
    moving = opened(hidden_s > 0)
    arrived = arrivals(changed & ~doubted & snapshot.counted, moving, still["born_s"], now, before)
    # Shadows and uncovered floor are as old as the background that they belong to.
    age_s[changed & ~arrived] = snapshot.watched_s
    record[changed & ~arrived] = layers.record_after(snapshot.watched_s, settings.old_after_s)

    image = _without_passers_by(snapshot.image, now, hidden_s > 0)
    regions = colour_partition(image, settings.colour_tolerance)
    recent = _snap_to_regions(arrived, regions)
    labels = cut(regions, recent)
    agreeing = _enlarged(arrived, size) == recent
    age_s, record = (
        _fill_outvoted(_enlarged(each, size), agreeing, labels) for each in (age_s, record)
    )
    counted = layers.record_after(age_s, settings.old_after_s) if settings.count_hidden else record
    tree = PartitionTree.build(labels, counted)

    seen_s = layers.seconds_for(record, settings.old_after_s)
    found = find_objects(tree, recent, (age_s, seen_s), settings.min_area, snapshot.size)
    objects, nodes = [each for each, _ in found], [each for _, each in found]
    maps = (counted.astype(np.float32), age_s, recent, _enlarged(moving, size))
    return PersistenceAnalysis(
        snapshot.time_s, snapshot.watched_s, objects, nodes, tree, image, *maps
    )


def _enlarged(values: Array, size: tuple[int, ...]) -> Array:
    rows, columns = (
        np.arange(new) * old // new for new, old in zip(size, values.shape, strict=True)
    )
    return values.take(rows, axis=0).take(columns, axis=1)


def _without_passers_by(image: Image, colours: Array, hidden: Array) -> Image:
    size = image.shape[:2]
    remembered = cv2.resize(
        cv2.convertScaleAbs(colours), size[::-1], interpolation=cv2.INTER_LINEAR
    )
    covered = cv2.dilate(_enlarged(hidden, size).view(np.uint8), np.ones((3, 3), np.uint8))
    return cv2.copyTo(remembered, covered, image.copy())


def _snap_to_regions(arrived: Array, regions: Array) -> Array:
    """Colour regions vote, which fills holes and sharpens outlines. A thing that is lost in a
    large region of its own colour keeps its pixels."""
    pixels = _enlarged(arrived, regions.shape)
    flat = regions.ravel()
    voted = (np.bincount(flat, pixels.ravel()) > 0.5 * np.bincount(flat))[regions]
    return voted | opened(pixels & ~voted)


def _fill_outvoted(values: Array, agreeing: Array, labels: Array) -> Array:
    """Pixels that their region outvoted take the mean of the pixels that won."""
    flat, weights = labels.ravel(), agreeing.ravel() + 1e-9
    means = np.bincount(flat, values.ravel() * weights) / np.bincount(flat, weights)
    return np.where(agreeing, values, means[labels])
