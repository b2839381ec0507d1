"""Results against the simulator's truth, summed over frames."""

from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.tracks import Track3D
from fg_tools.scoring.tracks import Objects, TrackScore, score_positions
from fg_tools.simulator.frame import Frame
from fg_tools.simulator.scenario import during


class Confusion:
    """Pixels or voxels that are true, found, and both. With none to count, a measure is 1."""

    def __init__(self) -> None:
        self.true = self.found = self.both = 0

    def add(self, true: int, found: int, both: int) -> None:
        """Count one more mask or volume."""
        self.true += true
        self.found += found
        self.both += both

    @property
    def precision(self) -> float:
        """The share of what was found that is true."""
        return self.both / self.found if self.found else 1.0

    @property
    def recall(self) -> float:
        """The share of what is true that was found."""
        return self.both / self.true if self.true else 1.0

    @property
    def f(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.both / (self.true + self.found) if self.true + self.found else 1.0


class Scorer:
    """Give it any results of each frame, then read `masks`, `voxels`, `tracks` or `summary`."""

    def __init__(self) -> None:
        self.masks = Confusion()
        self.voxels = Confusion()
        self._found: dict[int, Objects] = {}
        self._true: dict[int, Objects] = {}

    def add_masks(self, frame: Frame, masks: Sequence[Image | None]) -> None:
        """Masks in the rig's order. A camera that is absent, covered or blinded is left out."""
        scenario = frame.room.scenario
        sightless = during(scenario.covered, frame.time_s) or during(scenario.blinded, frame.time_s)
        for camera, mask in enumerate(masks):
            if mask is not None and not (sightless and camera == scenario.faulty_camera):
                true = frame.mask(camera)
                self.masks.add(*map(cv2.countNonZero, (true, mask, true & mask)))

    def add_voxels(self, frame: Frame, indices: Array) -> None:
        """(N, 3) indices of occupied voxels in the room's grid."""
        true, found = (
            np.ravel_multi_index(tuple(voxels.T), frame.room.grid.shape)
            for voxels in (frame.voxels, indices)
        )
        self.voxels.add(len(true), len(found), int(np.isin(found, true).sum()))

    def add_tracks(self, frame: Frame, tracks: Sequence[Track3D]) -> None:
        """The tracks that were published for this frame."""
        self._found[frame.index] = {track.id: track.position for track in tracks}
        self._true[frame.index] = frame.positions

    def tracks(self, within_m: float = 0.5) -> TrackScore:
        """IDF1, MOTA and their counts, with matches within `within_m` over the floor."""
        return score_positions(self._found, self._true, within_m)

    def summary(self) -> dict[str, float]:
        """Every measure that has something to count."""
        scores = {
            f"{name}_{measure}": getattr(tally, measure)
            for name, tally in (("mask", self.masks), ("voxel", self.voxels))
            for measure in ("f", "precision", "recall")
            if tally.true + tally.found
        }
        if any(self._true.values()):
            tracks = self.tracks()
            scores |= {"idf1": tracks.idf1, "mota": tracks.mota, "switches": tracks.switches}
        return scores
