"""Objects as a few boxes each, under numbers that last, for a planning scene."""

from collections.abc import Sequence

import numpy as np

from fg_core.arrays import Array
from fg_core.jit import kernel, plain
from fg_core.settings import MoveItSettings
from fg_core.volume import Volume

SLOTS = 32
"""Objects are numbered below this, so that those of an earlier run can be removed unseen."""
_LEAST_SAVING = 0.03
"""A box is cut only if that saves this share of the object's bounding box."""
_SAME_OBJECT_M = 1.0


def covering_boxes(indices: Array, most: int) -> Array:
    """(K, 2, 3) the first and the end index of at most `most` boxes that hold (N, 3) voxels.

    The box whose best straight cut saves the most volume is cut, again and again.
    """
    parts = [(part := plain(indices, np.int16), _best_cut(part))]
    least = _LEAST_SAVING * np.prod(np.ptp(indices, axis=0) + 1.0)
    while len(parts) < most:
        best = max(range(len(parts)), key=lambda n: parts[n][1][0])
        part, (saving, axis, place) = parts[best]
        if saving <= least:
            break
        halves = part[part[:, axis] < place], part[part[:, axis] >= place]
        parts[best : best + 1] = [(half, _best_cut(half)) for half in halves]
    return np.array([(part.min(axis=0), part.max(axis=0) + 1) for part, _ in parts])


@kernel
def _best_cut(indices: Array) -> tuple[int, int, int]:
    """The voxels of bounding box that the best cut saves, its axis, and its first upper index."""
    best = (0, 0, 0)
    for axis in range(3):
        first = indices[:, axis].min() + 0
        count = indices[:, axis].max() - first + 1
        # The bounds of each slice, as minima of the indices and of their negatives.
        bounds = np.full((count, 6), 1 << 20)
        for n in range(len(indices)):
            row = indices[n, axis] - first
            for k in range(3):
                bounds[row, k] = min(bounds[row, k], indices[n, k])
                bounds[row, 3 + k] = min(bounds[row, 3 + k], -indices[n, k])
        volumes = np.ones((2, count), np.int64)
        for side in range(2):
            seen = np.full(6, 1 << 20)
            for step in range(count):
                row = count - 1 - step if side else step
                for k in range(6):
                    seen[k] = min(seen[k], bounds[row, k])
                for k in range(3):
                    volumes[side, row] *= 1 - seen[k] - seen[3 + k]
        for row in range(1, count):
            saving = volumes[1, 0] - volumes[0, row - 1] - volumes[1, row]
            if saving > best[0]:
                best = (saving, axis, first + row)
    return best


class BoxScene:
    """Says which objects of a planning scene must change."""

    def __init__(self, settings: MoveItSettings) -> None:
        self._settings = settings
        self._shown: dict[int, Array] = {}
        self.forget()

    def forget(self) -> None:
        """Make the next update complete, for a scene whose contents are not known."""
        self._complete = True

    def update(self, volume: Volume, accepted: Sequence[Array] = ()) -> dict[int, Array | None]:
        """By number, (K, 2, 3) the low and high corners of an object's padded boxes in world
        metres, or None for one that has gone. Objects that have not changed are left out."""
        grid, padding = volume.grid, self._settings.padding_m * np.array([[-1], [1]])
        order = np.argsort(volume.labels, kind="stable")
        parts = np.split(volume.indices[order], np.cumsum(np.bincount(volume.labels))[:-1])
        parts = sorted(filter(len, [*parts, *accepted]), key=len, reverse=True)
        objects = [
            covering_boxes(part, self._settings.boxes) * grid.voxel_size + grid.origin + padding
            for part in parts
        ]
        if len(objects) > SLOTS:
            objects[SLOTS - 1 :] = [np.concatenate(objects[SLOTS - 1 :])]
        before, self._shown = self._shown, self._numbered(objects)
        changes: dict[int, Array | None] = {
            slot: boxes
            for slot, boxes in self._shown.items()
            if self._complete or slot not in before or not np.array_equal(boxes, before[slot])
        }
        # Removals come last, so that the scene never lacks an object that has changed its number.
        former = range(SLOTS) if self._complete else before
        self._complete = False
        return changes | {slot: None for slot in former if slot not in self._shown}

    def _numbered(self, objects: Sequence[Array]) -> dict[int, Array]:
        """From the largest down, each takes the number of the nearest object of the last update."""
        places = {slot: boxes.mean(axis=(0, 1)) for slot, boxes in self._shown.items()}
        numbered, new = {}, []
        for boxes in objects:
            gaps = {s: np.linalg.norm(p - boxes.mean(axis=(0, 1))) for s, p in places.items()}
            slot = min(gaps, key=lambda s: float(gaps[s]), default=None)
            if slot is None or gaps[slot] > _SAME_OBJECT_M:
                new.append(boxes)
            else:
                numbered[slot] = boxes
                del places[slot]
        free = (slot for slot in range(SLOTS) if slot not in numbered)
        return numbered | dict(zip(free, new, strict=False))
