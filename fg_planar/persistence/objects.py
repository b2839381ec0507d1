"""Still objects from the nodes of a partition tree."""

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.still import StillObject
from fg_planar.persistence import merging
from fg_planar.persistence.tree import PartitionTree
from fg_planar.persistence.tuning import TUNING


def find_objects(
    tree: PartitionTree,
    recent: Array,
    times_s: tuple[Array, Array],
    min_area: float,
    size: tuple[int, int],
) -> list[tuple[StillObject, list[int]]]:
    """Objects in an image of `size`, oldest first, each with its nodes. `times_s` holds the maps
    of age and of time seen, and `min_area` is a share of the image."""
    areas = tree.sums()
    ages = tree.sums(times_s[0]) / areas
    least, most = min_area * recent.size, TUNING.most_area_share * recent.size
    parts = np.array(_parts(tree, tree.sums(recent) == areas, ages, areas, least), np.int64)
    places = tree.paint(parts.tolist())
    groups = _group(places, ages[parts], areas[parts], least)
    owners, found = np.append(-1, groups)[places], []
    for group, area in enumerate(np.bincount(groups, areas[parts])):
        if least <= area <= most:
            found.append(
                (_describe(owners == group, times_s, size), parts[groups == group].tolist())
            )
    return sorted(found, key=lambda pair: -pair[0].age_s)


def _together(age_s: float, other_s: float) -> bool:
    return abs(age_s - other_s) <= TUNING.together_s + TUNING.together_share * age_s


def _parts(
    tree: PartitionTree, recent: Array, ages: Array, areas: Array, least: float
) -> list[int]:
    """The highest nodes that are recent throughout, and whose parts of any size came together."""
    whole = recent.copy()
    for node in (tree.leaves + np.flatnonzero(recent[tree.leaves :])).tolist():
        a, b = tree.below(node)
        alike = _together(ages[a], ages[b]) or min(areas[a], areas[b]) < least
        whole[node] = whole[a] and whole[b] and alike
    whole[tree.children[whole[tree.leaves :]]] = False
    return np.flatnonzero(whole).tolist()


def _group(places: Array, ages: Array, areas: Array, least: float) -> Array:
    """A label for each part. A person comes to rest bit by bit, in parts that interlock; two things
    side by side share only a short border. A speck goes with the part that it touches most."""
    count = len(ages) + 1
    pairs = merging.neighbours(places.astype(np.int64))
    perimeters = np.bincount(pairs.ravel(), minlength=count)[1:]
    inner = np.sort(pairs[(pairs > 0).all(axis=1)] - 1, axis=1)
    keys, borders = np.unique(inner[:, 0] * count + inner[:, 1], return_counts=True)
    links, placed = [], set()
    for index in np.argsort(-borders):
        small, large = sorted(divmod(int(keys[index]), count), key=lambda part: areas[part])
        young, old = sorted(ages[[small, large]])
        interlocked = (
            borders[index] > TUNING.interlocked_share * perimeters[small]
            and old < TUNING.settling_ratio * young
        )
        if areas[small] < least:
            if small not in placed:
                placed.add(small)
                links.append((small, large))
        elif interlocked or _together(old, young):
            links.append((small, large))
    return merging.join(len(ages), np.array(links, np.int64).reshape(-1, 2))


def _describe(mask: Array, times_s: tuple[Array, Array], size: tuple[int, int]) -> StillObject:
    age, seen = (float(np.percentile(each[mask], TUNING.age_percentile)) for each in times_s)
    enlarged = cv2.resize(mask.view(np.uint8), size[::-1], interpolation=cv2.INTER_NEAREST)
    contours, _ = cv2.findContours(enlarged, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = max(contours, key=cv2.contourArea)[:, 0]
    left, top, width, height = cv2.boundingRect(outline)
    area = cv2.countNonZero(cv2.fillPoly(enlarged, [outline], (1,)))
    return StillObject((left, top, width, height), outline, area, age, min(seen, age))
